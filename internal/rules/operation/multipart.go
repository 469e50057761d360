package operation

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strconv"
	"strings"

	"belay/internal/rules/policy/fields"
)

// httpPart is a request or a response inside a multipart batch.
type httpPart struct {
	line   string
	header textproto.MIMEHeader
	body   string
	id     string
	group  string // the place in the batch of the part, or of its change set
}

// splitBatch returns the messages of a batch, with those of its change sets, in order.
func splitBatch(contentType, text, group string) ([]httpPart, error) {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	if mediaType != "multipart/mixed" || params["boundary"] == "" {
		return nil, errBatch
	}
	reader := multipart.NewReader(strings.NewReader(text), params["boundary"])
	var parts []httpPart
	for count := 0; len(parts) <= fields.MaxOperations; count++ {
		raw, err := reader.NextRawPart()
		// A boundary that this reader passed over may start a part for the server's.
		if err == io.EOF && strings.Count(text, "--"+params["boundary"]) == count+1 { //nolint:errorlint // not wrapped
			return parts, nil
		}
		if err != nil || count > fields.MaxOperations {
			return nil, errBatch
		}
		more, err := readPart(raw, group, strconv.Itoa(count))
		if err != nil {
			return nil, err
		}
		parts = append(parts, more...)
	}
	return nil, errTooMany
}

func readPart(raw *multipart.Part, group, place string) ([]httpPart, error) {
	content, err := io.ReadAll(raw)
	transfer := strings.ToLower(strings.Join(raw.Header.Values("Content-Transfer-Encoding"), ","))
	if err != nil || !slices.Contains([]string{"", "binary", "8bit", "7bit"}, transfer) {
		return nil, errBatch
	}
	contentType := strings.Join(raw.Header.Values("Content-Type"), ", ")
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if mediaType == "multipart/mixed" && group == "" {
		return splitBatch(contentType, string(content), place)
	}
	if mediaType != "application/http" {
		return nil, errBatch
	}
	message := textproto.NewReader(bufio.NewReader(strings.NewReader(strings.TrimLeft(string(content), "\r\n"))))
	line, lineErr := message.ReadLine()
	header, headerErr := message.ReadMIMEHeader()
	body, bodyErr := io.ReadAll(message.R)
	if lineErr != nil || bodyErr != nil || headerErr != nil && !errors.Is(headerErr, io.EOF) {
		return nil, errBatch
	}
	id := cmp.Or(raw.Header.Get("Content-ID"), header.Get("Content-ID"))
	return []httpPart{{line: line, header: header, body: string(body), id: id, group: cmp.Or(group, place)}}, nil
}

func (p httpPart) headerValue() fields.Value {
	headers := fields.Value{Kind: fields.Object}
	for _, name := range slices.Sorted(maps.Keys(p.header)) {
		for _, value := range p.header[name] {
			headers.Add(name, fields.String(value))
		}
	}
	return headers
}
