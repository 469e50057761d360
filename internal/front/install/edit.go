package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// addToJSON inserts belay's entry, first, in the object under key. An entry that is
// there is kept: it may have limits, such as --task, that a new one would drop.
func addToJSON(key string) func([]byte, server) ([]byte, string, error) {
	return func(config []byte, entry server) ([]byte, string, error) {
		plain := plainJSON(config)
		if len(bytes.Trim(plain, " \t\r\n")) == 0 {
			whole, err := json.MarshalIndent(map[string]any{key: map[string]server{"belay": entry}}, "", "  ")
			if len(config) > 0 {
				whole = append([]byte("\n"), whole...)
			}
			added := withLineEnds(config, string(whole)+"\n")
			return slices.Concat(config, []byte(added)), added, err
		}
		if !json.Valid(plain) {
			return nil, "", errors.New("it is not JSON")
		}
		top, err := members(plain, 0)
		if err != nil {
			return nil, "", err
		}
		name, value, start, siblings, indent := key, any(map[string]server{"belay": entry}), 0, top, "  "
		if at, found := top[key]; found {
			siblings, err = members(plain, at)
			if err != nil {
				return nil, "", fmt.Errorf("in %s, %w", key, err)
			}
			if _, found := siblings["belay"]; found {
				return config, "", nil
			}
			name, value, start, indent = "belay", entry, at, "    "
		}
		text, err := json.MarshalIndent(value, indent, "  ")
		end := ","
		if len(siblings) == 0 {
			end = "\n" + indent[2:]
		}
		added := withLineEnds(config, "\n"+indent+`"`+name+`": `+string(text)+end)
		inside := start + bytes.IndexByte(plain[start:], '{') + 1
		return slices.Concat(config[:inside], []byte(added), config[inside:]), added, err
	}
}

// members gives where each value starts, in the object that starts at an offset of valid JSON.
func members(plain []byte, start int) (map[string]int, error) {
	decoder := json.NewDecoder(bytes.NewReader(plain[start:]))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, errors.New("an object was expected")
	}
	offsets := map[string]int{}
	for decoder.More() {
		name, err := decoder.Token()
		var value json.RawMessage
		err = errors.Join(err, decoder.Decode(&value))
		if err != nil {
			return nil, err
		}
		offsets[fmt.Sprint(name)] = start + int(decoder.InputOffset()) - len(value)
	}
	return offsets, nil
}

// plainJSON blanks what editors allow beyond JSON: comments, trailing commas and a byte order mark. Offsets are kept.
func plainJSON(text []byte) []byte {
	plain := slices.Clone(text)
	blank := func(from, to int) { copy(plain[from:to], bytes.Repeat([]byte(" "), to-from)) }
	if bytes.HasPrefix(plain, []byte("\ufeff")) {
		blank(0, 3)
	}
	comma, previous := -1, byte(0)
	for i := 0; i < len(plain); i++ {
		rest := plain[i:]
		switch c := rest[0]; {
		case bytes.HasPrefix(rest, []byte("//")):
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			blank(i, i+len(line))
		case bytes.HasPrefix(rest, []byte("/*")):
			comment, _, closed := bytes.Cut(rest[2:], []byte("*/"))
			if !closed {
				return plain
			}
			blank(i, i+len(comment)+4)
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
		default:
			if (c == '}' || c == ']') && comma >= 0 {
				blank(comma, comma+1)
			}
			comma = -1
			if c == ',' && previous != '{' && previous != '[' {
				comma = i
			}
			previous = c
			if c == '"' {
				i = endOfString(plain, i)
			}
		}
	}
	return plain
}

func endOfString(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// addToTOML appends belay's table. JSON's strings and arrays are TOML's too.
func addToTOML(config []byte, entry server) ([]byte, string, error) {
	var parsed map[string]any
	if toml.Unmarshal(config, &parsed) != nil {
		return nil, "", errors.New("it is not TOML")
	}
	if servers, _ := parsed["mcp_servers"].(map[string]any); servers["belay"] != nil {
		return config, "", nil
	}
	spell := func(value any) string { text, _ := json.Marshal(value); return string(text) }
	added := "[mcp_servers.belay]\ncommand = " + spell(entry.Command) + "\nargs = " + spell(entry.Args) + "\n"
	// Codex gives a server only the variables that it names, and would end a wait for a person after a minute or two.
	added += "env_vars = " + spell(neededVariables()) + "\ntool_timeout_sec = 3600\n"
	for name, value := range entry.Env {
		added += "env." + name + " = " + spell(value) + "\n"
	}
	if len(config) > 0 {
		added = "\n" + added
	}
	added = withLineEnds(config, added)
	after := slices.Concat(config, []byte(added))
	if toml.Unmarshal(after, new(map[string]any)) != nil {
		return nil, "", errors.New("its mcp_servers is not a table that can be extended")
	}
	return after, added, nil
}

// neededVariables lead a daemon to the user's browser, screen, keyring and proxy.
func neededVariables() []string {
	return strings.Fields(`BELAY_CHROME BELAY_CDP XDG_CONFIG_HOME APPDATA
		DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy`)
}

func withLineEnds(of []byte, text string) string {
	if bytes.Contains(of, []byte("\r\n")) {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
