package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/state/trace"
)

const (
	// maxExchanges bounds the requests other than writes that one step lists.
	maxExchanges    = 30
	maxKeptBody     = 1 << 20
	evidenceTimeout = 10 * time.Second
)

// Place is where a session is, in words that mean the same to another browser.
type Place struct {
	URL   string `json:"url,omitempty"`
	Tab   int    `json:"tab,omitempty"`
	Frame string `json:"frame,omitempty"` // the address of the frame last acted in
	// Reloadable says that URL is whole, and that a GET of it gave the page.
	Reloadable bool `json:"reloadable,omitempty"`
}

// Progress is what a step tells its run.
type Progress struct {
	Place     Place
	Wrote     bool // a write has left or been answered
	Requested bool // the site may have set a cookie
	Acted     bool // it worked a page, other than to sign in
	ByCode    bool // a helper or a script took it
}

// keepRecord stores the step in the trace, and has its run keep a checkpoint.
func (st *step) keepRecord(ctx context.Context, report gate.Report) error {
	ctx = context.WithoutCancel(ctx) // the step that ran out of time matters most
	r := &st.record
	r.Millis = time.Since(r.Time).Milliseconds()
	r.Status, r.Error, r.Receipt = st.result.Status, st.result.Error, st.result.Receipt
	r.Seen, r.Decisions, r.Locator = op.Clip(st.result.Text, 600), report.Decisions, st.args.String("target")
	// A password is one even if its field never took it, or was never found.
	unplaced := st.element == nil && st.args.Has("target") && st.call.Has(op.Types)
	hidesText := st.hidesText || unplaced || st.element != nil && slices.Contains(st.element.States, "password")
	for _, name := range slices.Sorted(maps.Keys(st.args)) {
		if name == "text" && hidesText {
			r.Args = append(r.Args, op.Field{Name: name, Value: redact.Mask})
		} else if name == "account" {
			for _, account := range st.args.Strings(name) {
				r.Args = append(r.Args, op.Field{Name: name, Value: account})
			}
		} else if !slices.Contains([]string{"target", "why", "risk", "source", "quiet"}, name) {
			r.Args = append(r.Args, op.Field{Name: name, Value: argumentText(st.args[name])})
		}
	}
	if st.active != nil {
		r.Tab, r.URLAfter = st.active.ID, st.active.URL()
	}
	if st.element != nil {
		r.Element = st.element.Handle()
	}
	r.Risk = st.risk(report)
	st.recordApproval(ctx)
	exchanges := st.context.Exchanges(st.recorded)
	if len(exchanges) > 0 {
		st.recorded = exchanges[len(exchanges)-1].ID
	}
	st.rememberExample(ctx, exchanges)
	err := st.recordNetwork(ctx, exchanges)
	if rules := st.Scope().Policy; rules != nil && st.watch != nil && trace.Sampled(st.traceID(), rules.Trace.Sample) {
		err = errors.Join(err, st.recordPage(ctx, r))
	}
	err = errors.Join(err, st.trace.Record(ctx, st.traceID(), *r, st.redactor.Text))
	if task := st.config.Task; task != nil && st.Err() == nil {
		progress := Progress{Place: st.place(), Wrote: len(st.result.Writes) > 0, Requested: len(exchanges) > 0}
		progress.Acted, progress.ByCode = st.element != nil && st.call.Has(op.Acts) &&
			!st.call.SigningIn, st.call.Unread
		err = errors.Join(err, task.Hooks.AfterStep(ctx, st.Session, progress))
	}
	return err
}

func (s *Session) traceID() trace.ID { return trace.For(s.Tenant(), s.Name(), s.Run()) }

// risk is the higher of what the caller declared and what the step turned out to do.
func (st *step) risk(report gate.Report) string {
	declared := policy.Risk(st.args.String("risk"))
	approved := slices.ContainsFunc(st.result.Writes, func(w op.Write) bool { return w.Approval != "" })
	switch {
	case declared == policy.RiskIrreversible, st.result.Approval != nil, approved:
		return string(policy.RiskIrreversible)
	case declared == policy.RiskWrite, len(st.result.Writes) > 0, slices.ContainsFunc(report.Decisions, isRefusedWrite):
		return string(policy.RiskWrite)
	}
	return string(policy.RiskRead)
}

func isRefusedWrite(d trace.Decision) bool {
	method, _, _ := strings.Cut(d.Subject, " ")
	return d.Verdict == string(policy.Deny) && method == strings.ToUpper(method) && policy.IsWrite(method)
}

// recordApproval names the approval that the step waits for or has spent, and who gave it.
func (st *step) recordApproval(ctx context.Context) {
	r := &st.record
	if st.result.Approval != nil {
		r.Approval = st.result.Approval.ID
	}
	for _, write := range st.result.Writes {
		r.Approval = cmp.Or(r.Approval, write.Approval)
	}
	if r.Approval != "" && r.Approver == "" {
		if stored, err := st.store.Approval(ctx, r.Approval); err == nil {
			r.Approver = stored.By
		}
	}
}

// recordNetwork lists writes as the gate saw them, then pages, calls and failures as the browser did.
func (st *step) recordNetwork(ctx context.Context, exchanges []browser.Exchange) (err error) {
	r := &st.record
	for _, write := range st.result.Writes {
		sent := trace.ExchangeOf(write)
		r.Network = append(r.Network, slices.Repeat([]trace.Exchange{sent}, max(write.Count, 1))...)
	}
	if visit := st.visited.Swap(nil); visit != nil {
		r.Network = append(r.Network,
			trace.Exchange{Method: http.MethodGet, URL: visit.URL, Status: visit.Status, Outcome: "checked"})
	}
	rules, room := st.Scope().Policy, maxExchanges
	for _, x := range exchanges {
		status, failure := st.outcomeOf(x)
		if x.Type != "Document" && !isCall(x) && failure == "" && status < http.StatusBadRequest {
			continue
		}
		room--
		if room < 0 {
			r.MoreRequests++
			continue
		}
		if x.Mocked {
			failure = strings.TrimSpace("mocked " + failure)
		}
		url := st.redactor.Text(x.URL)
		if !slices.ContainsFunc(
			st.result.Writes, func(w op.Write) bool { return w.Method == x.Method && w.URL == url },
		) {
			r.Network = append(r.Network, trace.Exchange{Method: x.Method, URL: url, Status: status, Outcome: failure})
		}
		if rules != nil && rules.Trace.Bodies && status != 0 && !st.tabIsBlocked(x.Tab) {
			err = errors.Join(err, st.recordBody(ctx, x, url))
		}
	}
	return err
}

// tabIsBlocked reports whether a tab would leave a question unanswered just now.
func (s *Session) tabIsBlocked(id int) bool {
	tab := s.tabByID(id)
	return tab == nil || tab.Obstacle() != nil || tab.Fetching()
}

// recordBody leaves out markup, which may hold a prefilled password that no redactor knows.
func (st *step) recordBody(ctx context.Context, x browser.Exchange, url string) error {
	contentType := x.Header.Get("Content-Type")
	if strings.Contains(contentType, "html") || x.Size > maxKeptBody {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	body, ok := st.awaitEnd(ctx, x).Body(ctx)
	if !ok || len(body) == 0 || len(body) > maxKeptBody || !utf8.Valid(body) {
		return nil
	}
	kept, err := st.trace.KeepText(st.traceID(), trace.Body, maskedBody(contentType, string(body)), st.redactor.Text)
	kept.Of = url
	if err == nil {
		st.record.Artefacts = append(st.record.Artefacts, kept)
	}
	return err
}

// awaitEnd gives an exchange as it is once its body has come, or time has run out.
func (s *Session) awaitEnd(ctx context.Context, x browser.Exchange) browser.Exchange {
	for {
		changed := s.context.Changed()
		now := s.context.Exchanges(x.ID - 1)
		if len(now) == 0 || now[0].ID != x.ID {
			return x
		}
		if now[0].Done {
			return now[0]
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return x
		}
	}
}

// recordPage adds the active tab's snapshot and screenshot to a record, as far as the page can be read.
func (s *Session) recordPage(ctx context.Context, r *trace.Step) error {
	const budget = 32 * op.Budget
	if s.active == nil || s.tabIsBlocked(s.active.ID) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceTimeout)
	defer cancel()
	if view, unreadable := s.active.View(ctx, browser.ViewOptions{Budget: budget}); unreadable == nil {
		kept, err := s.trace.KeepText(s.traceID(), trace.Snapshot, snapshot.Render(view, budget), s.redactor.Text)
		if err != nil {
			return err
		}
		r.Artefacts = append(r.Artefacts, kept)
	}
	if image, unreadable := s.active.Screenshot(ctx, browser.Shot{}); unreadable == nil {
		kept, err := s.trace.KeepScreenshot(s.traceID(), image.PNG)
		if err != nil {
			return err
		}
		r.Artefacts = append(r.Artefacts, kept)
	}
	return nil
}

// RecordEnd adds a step that says how the run ended, with the page as it then is.
func (s *Session) RecordEnd(ctx context.Context, outcome op.Result) error {
	r := trace.Step{
		Time:    time.Now(),
		Session: s.Name(),
		Run:     s.Run(),
		Verb:    "end",
		Status:  outcome.Status,
		Error:   outcome.Error,
	}
	turn, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	var err error
	if s.takeTurn(turn) == nil {
		if s.active != nil {
			r.Tab, r.URLBefore, r.URLAfter = s.active.ID, s.active.URL(), s.active.URL()
		}
		err = s.recordPage(ctx, &r)
		s.endTurn()
	}
	return errors.Join(err, s.trace.Record(ctx, s.traceID(), r, s.redactor.Text))
}

func (st *step) place() Place {
	if st.active == nil || policy.OriginOf(st.active.URL()) == "" {
		return Place{}
	}
	url, document := st.active.URL(), st.active.Document()
	place := Place{URL: st.redactor.Text(url), Tab: st.active.ID}
	// While a form is held, the tab's document is that write, and its address is still the form's.
	place.Reloadable = place.URL == url &&
		(document.Method == http.MethodGet && document.Status < http.StatusBadRequest || document.URL != url)
	if subject := st.subject.Load(); subject != nil && subject.In(st.active) && subject == st.element &&
		subject.PageURL() != url {
		place.Frame = st.redactor.Text(subject.PageURL())
	}
	return place
}

// argumentText is an argument as the trace keeps it: text as it is, and anything else as JSON.
func argumentText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return string(compactJSON(value))
}
