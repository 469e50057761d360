package fields

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"

	"golang.org/x/text/encoding"
)

var errMultipart = errors.New("it is not valid multipart data")

func readMultipart(data []byte, boundary string, body Body, charset *encoding.Decoder) (Value, error) {
	form := Value{Kind: Object}
	if boundary == "" || !bytes.Contains(data, []byte("--"+boundary+"--")) {
		return form, errMultipart
	}
	r := multipart.NewReader(bytes.NewReader(data), boundary)
	explained := false
	for len(form.Members) <= MaxFields {
		part, err := r.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the data was cut short
			break
		}
		if err != nil || part.Header.Get("Content-Transfer-Encoding") != "" {
			return form, errMultipart
		}
		content, err := io.ReadAll(part)
		_, params, headerErr := mime.ParseMediaType(decode(part.Header.Get("Content-Disposition"), charset))
		if err != nil || headerErr != nil {
			return form, errMultipart
		}
		name := params["filename"]
		// A script's FormData names every Blob "blob", and JSON parts travel that way.
		if name == "" || name == "blob" && len(content) > 0 && part.Header.Get("Content-Type") == "application/json" {
			form.Add(params["name"], String(decode(string(content), charset)))
			continue
		}
		file := File{name, int64(len(content)), hash(content)}
		attached, isAttached := body.named(name)
		switch {
		case len(content) > 0:
		case isAttached:
			file, explained = attached, true
		case body.Incomplete: // a script has given it another name
			attached, err = body.hidden("")
			if err != nil {
				return form, err
			}
			file.Size, file.SHA256, explained = attached.Size, attached.SHA256, true
		}
		form.Add(params["name"], Value{Kind: Upload, File: &file})
	}
	if body.Incomplete && !explained {
		return form, errIncomplete
	}
	return form, nil
}
