// Package fields reads a request's query and body into named values, through
// nested encodings, for rules to judge and approvers to see. It never guesses
// at a body that it cannot read: it says that it could not.
package fields

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Limits on one request. Beyond any of them its body is unreadable.
const (
	MaxBody       = 32 << 20 // bytes, after decompression
	MaxFields     = 10_000
	MaxDepth      = 32 // objects, arrays and nested encodings together
	MaxPath       = 1024
	MaxOperations = 200 // in one batch
)

// Field is one named value of a request.
type Field struct {
	Path    string `json:"path"`  // such as message.actions[0].descriptor
	Value   string `json:"value"` // for a file, its name
	File    *File  `json:"file,omitempty"`
	InQuery bool   `json:"in_query,omitempty"`
	// Encoded marks a value that is itself JSON or a form. Its parts follow it.
	Encoded bool `json:"encoded,omitempty"`

	// exact tells apart what Path and Value cannot: "a.b" from a→b, and 1 from "1".
	exact string
	// redundant marks an encoded value that says nothing that its parts do not.
	redundant bool
}

// File is an uploaded file.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Set is all the fields of a request, or of one operation in it, in the order sent.
type Set struct {
	Fields []Field `json:"fields"`
	// Unreadable says why the body could not be read in full, if it could not.
	Unreadable string `json:"unreadable,omitempty"`
	// Opaque marks a body of plain text or XML, given whole as the field "body".
	Opaque bool `json:"opaque,omitempty"`
	// Query and Body are those of the whole request, as they were decoded.
	Query, Body Value `json:"-"`

	raw string // the hash of an unreadable request
}

// Leaves returns the fields to show a person: an encoded value is left out for its parts.
func (s Set) Leaves() []Field {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f Field) bool { return f.Encoded })
}

// Find returns the fields at a path, where [] stands for any index. Lookalikes
// are those that some servers would read in their place: the same name in
// another case, or with brackets after it.
func (s Set) Find(path string) (found, lookalikes []Field) {
	path = trimBatch(path)
	folded := Fold(path)
	for _, f := range s.Fields {
		if rest, ok := cutPath(f.Path, path); ok && rest == "" {
			found = append(found, f)
			continue
		}
		rest, ok := cutPath(Fold(f.Path), folded)
		if ok && (rest == "" || rest[0] == '[') && !insideAny(f, found) {
			lookalikes = append(lookalikes, f)
		}
	}
	return found, lookalikes
}

func insideAny(f Field, parents []Field) bool {
	if len(parents) == 0 {
		return false
	}
	p := parents[len(parents)-1]
	return p.Encoded && strings.HasPrefix(f.exact, p.exact+"/")
}

// Fold gives one spelling to the names that a server may treat as the same.
// It goes through upper case so that ſ and K meet s and k, as they do in Go's JSON.
func Fold(s string) string { return strings.ToLower(strings.ToUpper(strings.TrimSpace(s))) }

// trimBatch drops the optional [] by which a path names an operation of a top-level batch.
func trimBatch(path string) string { return strings.TrimPrefix(path, "[].") }

// cutPath matches a pattern against the start of a field's path.
func cutPath(path, pattern string) (rest string, ok bool) {
	if n := indexLen(path); n > 0 && !strings.HasPrefix(pattern, "[") {
		path = strings.TrimPrefix(path[n:], ".")
	}
	for {
		head, tail, more := strings.Cut(pattern, "[]")
		if path, ok = strings.CutPrefix(path, head); !ok || !more {
			return path, ok
		}
		n := indexLen(path)
		if n == 0 {
			return "", false
		}
		path, pattern = path[n:], tail
	}
}

// indexLen returns the length of a leading [12] or [], or 0.
func indexLen(s string) int {
	if !strings.HasPrefix(s, "[") {
		return 0
	}
	if rest := strings.TrimLeft(s[1:], "0123456789"); strings.HasPrefix(rest, "]") {
		return len(s) - len(rest) + 1
	}
	return 0
}

// Operations splits a batch into one set for each operation, holding that
// operation's fields and those that the whole batch shares. A body that is a
// JSON array is a batch, and so is each array that one of the paths goes
// through with []. It reports false beyond MaxOperations.
func (s Set) Operations(paths []string) ([]Set, bool) {
	arrays := []string{""}
	for _, path := range paths {
		path = trimBatch(path)
		for i := range len(path) {
			if strings.HasPrefix(path[i:], "[]") && !slices.Contains(arrays, path[:i]) {
				arrays = append(arrays, path[:i])
			}
		}
	}
	sets := []Set{s}
	for _, array := range arrays {
		var next []Set
		for _, set := range sets {
			parts, ok := set.split(array)
			next = append(next, parts...)
			if !ok || len(next) > MaxOperations {
				return nil, false
			}
		}
		sets = next
	}
	return sets, true
}

func (s Set) split(array string) ([]Set, bool) {
	var shared []Field
	var order []string
	members := map[string][]Field{}
	for i, f := range s.Fields {
		rest, ok := f.Path, !f.InQuery
		if array != "" {
			rest, ok = cutPath(f.Path, array)
		}
		n := indexLen(rest)
		if !ok || n == 0 {
			shared = append(shared, f)
			continue
		}
		index := rest[:n]
		if rest == "[]" { // a form's tags[]=a&tags[]=b
			index = fmt.Sprint(i)
		}
		if members[index] == nil {
			order = append(order, index)
		}
		members[index] = append(members[index], f)
	}
	if len(order) == 0 || len(order) > MaxOperations {
		return []Set{s}, len(order) == 0
	}
	sets := make([]Set, len(order))
	for i, index := range order {
		sets[i] = s
		sets[i].Fields = slices.Concat(shared, members[index])
	}
	return sets, true
}

// Digest identifies the content of a set that Parse returned. It leaves out the
// ignored paths and all below them, multipart boundaries, and the order of
// differently named fields.
func (s Set) Digest(ignore []string) string {
	var ignored []string
	for _, f := range s.Fields {
		if f.Under(ignore) {
			ignored = append(ignored, f.exact)
		}
	}
	slices.Sort(ignored)
	var kept []Field
	for _, f := range s.Fields {
		// An encoded value is stood for by its parts once one of those is ignored.
		if !f.Under(ignore) && !f.redundant && (!f.Encoded || !anyStartsWith(ignored, f.exact)) {
			kept = append(kept, f)
		}
	}
	slices.SortStableFunc(kept, func(a, b Field) int { return strings.Compare(a.Path, b.Path) })
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%s %t\n", s.raw, s.Opaque)
	for _, f := range kept {
		_, _ = fmt.Fprintf(h, "%t %q %d:%s %v\n", f.InQuery, f.exact, len(f.Value), f.Value, f.File)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func anyStartsWith(sorted []string, prefix string) bool {
	i, _ := slices.BinarySearch(sorted, prefix)
	return i < len(sorted) && strings.HasPrefix(sorted[i], prefix)
}

// Under reports whether the field is at or below one of the paths.
func (f Field) Under(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		rest, ok := cutPath(f.Path, trimBatch(path))
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Column returns the field's name without the number of its line: qty for items[0][qty], form-0-qty and qty_1.
func (f Field) Column() string {
	name := strings.TrimRightFunc(f.Name(), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.TrimLeft(name[strings.LastIndexAny(name, "0123456789")+1:], "-_$:")
}

// Name returns the last name in the field's path: qty for items[0][qty].
func (f Field) Name() string {
	parts := strings.FieldsFunc(f.Path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	for _, part := range slices.Backward(parts) {
		if strings.Trim(part, "0123456789") != "" {
			return part
		}
	}
	return ""
}
