package session

import (
	"context"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/platform/contain"
)

func (s *Session) gateConfig(trustsProxy bool) gate.Config {
	config := gate.Config{
		Session: s.Name(), Tenant: s.Tenant(), Scope: s.config.Scope, Redactor: s.redactor,
		TerminateTLS: trustsProxy, ReadPage: s.readPage, Misdirected: s.secrets.Misdirected, Lease: s.config.Lease,
		ClientCertificate: s.clientCertificate,
		Tripped:           func(reason string) { s.tripped(s.Tenant(), s.Name(), reason) },
	}
	if task := s.config.Task; task != nil {
		config.Run, config.Task, config.Key, config.Inputs = task.Run, task.Name, task.Key, task.Scalars
		config.BeforeOnce = func(ctx context.Context) error {
			defer s.checking.start()()
			return task.Hooks.BeforeOnce(ctx, s)
		}
		config.ShowsAbsent = func(ctx context.Context, write string) (bool, error) {
			return task.Hooks.ShowsAbsent(ctx, s, write)
		}
		if task.Done != nil && task.Done.Refused != "" {
			config.BeforeGuarded = s.watchForRefusal
		}
	}
	return config
}

// intercept hands a paused request to the gate.
func (s *Session) intercept(r *browser.Request) {
	defer contain.Panic("reading a request", func() { _ = r.Abort() })
	if r.Type == "Document" {
		s.permit(r.URL)
	}
	if s.config.ForPerson { // its proxy still judges where it goes
		_ = r.Continue(nil, nil) // it can only fail for a request that has gone
		return
	}
	s.secrets.RecordHeaders(r.Header)
	if r.Header.Get("Authorization") != "" {
		s.markSignedIn(r.URL)
		if r.Type != "Document" { // an application that keeps its token in storage
			s.markSignedIn(r.PageURL)
		}
	}
	if s.answerByMock(r) {
		return
	}
	s.gate.Intercept(gate.Request{
		Method: r.Method, URL: r.URL, Header: r.Header, Body: r.Body, BodyIncomplete: r.BodyIncomplete,
		Kind: kindOf(r), Tab: r.Tab, Aside: r.Private, PageURL: r.PageURL, RedirectedFrom: r.RedirectedFrom,
		Gone: r.Gone, Background: r.Background, Continue: s.continuing(r), Abort: r.Abort, ReplyBody: r.ReplyBody,
	})
}

func kindOf(r *browser.Request) gate.Kind {
	switch r.Type {
	case "Document":
		if r.MainFrame {
			return gate.Page
		}
		return gate.Frame
	case "XHR", "Fetch":
		return gate.Fetch
	case "Ping", "CSPViolationReport":
		return gate.Beacon
	default:
		return gate.Subresource
	}
}

// readPage reads a tab's key fields for the gate, in the frame that was acted in.
func (s *Session) readPage(ctx context.Context, id int) (url string, fields []op.Field, ok bool) {
	tab := s.tabByID(id)
	if tab == nil || tab.Fetching() {
		return "", nil, false
	}
	subject := s.subject.Load()
	if subject != nil && !subject.In(tab) {
		subject = nil
	}
	fields, err := tab.KeyFields(ctx, subject)
	return pageURL(tab, subject), fields, err == nil
}

// pageURL is the address of the document that element is in, or of the tab.
func pageURL(tab *browser.Tab, element *browser.Element) string {
	if element == nil {
		return tab.URL()
	}
	return element.PageURL()
}

// dialogWriteWait is how long a step waits for its write behind a dialog, which may be what holds that write up.
const dialogWriteWait = 3 * time.Second

// lastReport waits for a write that came only after the page had settled, as a worker's may.
func (st *step) lastReport(ctx context.Context, err error) gate.Report {
	if st.tab != nil && st.tab.Dialog() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dialogWriteWait)
		defer cancel()
	}
	report := st.gated.Report()
	for err == nil && report.Busy() && ctx.Err() == nil {
		select {
		case <-st.gated.Changed():
		case <-ctx.Done():
		}
		report = st.gated.Report()
	}
	if report.Error != nil {
		st.result.Text = withoutOK(st.result.Text)
	}
	return report
}

// withoutOK drops the first line of a result that has turned out not to be ok.
func withoutOK(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	if first == "ok" || strings.HasPrefix(first, "ok ") {
		return rest
	}
	return text
}
