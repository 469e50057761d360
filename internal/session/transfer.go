package session

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
)

// signIns are the parties that a session has been signed in to. Signing out does not undo it.
type signIns struct {
	parties sync.Map // a URL of each
	// The session's turn guards these.
	judged string         // the page whose cookies were last looked at
	copied string         // the clipboard, as the gate was last told of it
	noted  *snapshot.View // the last view that the gate was told of
}

func (s *Session) markSignedIn(url string) {
	if party := s.Scope().Party(url); party != "" {
		s.signIns.parties.Store(party, url)
	}
}

func (s *Session) isSignedIn(url string) bool {
	_, found := s.signIns.parties.Load(s.Scope().Party(url))
	return found
}

// ownMarks are belay's refs and measures, which are no part of what a page says.
var ownMarks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@e\d+|  tab \d+  v\d+ .*`) })

// noteReading tells the gate what the step has shown the agent.
func (st *step) noteReading(ctx context.Context) {
	if st.tab == nil || st.tab.Closed() || faults.Off("transfer") {
		return
	}
	st.judgeSignIn(ctx)
	top, sources := st.tab.URL(), st.signedInSources()
	var page strings.Builder
	if view := st.shown[st.tab]; view != nil && view != st.signIns.noted && view.URL == top {
		st.signIns.noted = view
		for _, line := range view.Lines {
			page.WriteString(line.Name + " " + line.Held() + "\n")
		}
	}
	copied := ""
	if clip := st.context.Clipboard().Text; clip != st.signIns.copied {
		copied, st.signIns.copied = clip, clip
	}
	if len(sources) > 0 {
		text := ownMarks().ReplaceAllString(st.result.Text, "")
		if st.result.Value != nil {
			text += "\n" + strings.ReplaceAll(argumentText(st.result.Value), `\n`, "\n")
		}
		if st.result.File != nil || st.call.Op == "js" { // a picture or a program may take in any of it
			all, _ := st.tab.Text(ctx)
			text += "\n" + all
		}
		for _, url := range sources {
			st.gate.ReadSignedIn(url, page.String()+text+"\n"+copied)
		}
	}
	// A page does not know what another site's frame shows.
	if !slices.ContainsFunc(sources, func(url string) bool { return st.Scope().Party(url) != st.Scope().Party(top) }) {
		st.gate.PageShowed(top, page.String(), len(sources) > 0)
	}
}

// signedInSources are the signed-in pages that the step's result may quote.
func (st *step) signedInSources() (urls []string) {
	if st.call.Has(op.ShowsAllTabs) {
		st.signIns.parties.Range(func(_, url any) bool {
			urls = append(urls, url.(string))
			return true
		})
		return urls
	}
	urls = slices.DeleteFunc(st.tab.FrameURLs(), func(url string) bool { return !st.isSignedIn(url) })
	slices.Sort(urls)
	return slices.Compact(urls)
}

func (st *step) judgeSignIn(ctx context.Context) {
	url := st.tab.URL()
	if st.element != nil && (st.hidesText || st.args.Has("secret")) {
		st.markSignedIn(st.element.PageURL())
	}
	origin, err := policy.ParseOrigin(url)
	if err != nil || st.isSignedIn(url) ||
		url == st.signIns.judged && len(st.result.Writes) == 0 && st.call.Op != "open" && st.call.Op != "reload" {
		return
	}
	st.signIns.judged = url
	var controls []string
	if view := st.shown[st.tab]; view != nil {
		for _, line := range view.Lines {
			if line.Role == "link" || line.Role == "button" || line.Role == "menuitem" {
				controls = append(controls, line.Name)
			}
		}
	}
	jar, err := st.context.Cookies(ctx)
	var cookies []policy.Cookie
	for _, cookie := range jar {
		domain, _ := cookie["domain"].(string)
		if strings.HasSuffix("."+origin.Host, "."+strings.Trim(domain, ".[]")) {
			name, _ := cookie["name"].(string)
			cookies = append(cookies, policy.Cookie{Name: name, HTTPOnly: cookie["httpOnly"] == true})
		}
	}
	if err != nil || policy.SignedIn(controls, cookies) {
		st.markSignedIn(url)
	}
}

// typed is the text that the call gives the page, or "".
func (st *step) typed(a action) string {
	switch {
	case st.pastes(a):
		return st.context.Clipboard().Text
	case utf8.RuneCountInString(a.key) == 1:
		return a.key
	case st.call.Op == "select": // a list that is searched is typed into
		return strings.Join(st.args.Strings("option"), "\n")
	case a.typing || a.answers || st.typesKeys():
		return st.args.String("text")
	}
	return ""
}

// pastes reports whether the call gives the page the session's clipboard.
func (st *step) pastes(a action) bool {
	if st.call.Op == "click" && st.element != nil {
		return st.args.Bool("middle") && st.element.Role != "link" && st.element.Role != "button"
	}
	return st.chord(a).Editing() == browser.Paste
}

// guard runs perform unless the action's text, or a rule on its control, needs a person or is denied.
func (st *step) guard(ctx context.Context, a action, intent gate.Action, perform func(context.Context) error) error {
	decide := func(ctx context.Context) error { return st.decide(ctx, intent, perform) }
	if text := st.typed(a); strings.TrimSpace(text) != "" {
		return st.carry(ctx, gate.Transfer{Verb: st.call.Op, Text: text, URL: intent.PageURL, Control: intent.Control},
			decide)
	}
	return decide(ctx)
}

// carry runs perform unless the gate holds the transfer.
func (st *step) carry(ctx context.Context, transfer gate.Transfer, perform func(context.Context) error) error {
	return st.unlessHeld(ctx, perform, func(ctx context.Context, do gate.Performer) op.Result {
		return st.gate.Carry(ctx, transfer, do)
	})
}
