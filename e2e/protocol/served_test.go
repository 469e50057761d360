// Package protocol holds what internal/browser assumes of the DevTools protocol
// against the description that the installed Chromium serves.
package protocol

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"belay/internal/browser/chrome"
)

// shape is a command, an event, a type or a field, as /json/protocol describes it.
type shape struct {
	Name, ID, Type                  string
	Ref                             string `json:"$ref"`
	Optional, Deprecated            bool
	Enum                            []string
	Items                           *shape
	Properties, Parameters, Returns []*shape

	domain string
}

// protocol has each command, event and type under a name such as Page.navigate.
type protocol struct{ commands, events, types map[string]*shape }

func served(t *testing.T) protocol {
	response, err := http.Get("http://" + debuggingPort(t) + "/json/protocol")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var described struct {
		Domains []struct {
			Domain                  string
			Commands, Events, Types []*shape
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&described); err != nil {
		t.Fatal(err)
	}
	p := protocol{map[string]*shape{}, map[string]*shape{}, map[string]*shape{}}
	for _, d := range described.Domains {
		file := func(under map[string]*shape, shapes []*shape) {
			for _, s := range shapes {
				s.placeIn(d.Domain)
				under[d.Domain+"."+s.Name+s.ID] = s
			}
		}
		file(p.commands, d.Commands)
		file(p.events, d.Events)
		file(p.types, d.Types)
	}
	return p
}

func (s *shape) placeIn(domain string) {
	s.domain = domain
	for _, inner := range [][]*shape{s.Properties, s.Parameters, s.Returns, {s.Items}} {
		for _, field := range inner {
			if field != nil {
				field.placeIn(domain)
			}
		}
	}
}

// resolve follows a reference to its type.
func (p protocol) resolve(s *shape) *shape {
	switch {
	case s.Ref == "":
		return s
	case strings.Contains(s.Ref, "."):
		return p.types[s.Ref]
	}
	return p.types[s.domain+"."+s.Ref]
}

// debuggingPort starts a browser that loads nothing. It exits when its pipe closes.
func debuggingPort(t *testing.T) string {
	path, err := chrome.Find(os.Getenv("BELAY_CHROME"), false)
	if err != nil {
		t.Fatal(err)
	}
	flags := []string{
		"--headless",
		"--disable-gpu",
		"--no-startup-window",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe",
		"--remote-debugging-port=0",
		"--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	browser := exec.Command(path, flags...)
	in, feed, _ := os.Pipe()
	drain, out, _ := os.Pipe()
	browser.ExtraFiles = []*os.File{in, out}
	said, _ := browser.StderrPipe()
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		feed.Close()
		_, _ = io.Copy(io.Discard, said) // until its children have gone too
		_ = browser.Wait()
		drain.Close()
	})
	for lines := bufio.NewScanner(said); lines.Scan(); {
		match := regexp.MustCompile(`listening on ws://(127\.0\.0\.1:\d+)`).FindStringSubmatch(lines.Text())
		if match != nil {
			return match[1]
		}
	}
	t.Fatal("the browser opened no port")
	return ""
}
