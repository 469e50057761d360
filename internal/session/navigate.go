package session

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

// Address completes what a caller typed for a URL: a bare host gets https, or http on loopback.
func Address(typed string) string {
	typed = strings.TrimSpace(typed)
	scheme, rest, hasColon := strings.Cut(typed, ":")
	isPort := rest != "" && rest[0] >= '0' && rest[0] <= '9'
	if typed == "" || strings.HasPrefix(typed, "/") || hasColon && !isPort && !strings.ContainsAny(scheme, "/[") {
		return typed
	}
	if origin, err := policy.ParseOrigin("http://" + typed); err == nil && origin.Class() == policy.Loopback {
		return "http://" + typed
	}
	return "https://" + typed
}

// Narrowing is the limits that an open call puts on its session.
type Narrowing struct {
	Allow, Assets policy.Patterns
	ReadOnly      bool
}

// NarrowingOf reads --allow, --assets and --read-only.
func NarrowingOf(args op.Args) (n Narrowing, err error) {
	n.ReadOnly = args.Bool("read_only")
	n.Allow, err = policy.ParsePatterns(args.Strings("allow")...)
	if err == nil {
		n.Assets, err = policy.ParsePatterns(args.Strings("assets")...)
	}
	return n, err
}

// Permits says why a scope so narrowed could not open url, or is nil.
func (n Narrowing) Permits(scope policy.Scope, url string) error {
	_, decision := scope.Narrow(n.Allow, n.Assets, n.ReadOnly).Open(url)
	return decision.Err()
}

func (st *step) open(ctx context.Context) error {
	url := Address(st.args.String("url"))
	if strings.HasPrefix(url, "/") && st.tab != nil {
		url = policy.OriginOf(st.tab.URL()) + url
	}
	narrowing, err := NarrowingOf(st.args)
	if err == nil {
		err = narrowing.Permits(st.Scope(), url)
	}
	if err == nil {
		err = st.checkWindow()
	}
	if err != nil {
		return err
	}
	newTab, err := st.useAccountsAsked(ctx)
	if err != nil {
		return err
	}
	st.gate.Narrow(narrowing.Allow, narrowing.Assets, narrowing.ReadOnly)
	// The limits are on disk before the page that they limit is asked for.
	if err := st.save(ctx); err != nil {
		return err
	}
	defer st.noteUnusedLocation(url)
	err = st.openIn(ctx, url, newTab || st.args.Bool("new_tab"))
	if st.watch != nil && ctx.Err() == nil && !errors.Is(err, errHeld) {
		if lapse := st.checkAccounts(ctx, url); lapse != nil {
			st.result.Text = withoutOK(st.result.Text)
			if st.gated.Report().Error != nil { // such as a refused redirect to sign in, which decides the status
				st.result.Say(lapse.Error())
			}
			return lapse
		}
	}
	return err
}

func (st *step) openIn(ctx context.Context, url string, newTab bool) error {
	if err := st.gate.CheckOpen(url); err != nil {
		return err
	}
	return st.guardOpen(ctx, url, func(ctx context.Context) error { return st.load(ctx, url, newTab) })
}

func (st *step) load(ctx context.Context, url string, newTab bool) error {
	if newTab || st.tab == nil || st.tab.Closed() {
		tab, err := st.context.NewTab(ctx)
		if err != nil {
			return err
		}
		st.activate(tab)
	}
	if err := st.recoverTab(ctx); err != nil {
		return err
	}
	if err := st.emulate(ctx); err != nil {
		return err
	}
	return st.act(ctx,
		action{url: url, leaves: true, do: func(ctx context.Context) error { return st.tab.Navigate(ctx, url) }})
}

// recoverTab puts a fresh tab in the place of one that cannot leave its page.
func (st *step) recoverTab(ctx context.Context) error {
	if !st.tab.NeedsReplacing() {
		return nil
	}
	fresh, err := st.tab.Replace(ctx)
	if err == nil {
		st.shown[fresh] = st.shown[st.tab]
		delete(st.shown, st.tab)
		st.activate(fresh)
	}
	return err
}

func (st *step) reload(ctx context.Context) error {
	if err := st.needTab(); err != nil {
		return err
	}
	if st.tab.NeedsReplacing() {
		return st.openIn(ctx, st.tab.URL(), false)
	}
	return st.act(ctx, action{leaves: true, do: func(ctx context.Context) error { return st.tab.Reload(ctx) }})
}

func (st *step) travel(ctx context.Context) error {
	steps := map[string]int{"back": -1, "forward": 1}[st.call.Op]
	return st.act(ctx, action{leaves: true, do: func(ctx context.Context) error { return st.tab.Go(ctx, steps) }})
}

// checkLanding fails if the action led to an error in place of a page.
// If the action was itself a load, so does one that led nowhere.
func (st *step) checkLanding(isLoad bool) error {
	document := st.tab.Document()
	if document.ID <= st.watch.Since {
		return nil
	}
	return st.judgeDocument(document, isLoad)
}

func (s *Session) judgeDocument(document browser.Exchange, isLoad bool) error {
	where := snapshot.Address(document.URL)
	switch fault := s.faultOf(document); {
	case fault != nil:
		return explainFault(fault, where)
	case document.Status >= http.StatusBadRequest:
		err := op.Failed(op.CodeHTTPStatus, "%s answered %d %s", where, document.Status,
			http.StatusText(document.Status))
		cause, hint := s.httpAuth.Explain(policy.OriginOf(document.URL), document.Header)
		if document.Status == http.StatusUnauthorized && cause != "" {
			err.Message, err.Hint = err.Message+": "+cause, hint
		}
		return err
	case strings.HasPrefix(document.Failure, "net::ERR_ABORTED"):
		if isLoad && document.Status != 0 {
			return op.Failed("not_a_page", "%s answered with a file or with nothing, and the tab is where it was",
				where).
				WithHint("A file is put in quarantine, for belay download --id")
		}
		return nil
	case document.Failure != "" && (document.Status == 0 || document.Status/100 == 3):
		return op.Failed("network_error", "%s could not be loaded: %s", where, document.Failure).
			WithHint("Check the address, or open the page anew")
	}
	return nil
}

// faultOf is the proxy's account of a request that it could not complete, or nil.
func (s *Session) faultOf(x browser.Exchange) *egress.Fault {
	if x.Mocked {
		return nil
	}
	if x.Status == 0 && x.Failure != "" && !strings.HasPrefix(x.Failure, "net::ERR_ABORTED") {
		return s.gate.Proxy().FaultBehind(x.URL, x.Failure)
	}
	return s.gate.Proxy().FaultOf(x.URL, x.Header)
}

// showsErrorPage reports whether the tab shows Chrome's or the proxy's words, which must not pass for the site's.
func (st *step) showsErrorPage() bool {
	document := st.tab.Document()
	if st.tab.ShowsError() {
		return true
	}
	return document.Status != 0 && st.gate.Proxy().FaultOf(document.URL, document.Header) != nil
}

func explainFault(fault *egress.Fault, where string) error {
	if fault.Kind == egress.FaultBlocked {
		if denial := op.AsError(fault); denial.Status == op.StatusDenied {
			return denial
		}
		if fault.Cause == nil {
			return op.Denied(op.CodeBlocked, "%s was blocked", where)
		}
		return op.Denied(op.CodeBlocked, "%s was blocked: %v", where, fault.Cause)
	}
	why := fault.Explain()
	return op.Failed(why.Code, "%s could not be loaded: %s", where, why.Message).WithHint("%s", why.Hint)
}
