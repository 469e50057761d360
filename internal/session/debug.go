package session

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy/fields"
)

// request is an exchange as network reports it.
type request struct {
	ID      int    `json:"id"`
	Tab     int    `json:"tab"`
	Method  string `json:"method"`
	URL     string `json:"url"`
	Type    string `json:"type"`
	Status  int    `json:"status,omitempty"`
	Failure string `json:"failure,omitempty"`
	Bytes   int    `json:"bytes"`
	Millis  int64  `json:"ms"`
	Mocked  bool   `json:"mocked,omitempty"`
}

// outcomeOf is the status of an exchange, or why it has none. The proxy's own reply is not the site's.
func (st *step) outcomeOf(x browser.Exchange) (status int, failure string) {
	if fault := st.faultOf(x); fault != nil {
		return 0, string(fault.Kind)
	}
	return x.Status, x.Failure
}

func (st *step) describeExchange(x browser.Exchange) string {
	text := x.Method + " " + st.shorten(x.URL)
	if x.Mocked {
		text += " (mocked)"
	}
	status, failure := st.outcomeOf(x)
	switch {
	case status != 0 && (failure == "" || failure == "net::ERR_ABORTED"):
		return fmt.Sprintf("%s %d", text, status)
	case failure != "":
		return text + " failed (" + failure + ")"
	default:
		return text + " pending"
	}
}

func (st *step) network(ctx context.Context) error {
	exchanges := st.context.Exchanges(0)
	if st.args.Has("har") && st.args.String("har") == "" {
		return op.Invalid("bad_argument", "--har is empty").WithHint("Name a file, such as network.har")
	}
	if st.args.Has("id") {
		i := slices.IndexFunc(exchanges, func(x browser.Exchange) bool { return x.ID == st.args.Int("id") })
		if i < 0 {
			return op.Failed("no_request", "request %d is not among those remembered", st.args.Int("id")).
				WithHint("Run belay network")
		}
		if st.args.Has("har") {
			return st.saveHAR(ctx, exchanges[i:i+1])
		}
		st.showExchange(ctx, exchanges[i])
		return nil
	}
	var lines []string
	var chosen []browser.Exchange
	list := []request{}
	for _, x := range exchanges {
		status, failure := st.outcomeOf(x)
		url := st.redactor.Text(x.URL)
		failed := status >= 400 || failure != "" && (status == 0 || failure != "net::ERR_ABORTED")
		if !containsFold(x.Method+" "+url, st.args.String("find")) || st.args.Bool("failed") && !failed {
			continue
		}
		chosen = append(chosen, x)
		r := request{
			ID: x.ID, Tab: x.Tab, Method: x.Method, URL: url, Type: strings.ToLower(x.Type),
			Status: status, Failure: failure, Bytes: x.Size, Millis: x.Took.Milliseconds(), Mocked: x.Mocked,
		}
		line := fmt.Sprintf("%d tab %d %s %s %d B %d ms",
			r.ID, r.Tab, st.describeExchange(x), r.Type, r.Bytes, r.Millis)
		list, lines = append(list, r), append(lines, line)
	}
	if st.args.Has("har") {
		return st.saveHAR(ctx, chosen)
	}
	st.result.Value = list
	st.sayLatest(lines, "request")
	return nil
}

func (st *step) showExchange(ctx context.Context, x browser.Exchange) {
	var text []string
	addHeader := func(header http.Header) {
		for _, name := range slices.Sorted(maps.Keys(header)) {
			if !strings.HasPrefix(name, "Belay-") {
				text = append(text, name+": "+st.redactor.Header(name, strings.Join(header[name], ", ")))
			}
		}
	}
	st.result.Say(st.describeExchange(x), "request:")
	addHeader(x.RequestHeader)
	if x.RequestBody != "" {
		text = append(text, "", maskedBody(x.RequestHeader.Get("Content-Type"), x.RequestBody))
	}
	st.result.Say(snapshot.Blockquote(op.Clip(st.redactor.Text(strings.Join(text, "\n")), st.budget()/3)), "response:")
	text = nil
	addHeader(x.Header)
	// A page's markup holds hidden text and prefilled passwords, which read and snapshot leave out.
	if body, ok := x.Body(ctx); ok && utf8.Valid(body) && !strings.Contains(x.Header.Get("Content-Type"), "html") {
		text = append(text, "", maskedBody(x.Header.Get("Content-Type"), string(body)))
	}
	pages := snapshot.Paginate(st.redactor.Text(strings.Join(text, "\n")), st.budget()-len(st.result.Text)-noteRoom)
	st.result.Say(snapshot.Blockquote(pages[0]))
}

// maskedBody is a body as it is, or its fields with the sensitive ones masked if it has any such.
func maskedBody(contentType, body string) string {
	header := map[string][]string{"Content-Type": {contentType}}
	set := operation.Read(operation.Request{Header: header, Body: fields.Body{Data: []byte(body)}}).Fields
	var lines []string
	sensitive := false
	for _, field := range set.Masked() {
		lines = append(lines, op.Quote(field.Path)+" = "+op.Quote(field.Value))
		sensitive = sensitive || fields.Sensitive(field.Path)
	}
	if sensitive {
		return strings.Join(lines, "\n")
	}
	return body
}

func (st *step) logs(context.Context) error {
	levels := []string{"debug", "info", "warning", "error"}
	least := slices.Index(levels, st.args.String("level"))
	var lines []string
	list := []browser.LogEntry{}
	for _, entry := range st.context.Logs() {
		entry.Text, entry.Source = st.redactor.Text(entry.Text), st.redactor.Text(entry.Source)
		if slices.Index(levels, entry.Level) < least || !containsFold(entry.Text, st.args.String("find")) {
			continue
		}
		list = append(list, entry)
		line := fmt.Sprintf("%s tab %d %s %s", entry.Level, entry.Tab, op.Quote(entry.Text), st.shorten(entry.Source))
		lines = append(lines, strings.TrimSpace(line))
	}
	st.result.Value = list
	st.sayLatest(lines, "message")
	return nil
}

// sayLatest prints the last lines that fit the budget, oldest first.
func (st *step) sayLatest(lines []string, noun string) {
	first := len(lines)
	for room := st.budget() - noteRoom; first > 0 && len(lines[first-1]) < room; first-- {
		room -= len(lines[first-1]) + 1
	}
	if first > 0 {
		st.result.Say("cut: " + op.Count(first, "earlier "+noun) + ". Narrow it with --find TEXT")
	}
	if len(lines) == 0 {
		st.result.Say("no " + noun + "s")
	}
	st.result.Say(strings.Join(lines[first:], "\n"))
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
