package fields

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Body is a request's body as the browser showed it.
type Body struct {
	ContentType string
	Data        []byte
	// Charset is the one in which a form was submitted, if not UTF-8. The request itself does not say.
	Charset string
	// Incomplete says that the browser left some of the body out of Data.
	Incomplete bool
	Files
	// Labels are the texts of the request, outside its body, that may name a file.
	Labels string
}

const formType = "application/x-www-form-urlencoded"

// Parse reads a raw query and a body. What it cannot read is stated in Set.Unreadable.
func Parse(query string, body Body) Set {
	charset, charsetErr := decoderFor(body.Charset)
	queryValue, queryErr := readForm(query, charset)
	bodyValue, opaque, bodyErr := readBody(body)
	var set Set
	if opaque {
		set = Of(queryValue, Value{})
		set.Fields = append(set.Fields, Field{Path: wholeBody, Value: bodyValue.Text, exact: `"` + wholeBody + `"`})
		set.Body, set.Opaque = bodyValue, true
	} else {
		set = Of(queryValue, bodyValue)
	}
	body.markEmbedded(set.Fields)
	if err := cmp.Or(charsetErr, queryErr, bodyErr); err != nil {
		set.Unreadable = err.Error()
	}
	if set.Unreadable != "" {
		set.raw = hash([]byte(query)) + hash(body.Data)
	}
	return set
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// decoderFor returns nil for UTF-8, which needs no decoding.
func decoderFor(charset string) (*encoding.Decoder, error) {
	if charset == "" || strings.EqualFold(charset, "utf-8") {
		return nil, nil
	}
	known, err := htmlindex.Get(charset)
	if err != nil {
		return nil, fmt.Errorf("its charset %.40q is not known", charset)
	}
	return known.NewDecoder(), nil
}

func decode(text string, charset *encoding.Decoder) string {
	if charset == nil {
		return text
	}
	decoded, _ := charset.String(text) // these decoders replace bad bytes, and never fail
	return decoded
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

func readForm(encoded string, charset *encoding.Decoder) (Value, error) {
	plain := func(s string) string { return decode(Unescape(strings.ReplaceAll(s, "+", " ")), charset) }
	form := Value{Kind: Object}
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		if len(form.Members) == MaxFields {
			return form, ErrTooMany
		}
		name, value, _ := strings.Cut(pair, "=")
		form.Add(plain(name), String(plain(value)))
	}
	return form, nil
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

func decompress(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, MaxBody+1))
	}
	if err != nil {
		return nil, errors.New("its compression is damaged")
	}
	return data, nil
}

var errIncomplete = errors.New("the browser did not show all of it")

// readBody returns what it has read so far beside any error.
func readBody(body Body) (v Value, opaque bool, err error) {
	if file, isFile := body.withContent(body.Data); isFile && !body.Incomplete {
		return Value{Kind: Upload, File: &file}, false, nil
	}
	isHiddenFile := body.Incomplete && len(body.Data) == 0 && !strings.HasPrefix(body.ContentType, "multipart/")
	if isHiddenFile && len(body.OnPage) > 0 {
		file, err := body.hidden(body.Labels)
		if err != nil {
			return v, false, err
		}
		return Value{Kind: Upload, File: &file}, false, nil
	}
	data, err := decompress(body.Data)
	if err != nil {
		return v, false, err
	}
	if len(data) > MaxBody {
		return v, false, fmt.Errorf("it is larger than %d MB", MaxBody>>20)
	}
	kind, params, _ := mime.ParseMediaType(body.ContentType)
	if strings.HasSuffix(kind, "json") {
		delete(params, "charset") // JSON is UTF-8 whatever its label
	}
	charset, err := decoderFor(cmp.Or(body.Charset, params["charset"]))
	switch {
	case err != nil:
		return v, false, err
	case kind == "multipart/form-data" && len(data) > 0:
		v, err = readMultipart(data, params["boundary"], body, charset)
		return v, false, err
	case body.Incomplete:
		return v, false, errIncomplete
	case len(data) == 0:
		return v, false, nil
	}
	text := string(data)
	if kind != formType {
		text, charset = decode(text, charset), nil
	}
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return v, false, errors.New("it is binary data")
	}
	return readText(kind, strings.TrimPrefix(text, "\ufeff"), charset)
}

func readText(kind, text string, charset *encoding.Decoder) (v Value, opaque bool, err error) {
	switch {
	case strings.HasSuffix(kind, "ndjson"), strings.HasSuffix(kind, "jsonl"):
		v, err = readJSON([]byte("[" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",") + "]"))
	case strings.HasSuffix(kind, "json"):
		v, err = readJSON([]byte(text))
	case kind == "application/graphql":
		v = Value{Kind: Object}.With("query", String(text))
	case looksLikeJSON(text) && json.Valid([]byte(text)):
		v, err = readJSON([]byte(text))
		if err == nil && kind == formType && strings.Contains(text, "&") {
			v, err = alsoAsForm(v, text, charset)
		}
	case kind == formType, looksLikeForm(text):
		v, err = readForm(text, charset)
	default:
		return String(text), true, nil
	}
	return v, false, err
}

// alsoAsForm gives both readings of JSON that was sent under a form's type, as the server may take either.
func alsoAsForm(asJSON Value, text string, charset *encoding.Decoder) (Value, error) {
	form, err := readForm(text, charset)
	members := slices.Clone(asJSON.Members)
	for i := range members {
		if asJSON.Kind == List {
			members[i].Name = fmt.Sprintf("[%d]", i)
		}
	}
	form.Members = slices.Concat(members, form.Members)
	return form, err
}
