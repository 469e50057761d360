package fields

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Files are those that pages have been given from disk. Chrome leaves their bytes out of a paused request.
type Files struct {
	Attached []File // all of the session's, oldest first
	OnPage   []File // those of pages that are still open
}

func (files Files) named(name string) (File, bool) {
	for _, f := range slices.Backward(files.Attached) {
		if f.Name == name {
			return f, true
		}
	}
	return File{}, false
}

// withContent finds the attached file that has these very bytes.
func (files Files) withContent(content []byte) (File, bool) {
	fits := func(f File) bool { return f.Size == int64(len(content)) }
	if len(content) == 0 || !slices.ContainsFunc(files.Attached, fits) {
		return File{}, false
	}
	sum := hash(content)
	for _, f := range slices.Backward(files.Attached) {
		if f.SHA256 == sum {
			return f, true
		}
	}
	return File{}, false
}

// hidden finds the file whose bytes were left out: the only one on the page, or the only one that labels name.
func (files Files) hidden(labels string) (File, error) {
	var all, named []File
	for _, f := range files.OnPage {
		if slices.Contains(all, f) {
			continue
		}
		all = append(all, f)
		if mentions(labels, f.Name) {
			named = append(named, f)
		}
	}
	switch {
	case len(all) == 0:
		return File{}, errors.New("the browser did not show a file in it")
	case len(all) == 1:
		return all[0], nil
	case len(named) == 1:
		return named[0], nil
	}
	return File{}, fmt.Errorf("the browser did not show which of the page's %d files it is", len(all))
}

// mentions reports whether text has the name whole, so that a.pdf is not found in data.pdf.
func mentions(text, name string) bool {
	const edges = `[/=&?"'; \n]`
	whole, err := regexp.Compile(`(^|` + edges + `)` + regexp.QuoteMeta(name) + `($|` + edges + `)`)
	return err == nil && whole.MatchString(text)
}

// markEmbedded points out the fields that hold an attached file in base64, as a script that has read it sends it.
func (files Files) markEmbedded(list []Field) {
	for i, field := range list {
		text := field.Value
		if strings.HasPrefix(text, "data:") {
			_, text, _ = strings.Cut(text, ";base64,")
		}
		fits := func(f File) bool { return base64.StdEncoding.EncodedLen(int(f.Size)) == len(text) }
		if field.File != nil || !slices.ContainsFunc(files.Attached, fits) {
			continue
		}
		content, err := base64.StdEncoding.DecodeString(text)
		if file, found := files.withContent(content); err == nil && found {
			list[i].File = &file
		}
	}
}
