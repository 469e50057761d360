package session

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"belay/internal/browser"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// Patience says how long a page has to finish, before what it does not show is believed.
type Patience struct {
	Quiet time.Duration // how long it must have been unchanged, with no request open
	Limit time.Duration // how long its requests may take
}

var (
	// Brief is for a question on which no write depends yet.
	Brief = Patience{Limit: 5 * time.Second}
	// Thorough is for one whose answer may let a write go again. It outlasts a list that a timer begins to load.
	Thorough = Patience{Quiet: 2 * time.Second, Limit: 30 * time.Second}
)

// drawTime is how long a page has to draw what a request has brought.
const drawTime = 200 * time.Millisecond

// awaitFinished reads a tab's text until enough is content with it, or the page has finished: its own
// requests have ended, none failed, and it has stopped changing. unfinished says which of those is not so.
func (s *Session) awaitFinished(
	ctx context.Context, tab *browser.Tab, patience Patience, enough func(text string) bool,
) (text, unfinished string, err error) {
	began := time.Now()
	limit := share(ctx, patience.Limit)
	quiet, calmSince, last := patience.Quiet, began, ""
	for {
		open, failed := s.requestsOf(tab)
		text, err = tab.Text(ctx)
		if err != nil || enough(text) {
			return text, "", err
		}
		busy, err := tab.LooksBusy(ctx)
		if err != nil {
			return text, "", err
		}
		if busy {
			limit = max(limit, min(Thorough.Limit, time.Since(began)+share(ctx, Thorough.Limit)))
			open = "it still shows that it is loading"
		}
		if open != "" {
			quiet = max(quiet, drawTime)
		}
		// A clock or a counter does not say what is listed.
		words := strings.Map(dropDigit, text)
		if words != last || open != "" && !s.onlyPolls(tab, busy) {
			calmSince, last = time.Now(), words
		}
		switch {
		case open == "" && time.Since(calmSince) >= quiet:
			if failed == "" {
				failed = s.errorInside(ctx, tab)
			}
			return text, failed, nil
		case time.Since(began) < limit:
		case open != "":
			return text, open, nil
		default:
			return text, "it has not stopped changing", nil
		}
		if err := tab.NextChange(ctx); err != nil {
			return text, "", err
		}
	}
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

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
		retried := func(later browser.Exchange) bool {
			return sameCall(later, x) && later.Done &&
				failureOf(later) == ""
		}
		switch {
		case !mayBringContent(x), isBystander(x, tab.URL()):
		case !x.Done:
			open = "its request " + line + " has not ended"
		case i == 0 && x.Type == "Document" && x.Failure == "": // the caller judges the page's own status
		case isMissingFile(x) && slices.ContainsFunc(requests[i+1:], asksAfter(x, s.keyValues())):
		case isDisabledChannel(x) && slices.ContainsFunc(requests, asksAbout(s.keyValues())):
		case failureOf(x) != "" && !slices.ContainsFunc(requests[i+1:], retried):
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
		isCall := x.Type == "XHR" || x.Type == "Fetch"
		if !isCall || !x.Done || failureOf(x) != "" {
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
		isCall := (x.Type == "XHR" || x.Type == "Fetch") && x.Done && x.Status/100 == 2
		if !isCall || isBystander(x, tab.URL()) {
			continue
		}
		repeats := func(later browser.Exchange) bool {
			return sameCall(later, x) && later.Done && failureOf(later) == ""
		}
		call := callOf(x)
		if !call.ReportsErrors() || slices.ContainsFunc(requests[i+1:], repeats) {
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

func sameCall(a, b browser.Exchange) bool {
	bare := func(address string) string { return strings.Map(dropDigit, address) } // a poll may carry the time
	return a.Method == b.Method && bare(a.URL) == bare(b.URL) && bare(a.RequestBody) == bare(b.RequestBody)
}

// mayBringContent leaves out pictures, styles and channels that are meant to stay open.
func mayBringContent(x browser.Exchange) bool {
	if !slices.Contains([]string{"Document", "Script", "XHR", "Fetch"}, x.Type) {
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
	isCall := x.Type == "XHR" || x.Type == "Fetch"
	return x.Done && !isCall || isCall && policy.LooksLikeAnalytics(x.Method, x.URL)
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

// finishPage has a session that is asked about a write wait for each page to finish.
func (st *step) finishPage(ctx context.Context) error {
	if st.config.Patience == (Patience{}) || st.isBlocked() {
		return nil
	}
	_, unfinished, err := st.awaitFinished(ctx, st.tab, st.config.Patience, func(string) bool { return false })
	st.unfinished.Store(&unfinished)
	return err
}

// Unfinished says why the last page of a session with Config.Patience had not finished, or is "".
func (s *Session) Unfinished() string {
	if why := s.unfinished.Load(); why != nil {
		return *why
	}
	return ""
}
