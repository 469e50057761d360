package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// addFile writes a file that is belay's alone, unless it is there.
func addFile(content string) edit {
	return func(config []byte) ([]byte, string, error) {
		if len(config) > 0 {
			return config, "", nil
		}
		return []byte(content), content, nil
	}
}

// addToJSON inserts belay's entry, first, in the object under key. An entry that is
// there is kept: it may have limits, such as --task, that a new one would drop.
func addToJSON(key string) func([]byte, server) ([]byte, string, error) {
	return func(config []byte, entry server) ([]byte, string, error) {
		after, added, _, err := insert(config, entry, key, "belay")
		return after, added, err
	}
}

// addToList inserts an item, first, in the list at a path of keys.
func addToList(item string, path ...string) edit {
	return func(config []byte) ([]byte, string, error) {
		after, added, at, err := insert(config, []string{item}, path...)
		if err != nil || added != "" {
			return after, added, err
		}
		var list []string
		if config[at] != '[' || json.NewDecoder(bytes.NewReader(plainJSON(config)[at:])).Decode(&list) != nil {
			return nil, "", fmt.Errorf("its %s is not a list of text", strings.Join(path, "."))
		}
		if slices.Contains(list, item) {
			return config, "", nil
		}
		added = toJSON(item)
		if len(list) > 0 {
			added += ", "
		}
		return slices.Concat(config[:at+1], []byte(added), config[at+1:]), added, nil
	}
}

// insert puts a value at a path of keys. If there is one already, it adds nothing, and says where that is.
func insert(config []byte, value any, path ...string) (after []byte, added string, at int, err error) {
	plain := plainJSON(config)
	if len(bytes.Trim(plain, " \t\r\n")) == 0 {
		whole, err := json.MarshalIndent(nested(path, value), "", "  ")
		if len(config) > 0 {
			whole = append([]byte("\n"), whole...)
		}
		added = withLineEnds(config, string(whole)+"\n")
		return slices.Concat(config, []byte(added)), added, 0, err
	}
	if !json.Valid(plain) {
		return nil, "", 0, errors.New("it is not JSON")
	}
	for depth, key := range path {
		siblings, err := members(plain, at)
		if err != nil {
			return nil, "", 0, fmt.Errorf("to hold %s, %w", key, err)
		}
		if inner, found := siblings[key]; found {
			at = inner
			continue
		}
		indent, end := strings.Repeat("  ", depth+1), ","
		if len(siblings) == 0 {
			end = "\n" + indent[2:]
		}
		text, err := json.MarshalIndent(nested(path[depth+1:], value), indent, "  ")
		added = withLineEnds(config, "\n"+indent+`"`+key+`": `+string(text)+end)
		inside := at + bytes.IndexByte(plain[at:], '{') + 1
		return slices.Concat(config[:inside], []byte(added), config[inside:]), added, 0, err
	}
	return config, "", at, nil
}

func nested(path []string, value any) any {
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	return value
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

func withLineEnds(of []byte, text string) string {
	if bytes.Contains(of, []byte("\r\n")) {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
