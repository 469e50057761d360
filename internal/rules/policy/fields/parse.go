package fields

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Body is a request's body as the browser showed it.
type Body struct {
	ContentType string
	Data        []byte
	// Incomplete says that the browser left some of the body out of Data.
	Incomplete bool
	// Attached are the files given to the page from disk. Chrome leaves their
	// bytes out of a paused request, so an empty part is looked up here by name.
	Attached []File
}

// Parse reads a raw query and a body. What it cannot read is stated in Set.Unreadable.
func Parse(query string, body Body) Set {
	p := parser{inQuery: true}
	err := p.form(place{}, query)
	if err == nil {
		p.inQuery = false
		err = p.body(body)
	}
	if err != nil {
		p.set.Unreadable = err.Error()
		p.set.raw = hash([]byte(query)) + hash(body.Data)
	}
	return p.set
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

type parser struct {
	set     Set
	inQuery bool
	nested  int // bytes decoded a second time
}

type place struct {
	path, exact string
	depth       int
}

func (at place) key(name string) place {
	path := name
	if at.path != "" {
		path = at.path + "." + name
	}
	return place{path, at.exact + strconv.Quote(name), at.depth + 1}
}

func (at place) index(i int) place {
	step := "[" + strconv.Itoa(i) + "]"
	return place{at.path + step, at.exact + step, at.depth + 1}
}

func (p *parser) room(at place) error {
	switch {
	case at.depth > MaxDepth:
		return fmt.Errorf("it is nested more than %d deep", MaxDepth)
	case len(at.path) > MaxPath:
		return fmt.Errorf("a field's name is longer than %d bytes", MaxPath)
	case len(p.set.Fields) >= MaxFields:
		return fmt.Errorf("it has more than %d fields", MaxFields)
	}
	return nil
}

func (p *parser) add(at place, f Field) error {
	if err := p.room(at); err != nil {
		return err
	}
	f.Path, f.exact, f.InQuery = at.path, at.exact+f.exact, p.inQuery
	p.set.Fields = append(p.set.Fields, f)
	return nil
}

// text adds a string and, if it is JSON or a form, its parts.
func (p *parser) text(at place, value string) error {
	isJSON := looksLikeJSON(value) && json.Valid([]byte(value))
	isForm := !isJSON && strings.Contains(value, "&") && looksLikeForm(value)
	if err := p.add(at, Field{Value: value, Encoded: isJSON || isForm}); err != nil || !isJSON && !isForm {
		return err
	}
	if p.nested += len(value); p.nested > MaxBody {
		return fmt.Errorf("its nested values are larger than %d MB", MaxBody>>20)
	}
	at.exact += "/"
	if isForm {
		return p.form(at, value)
	}
	return p.json(at, []byte(value))
}

func looksLikeJSON(s string) bool {
	s = strings.TrimSpace(s)
	return len(s) > 1 && (s[0] == '{' || s[0] == '[') && strings.TrimSpace(s[1:len(s)-1]) != ""
}

func looksLikeForm(s string) bool {
	for pair := range strings.SplitSeq(s, "&") {
		name, _, ok := strings.Cut(pair, "=")
		if !ok || name == "" || strings.ContainsAny(name, `/?:<{"`) || strings.ContainsAny(pair, " \r\n") {
			return false
		}
	}
	return true
}

func (p *parser) form(at place, encoded string) error {
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		if err := p.text(
			at.key(Unescape(strings.ReplaceAll(name, "+", " "))), Unescape(strings.ReplaceAll(value, "+", " ")),
		); err != nil {
			return err
		}
	}
	return nil
}

// Unescape decodes %XX and keeps a stray %, as browsers and most servers do.
func Unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if c, err := hex.DecodeString(s[i+1 : i+3]); err == nil {
				b.Write(c)
				i += 2
				continue
			}
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

func (p *parser) body(body Body) error {
	data := body.Data
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(r, MaxBody+1))
		}
		if err != nil {
			return errors.New("its compression is damaged")
		}
	}
	if len(data) > MaxBody {
		return fmt.Errorf("it is larger than %d MB", MaxBody>>20)
	}
	kind, params, _ := mime.ParseMediaType(body.ContentType)
	switch {
	case kind == "multipart/form-data" && len(data) > 0:
		return p.multipart(data, params["boundary"], body)
	case body.Incomplete:
		return errors.New("the browser did not show all of it")
	case len(data) == 0:
		return nil
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return errors.New("it is binary data")
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	switch {
	case strings.HasSuffix(kind, "ndjson"), strings.HasSuffix(kind, "jsonl"):
		return p.json(place{}, []byte("["+strings.ReplaceAll(strings.TrimSpace(text), "\n", ",")+"]"))
	case strings.HasSuffix(kind, "json"):
		return p.json(place{}, []byte(text))
	case kind == "application/graphql":
		return p.add(place{}.key("query"), Field{Value: text})
	case looksLikeJSON(text) && json.Valid([]byte(text)):
		// Scripts often send JSON under another type. If that is a form's, the server may read either.
		if err := p.json(place{}, []byte(text)); err != nil || kind != formType || !strings.Contains(text, "&") {
			return err
		}
		return p.form(place{}, text)
	case kind == formType, looksLikeForm(text):
		return p.form(place{}, text)
	}
	p.set.Opaque = true
	return p.add(place{}.key("body"), Field{Value: text})
}

const formType = "application/x-www-form-urlencoded"

func (p *parser) json(at place, data []byte) error {
	if !json.Valid(data) {
		return errors.New("it is not valid JSON")
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return p.jsonValue(at, d)
}

// jsonValue walks tokens, because decoding into a map would hide a repeated key.
func (p *parser) jsonValue(at place, d *json.Decoder) error {
	token, err := d.Token()
	if err = errors.Join(err, p.room(at)); err != nil {
		return err
	}
	open, ok := token.(json.Delim)
	if !ok {
		if at.depth == 0 {
			at = at.key("body")
		}
		switch value := token.(type) {
		case string:
			return p.text(at, value)
		case nil:
			return p.add(at, Field{Value: "null", exact: "="})
		}
		return p.add(at, Field{Value: fmt.Sprint(token), exact: "="})
	}
	n := 0
	for ; d.More(); n++ {
		child := at.index(n)
		if open == '{' {
			name, err := d.Token()
			if err != nil {
				return err
			}
			child = at.key(fmt.Sprint(name))
		}
		if err := p.jsonValue(child, d); err != nil {
			return err
		}
	}
	end, err := d.Token()
	if err != nil || n > 0 || at.depth == 0 {
		return err
	}
	return p.add(at, Field{Value: fmt.Sprintf("%v%v", open, end), exact: "="})
}

func (p *parser) multipart(data []byte, boundary string, body Body) error {
	damaged := errors.New("it is not valid multipart data")
	if boundary == "" || !bytes.Contains(data, []byte("--"+boundary+"--")) {
		return damaged
	}
	r := multipart.NewReader(bytes.NewReader(data), boundary)
	explained := false
	for {
		part, err := r.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the data was cut short
			break
		}
		if err != nil || part.Header.Get("Content-Transfer-Encoding") != "" {
			return damaged
		}
		content, err := io.ReadAll(part)
		_, params, headerErr := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if err != nil || headerErr != nil {
			return damaged
		}
		at, name := place{}.key(params["name"]), params["filename"]
		// A script's FormData names every Blob "blob", and JSON parts travel that way.
		if name == "" || name == "blob" && len(content) > 0 && part.Header.Get("Content-Type") == "application/json" {
			if err := p.text(at, string(content)); err != nil {
				return err
			}
			continue
		}
		file := File{name, int64(len(content)), hash(content)}
		if len(content) == 0 {
			if attached, ok := lastNamed(body.Attached, name); ok {
				file, explained = attached, true
			} else if body.Incomplete {
				return errors.New("the browser did not show a file in it")
			}
		}
		if err := p.add(at, Field{Value: name, File: &file}); err != nil {
			return err
		}
	}
	if body.Incomplete && !explained {
		return errors.New("the browser did not show all of it")
	}
	return nil
}

func lastNamed(files []File, name string) (File, bool) {
	for _, f := range slices.Backward(files) {
		if f.Name == name {
			return f, true
		}
	}
	return File{}, false
}
