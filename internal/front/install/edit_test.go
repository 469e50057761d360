package install

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// checkEdit requires an edit that succeeds to insert and do nothing else, and a second one to do nothing.
func checkEdit(
	t *testing.T, config string, add func([]byte, server) ([]byte, string, error), parse func([]byte, any) error,
) error {
	entry := server{Command: `C:\a "b" & c\belay`, Args: []string{"mcp"}, Env: map[string]string{"BELAY_HOME": "/h"}}
	after, added, err := add([]byte(config), entry)
	if err != nil || added == "" {
		return err
	}
	var parsed map[string]any
	err = parse(after, &parsed)
	servers, _ := parsed["mcp_servers"].(map[string]any)
	belay, _ := servers["belay"].(map[string]any)
	if err != nil || belay["command"] != entry.Command || strings.Replace(string(after), added, "", 1) != config {
		t.Fatalf("%q became %q: %v", config, after, err)
	}
	if _, again, err := add(after, entry); again != "" || err != nil {
		t.Fatalf("a second edit of %q added %q: %v", after, again, err)
	}
	return nil
}

func parseJSON(text []byte, into any) error {
	decoder := json.NewDecoder(strings.NewReader(string(plainJSON(text))))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func goodJSON() []string {
	return []string{
		"",
		"// only a comment",
		"{}",
		"\ufeff{\r\n}\r\n",
		`{"mcp_servers":{}}`,
		`{"mcp_servers": { /* none */ }}`,
		`{"projects":{"mcp_servers":{"belay":1}}}`,
		"/* { */ {\n\t\"url\": \"http://a/*\\\"\", // }\n\t\"mcp_servers\": {\"other\": {\"args\": [1,],},},\n}",
	}
}

func TestEditsOnlyInsert(t *testing.T) {
	for _, config := range goodJSON() {
		if err := checkEdit(t, config, addToJSON("mcp_servers"), parseJSON); err != nil {
			t.Errorf("%q: %v", config, err)
		}
	}
	for _, config := range []string{
		"", "model = 'a' # no line end", "[mcp_servers.other]\r\ncommand = 'b'\r\n",
		"note = '''\n[mcp_servers.belay]\n'''\n",
	} {
		if err := checkEdit(t, config, addToTOML, toml.Unmarshal); err != nil {
			t.Errorf("%q: %v", config, err)
		}
	}
}

func TestWhatCannotBeExtendedIsRefused(t *testing.T) {
	for _, config := range []string{"\f", "{", "[]", "{,}", "{} /*", `{"mcp_servers":[]}`, "{}{}"} {
		if checkEdit(t, config, addToJSON("mcp_servers"), parseJSON) == nil {
			t.Errorf("%q was accepted", config)
		}
	}
	for _, config := range []string{"[a", "mcp_servers = {other = {command = 'b'}}", "mcp_servers = 1"} {
		if checkEdit(t, config, addToTOML, toml.Unmarshal) == nil {
			t.Errorf("%q was accepted", config)
		}
	}
}

func FuzzAddToJSON(f *testing.F) {
	for _, config := range goodJSON() {
		f.Add(config)
	}
	f.Fuzz(func(t *testing.T, config string) { _ = checkEdit(t, config, addToJSON("mcp_servers"), parseJSON) })
}

func FuzzAddToTOML(f *testing.F) {
	f.Add("model = 'a'\n[mcp_servers.other]\ncommand = 'b'")
	f.Fuzz(func(t *testing.T, config string) { _ = checkEdit(t, config, addToTOML, toml.Unmarshal) })
}

func FuzzAddToList(f *testing.F) {
	for _, config := range append(goodJSON(), `{"a":{"b":[ /* none */ ]}}`, `{"a":{"b":["y",]}}`, `{"a":{"b":null}}`) {
		f.Add(config)
	}
	f.Fuzz(func(t *testing.T, config string) {
		add := addToList("x", "a", "b")
		after, added, err := add([]byte(config))
		if err != nil {
			return
		}
		if _, again, err := add(after); again != "" || err != nil || len(after) != len(config)+len(added) {
			t.Fatalf("%q became %q, and then got %q: %v", config, after, again, err)
		}
	})
}
