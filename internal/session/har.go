package session

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/op"
)

// maxHARBodies bounds the bytes of the responses in one HAR.
const maxHARBodies = 8 << 20

// object is one of HAR 1.2's. A size of -1 there means that it is not known.
type object = map[string]any

// saveHAR gives exchanges as an HTTP Archive that shows no more than network does of each.
func (st *step) saveHAR(ctx context.Context, exchanges []browser.Exchange) error {
	entries, room := []object{}, maxHARBodies
	for _, x := range exchanges {
		content := st.harContent(ctx, x, &room)
		entries = append(entries, st.harEntry(x, content))
	}
	creator := object{"name": "belay", "version": ""}
	if build, ok := debug.ReadBuildInfo(); ok {
		creator["version"] = build.Main.Version
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	log := object{"version": "1.2", "creator": creator, "entries": entries}
	if err := encoder.Encode(object{"log": log}); err != nil {
		return err
	}
	st.result.File = &op.File{Path: st.args.Out(), Name: "network.har", Type: "application/json", Data: data.Bytes()}
	st.result.Say(op.Count(len(entries), "request") + ", with secrets masked")
	if all := st.context.Exchanges(0); len(all) > 0 && all[0].ID > 1 && len(all) == browser.MaxExchanges {
		st.result.Say("cut: earlier requests are no longer remembered")
	}
	return nil
}

func (st *step) harEntry(x browser.Exchange, content object) object {
	address := st.redactor.Text(x.URL)
	status, failure := st.outcomeOf(x)
	request := object{
		"method": x.Method, "url": address, "httpVersion": "", "cookies": []object{},
		"headers": st.harHeaders(x.RequestHeader), "queryString": harQuery(address), "headersSize": -1, "bodySize": -1,
	}
	if kind := x.RequestHeader.Get("Content-Type"); x.RequestBody != "" {
		request["postData"] = object{
			"mimeType": st.redactor.Text(kind), "text": st.redactor.Text(maskedBody(kind, x.RequestBody)),
		}
	}
	response := object{
		"status": status, "statusText": http.StatusText(status), "httpVersion": "", "cookies": []object{},
		"headers": st.harHeaders(x.Header), "redirectURL": st.redactor.Text(x.Header.Get("Location")),
		"content": content, "headersSize": -1, "bodySize": -1, "_transferSize": x.Size,
	}
	if failure != "" {
		response["_error"] = failure
	}
	took := float64(x.Took.Microseconds()) / 1000
	entry := object{
		"startedDateTime": x.Start.UTC().Format(time.RFC3339Nano), "time": took, "request": request,
		"response": response, "cache": object{}, "timings": object{"send": 0, "wait": took, "receive": 0},
		"_resourceType": strings.ToLower(x.Type),
	}
	if x.Mocked {
		entry["comment"] = "mocked: the server did not get it"
	}
	return entry
}

// harContent has the text of what a script fetched. Markup is left out, as it holds hidden text and passwords.
func (st *step) harContent(ctx context.Context, x browser.Exchange, room *int) object {
	kind := x.Header.Get("Content-Type")
	content := object{"size": 0, "mimeType": st.redactor.Text(kind), "comment": "the body is left out"}
	if !isCall(x) || strings.Contains(kind, "html") || st.tabIsBlocked(x.Tab) {
		return content
	}
	if body, ok := x.Body(ctx); ok && utf8.Valid(body) && len(body) <= *room {
		*room -= len(body)
		content["size"], content["text"] = len(body), st.redactor.Text(maskedBody(kind, string(body)))
		delete(content, "comment")
	}
	return content
}

func (st *step) harHeaders(header http.Header) []op.Field {
	list := []op.Field{}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if !strings.HasPrefix(name, "Belay-") {
				list = append(list, op.Field{Name: st.redactor.Text(name), Value: st.redactor.Header(name, value)})
			}
		}
	}
	return list
}

func harQuery(address string) []op.Field {
	list := []op.Field{}
	address, _, _ = strings.Cut(address, "#")
	_, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query) // a pair that does not parse is still in the URL
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			list = append(list, op.Field{Name: name, Value: value})
		}
	}
	return list
}
