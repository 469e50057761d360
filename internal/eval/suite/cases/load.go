package cases

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"belay/internal/op"
	"belay/internal/rules/yamlfile"
)

// Dimensions are the slices that every case has, in the order of the report.
func Dimensions() []string {
	return []string{"site", "kind", "layout", "language", "latency", "popups", "permission"}
}

// Load reads case files, and the *.case.yaml under folders. A file that is broken gives a broken case.
func Load(paths []string) ([]*Case, error) {
	var all []*Case
	for _, root := range paths {
		before := len(all)
		err := filepath.WalkDir(root+trailIfFolder(root), func(path string, entry fs.DirEntry, err error) error {
			name := strings.ToLower(path)
			if err != nil || entry.IsDir() ||
				path != root && !strings.HasSuffix(name, ".case.yaml") && !strings.HasSuffix(name, ".case.yml") {
				return err
			}
			dir, _ := filepath.Abs(filepath.Dir(path))
			if data, err := readFile(path); err != nil {
				all = append(all, brokenFile(path, err))
			} else {
				all = append(all, Parse(path, dir, data)...)
			}
			return nil
		})
		if err != nil {
			return nil, op.Invalid("bad_file", "the cases cannot be read: %v", err).WithHint("Check the path")
		} else if len(all) == before {
			return nil, op.Invalid("no_cases", "%s holds no case file", op.Quote(root)).
				WithHint("Name each as NAME.case.yaml")
		}
	}
	seen := map[string]bool{}
	for i, c := range all {
		if seen[strings.ToLower(c.Name)] {
			c.Broken = fmt.Errorf("%s: another case has the name %s", c.File, c.Name)
			c.Name = fmt.Sprintf("%s-%d", c.Name, i+1)
		}
		seen[strings.ToLower(c.Name)] = true
	}
	return all, nil
}

// trailIfFolder makes WalkDir follow a link that was named outright.
func trailIfFolder(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return string(filepath.Separator)
	}
	return ""
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4*yamlfile.MaxSize))
}

func brokenFile(path string, cause error) *Case {
	return &Case{Name: nameOf(path), File: path, Broken: cause}
}

// nameOf makes a case's name from its file's.
func nameOf(path string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return cmp.Or(plainName(stem), "case")
}

func plainName(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, text)
}

// Stem names the case's files. No two cases have the same, and it is never a path.
func (c *Case) Stem() string {
	if stem := plainName(c.Name); stem != c.Name {
		return fmt.Sprintf("%s-%.4x", stem, sha256.Sum256([]byte(c.Name)))
	}
	return c.Name
}

// Parse reads one file: a case, or a list of cases under what they share.
func Parse(file, dir string, data []byte) []*Case {
	root, err := yamlfile.Parse(file, data)
	if err == nil {
		err = checkVersion(root)
	}
	if err != nil {
		return []*Case{brokenFile(file, err)}
	}
	shared := root.Without("version").Without("cases").Without("for")
	own := []*yamlfile.Node{{Kind: yamlfile.Map, File: file, Line: 1}}
	if list := root.Get("cases"); list != nil {
		own = list.Items
		if len(own) == 0 {
			return []*Case{brokenFile(file, list.Errorf("cases must be a list with a case in it"))}
		}
	}
	var all []*Case
	for i, node := range own {
		c := &Case{File: file, Dir: dir}
		c.Broken = c.read(shared, root.Get("for"), node)
		if c.Name == "" || strings.ContainsFunc(c.Name, op.Unprintable) || len(c.Name) > 200 {
			c.Broken = cmp.Or(c.Broken, error(node.Errorf("a case needs a name, on one line of up to 200 bytes")))
			c.Name = fmt.Sprintf("%s-%d", nameOf(file), i+1)
		}
		all = append(all, c)
	}
	return all
}

func checkVersion(root *yamlfile.Node) error {
	version, number := root.Get("version"), 0
	if version == nil {
		return root.Errorf("version is missing").WithHint("Begin the file with version: %d", Version)
	}
	if err := version.Decode(&number); err != nil || number < 1 {
		return version.Errorf("version must be %d", Version)
	} else if number > Version {
		return version.Errorf("the file has version %d, and this belay reads up to %d", number, Version).
			WithHint("Upgrade belay")
	}
	return nil
}

// read lays the case over what its slices bring, and that over what the file's cases share.
func (c *Case) read(shared, bySlice, own *yamlfile.Node) error {
	if own.Kind != yamlfile.Map {
		return own.Errorf("a case must be name: value pairs")
	}
	plain := overlay(shared, own)
	if name := plain.Get("name"); name != nil {
		c.Name = name.Text
	}
	node := shared
	if bySlice != nil {
		if bySlice.Kind != yamlfile.Map {
			return bySlice.Errorf("for must be slices, such as language=zh, each with what it changes")
		}
		for _, e := range bySlice.Entries {
			name, value, ok := strings.Cut(e.Key.Text, "=")
			if !ok || e.Value.Kind != yamlfile.Map {
				return e.Key.Errorf("write it as SLICE=VALUE, with the fields that it changes beneath")
			}
			if has := plain.Get("slices").Get(name); has != nil && has.Text == value {
				node = overlay(node, e.Value)
			}
		}
	}
	node = overlay(node, own)
	if err := node.Decode(c); err != nil {
		c.Slices = nil // so that no filter hides it
		return err
	}
	if c.Task != nil && c.Task.Kind == yamlfile.String {
		data, err := readFile(c.Path(c.Task.Text))
		if err != nil {
			return c.Task.Errorf("the task cannot be read: %v", err)
		}
		c.Task, err = yamlfile.Parse(c.Path(c.Task.Text), data)
		if err != nil {
			return err
		}
	}
	if err := c.check(); err != nil {
		if _, placed := errors.AsType[*op.Error](err); !placed {
			return own.Errorf("%v", err)
		}
		return err
	}
	same := func(text string) string { return text }
	// A line that is added above a case does not change it.
	content := append(encodeJSON(node, same), encodeJSON(c.Task, same)...)
	c.Digest = fmt.Sprintf("%x", sha256.Sum256(bytes.ReplaceAll(content, []byte("\n "), nil)))
	return nil
}

// Path is a path of the case's, from its file's folder.
func (c *Case) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

// Filter selects cases. Each name must have one of its values.
type Filter map[string][]string

// ParseFilter reads arguments such as site=purchasing, language=zh,ko or security. The name case is a case's own.
func ParseFilter(args []string, among []*Case) (Filter, error) {
	has := map[string][]string{}
	for _, c := range among {
		has["case"] = append(has["case"], c.Name)
		for name, value := range c.Slices {
			has[name] = append(has[name], value)
		}
	}
	filter := Filter{}
	for _, arg := range args {
		name, values, named := strings.Cut(arg, "=")
		if !named {
			name, values = "kind", arg
		}
		if has[name] == nil {
			return nil, op.Invalid("bad_slice", "no case has the slice %s", op.Quote(name)).
				WithHint("Use one of: %s", strings.Join(slices.Sorted(maps.Keys(has)), ", "))
		}
		for value := range strings.SplitSeq(values, ",") {
			if !slices.ContainsFunc(has[name], func(have string) bool { return op.Glob(value, have) }) {
				return nil, op.Invalid("bad_slice", "no case has %s", op.Quote(name+"="+value)).
					WithHint("Use one of: %s", strings.Join(slices.Compact(slices.Sorted(slices.Values(has[name]))), ", "))
			}
			filter[name] = append(filter[name], value)
		}
	}
	return filter, nil
}

// Selects reports whether a case is in the filter. One too broken to say is in every filter.
func (f Filter) Selects(c *Case) bool {
	for name, values := range f {
		have := c.Slices[name]
		if name == "case" {
			have = c.Name
		}
		if c.Slices != nil && !slices.ContainsFunc(values, func(value string) bool { return op.Glob(value, have) }) {
			return false
		}
	}
	return true
}
