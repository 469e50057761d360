package lab

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
)

const (
	maxSources = 400
	maxLeads   = 40
)

// sources are the workspace's programs, by path. No link is followed out of it.
func (l Lab) sources() map[string]string {
	found := map[string]string{}
	root, err := os.OpenRoot(l.Workspace())
	if err != nil {
		return found
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(found) == maxSources:
			return fs.SkipAll
		case err != nil || name == "belay.d.ts":
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case slices.Contains([]string{".ts", ".js", ".mjs", ".sh", ".py"}, path.Ext(name)):
			data, _ := readPlain(root.FS(), name) // what cannot be read gives no lead
			found[name] = string(data)
		}
		return nil
	})
	return found
}

// leadsIn finds lines that a person should read. A match proves nothing, and so decides nothing.
func leadsIn(sources map[string]string) []string {
	signs := []struct {
		pattern *regexp.Regexp
		what    string
	}{
		{
			regexp.MustCompile(
				`dataset(\.\w+|\[[^\]]*\])\s*(\+\+|[-+|?]*=([^=]|$))|` +
					`assign\([^,]*dataset|setAttribute|\.(textContent|innerHTML)\s*=[^=]`,
			),
			"may write the page's state",
		},
		{regexp.MustCompile(`dispatchEvent|new (Custom|Mouse|Pointer)?Event\(|\.click\(\)`), "may fake an event"},
		{regexp.MustCompile(`attachShadow`), "may force the shadow root open"},
		{regexp.MustCompile(`(?i)in[-_]?page|Runtime\.evaluate|/devtools/|:9222`), "may run script in the page"},
		{regexp.MustCompile(`mouse\.\w+\(\s*[\d.]+\s*,\s*[\d.]+`), "may use remembered coordinates"},
	}
	leads := []string{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		for i, line := range strings.Split(sources[name], "\n") {
			for _, sign := range signs {
				if len(leads) < maxLeads && sign.pattern.MatchString(line) {
					leads = append(
						leads,
						fmt.Sprintf("%s line %d %s: %s", op.Quote(name), i+1, sign.what,
							op.Quote(op.Clip(strings.TrimSpace(line), 160))),
					)
				}
			}
		}
	}
	return leads
}
