package session

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"belay/internal/browser"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// onlyPolls reports whether each of a page's open requests repeats one that it has had answered twice already.
func (s *Session) onlyPolls(tab *browser.Tab, busy bool) bool {
	requests := tab.Requests()
	return !busy && !slices.ContainsFunc(requests, func(x browser.Exchange) bool {
		answered := 0
		for _, earlier := range requests {
			if earlier.Done && sameCall(earlier, x) {
				answered++
			}
		}
		return !x.Done && mayBringContent(x) && answered < 2
	})
}

// requestsOf describes one request of a page's that is still open, and one that has failed. Each may be "".
func (s *Session) requestsOf(tab *browser.Tab) (open, failed string) {
	requests := tab.Requests()
	for i, x := range requests {
		line := ledger.RequestLine(x.Method, s.redactor.Text(x.URL))
		switch {
		case !mayBringContent(x), isBystander(x, tab.URL()):
		case !x.Done:
			open = "its request " + line + " has not ended"
		case i == 0 && x.Type == "Document" && x.Failure == "": // the caller judges the page's own status
		case isMissingFile(x) && slices.ContainsFunc(requests[i+1:], asksAfter(x, s.keyValues())):
		case isDisabledChannel(x) && slices.ContainsFunc(requests, asksAbout(s.keyValues())):
		case failureOf(x) != "" && !slices.ContainsFunc(requests[i+1:], retries(x)):
			failed = "its request " + line + " " + failureOf(x)
		}
	}
	return open, failed
}

func (s *Session) keyValues() []string {
	if task := s.config.Task; task != nil {
		return task.KeyValues()
	}
	return s.config.KeyValues
}

// isMissingFile reports whether the site has no such script or translation. Many look for one that is optional.
func isMissingFile(x browser.Exchange) bool {
	missing := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone}
	address, err := url.Parse(x.URL)
	if err != nil || x.Method != http.MethodGet || !slices.Contains(missing, x.Status) {
		return false
	}
	return x.Type == "Script" || address.RawQuery == "" && path.Ext(address.Path) == ".json"
}

// isDisabledChannel reports whether the site says that it offers no such long poll.
func isDisabledChannel(x browser.Exchange) bool {
	return x.Status == http.StatusNotImplemented && isChannel(x.URL)
}

// asksAfter matches a call that shows the page to have gone on without a missing file.
func asksAfter(missing browser.Exchange, keyValues []string) func(browser.Exchange) bool {
	return func(x browser.Exchange) bool {
		return !x.Start.Before(missing.Start.Add(missing.Took)) && asksAbout(keyValues)(x)
	}
}

// asksAbout matches a call that asked the site about the key, and was answered.
func asksAbout(keyValues []string) func(browser.Exchange) bool {
	const minLength = 3 // a shorter value is in any request by chance
	return func(x browser.Exchange) bool {
		if !isCall(x) || !x.Done || failureOf(x) != "" {
			return false
		}
		asked := x.URL + "\n" + x.RequestBody
		return slices.ContainsFunc(keyValues, func(value string) bool {
			return len(value) >= minLength &&
				(strings.Contains(asked, value) || strings.Contains(asked, url.QueryEscape(value)))
		})
	}
}

// errorInside describes a call of a page's that was answered 2xx with an error, and not made again, or is "".
func (s *Session) errorInside(ctx context.Context, tab *browser.Tab) string {
	requests := tab.Requests()
	for i, x := range requests {
		if !isCall(x) || !x.Done || x.Status/100 != 2 || isBystander(x, tab.URL()) {
			continue
		}
		call := callOf(x)
		if !call.ReportsErrors() || slices.ContainsFunc(requests[i+1:], retries(x)) {
			continue
		}
		body, _ := x.Body(ctx) // Chrome does not keep a long one, which is then no mere error
		words, _ := operation.Failure(call.Outcomes(operation.Reply{Status: x.Status, Header: x.Header, Body: body}))
		if words != "" {
			line := ledger.RequestLine(x.Method, s.redactor.Text(x.URL))
			return "its request " + line + " was answered with the error " +
				op.Quote(op.Clip(s.redactor.Text(words), 200))
		}
	}
	return ""
}

// callOf decodes a request that has been sent. A GET's query is read as a form, since GraphQL travels that way too.
func callOf(x browser.Exchange) operation.Call {
	request := policy.Request{URL: x.URL, Header: x.RequestHeader, Body: []byte(x.RequestBody)}
	if x.Method == http.MethodGet {
		address, query, _ := strings.Cut(x.URL, "?")
		request = policy.Request{URL: address, Body: []byte(query)}
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	}
	return request.Read()
}

// isCall reports whether a script made the request.
func isCall(x browser.Exchange) bool { return x.Type == "XHR" || x.Type == "Fetch" }

// retries matches a request that repeats x, and has succeeded.
func retries(x browser.Exchange) func(browser.Exchange) bool {
	return func(later browser.Exchange) bool { return sameCall(later, x) && later.Done && failureOf(later) == "" }
}

func sameCall(a, b browser.Exchange) bool {
	bare := func(address string) string { return strings.Map(dropDigit, address) } // a poll may carry the time
	return a.Method == b.Method && bare(a.URL) == bare(b.URL) && bare(a.RequestBody) == bare(b.RequestBody)
}

// mayBringContent leaves out pictures, styles and channels that are meant to stay open.
func mayBringContent(x browser.Exchange) bool {
	if x.Type != "Document" && x.Type != "Script" && !isCall(x) {
		return false
	}
	return !strings.HasPrefix(x.Header.Get("Content-Type"), "text/event-stream") && (x.Done || !isChannel(x.URL))
}

// isChannel reports whether an address is named as long polls are. By its timing alone, one is a slow list.
func isChannel(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	names := strings.Fields("poll longpoll longpolling polling bus comet cometd signalr socket sockjs sse subscribe " +
		"heartbeat notifications events stream")
	return slices.ContainsFunc(fields.Words(parsed.Path),
		func(word string) bool { return slices.Contains(names, word) })
}

// isBystander reports whether a request to another site is one that a list does not come from:
// a script, a frame or a report, such as a task blocks by leaving that site out.
func isBystander(x browser.Exchange, page string) bool {
	to, _ := policy.ParseOrigin(x.URL)
	from, _ := policy.ParseOrigin(page)
	if to.Site() == from.Site() {
		return false
	}
	if isCall(x) {
		return policy.LooksLikeAnalytics(x.Method, x.URL)
	}
	return x.Done
}

// failureOf says how a request that has ended failed, or is "".
func failureOf(x browser.Exchange) string {
	// This is how an API says that there is no such record.
	noRecord := x.Status == http.StatusNotFound && strings.Contains(x.Header.Get("Content-Type"), "json")
	switch {
	case x.Status >= http.StatusBadRequest && !noRecord:
		return "was answered " + strconv.Itoa(x.Status)
	case x.Failure != "" && x.Status != http.StatusNoContent:
		return "failed with " + op.Clip(x.Failure, 80)
	}
	return ""
}
