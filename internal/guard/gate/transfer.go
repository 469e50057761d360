package gate

import (
	"context"
	"net/netip"
	"strings"

	"belay/internal/guard/leak"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/trace"
)

// Transfer is text that the agent is about to give a site.
type Transfer struct {
	Verb    string
	Text    string // empty if it is the URL itself that is opened
	URL     string // of the page that gets it
	Control Control
}

func (g *Gate) readings() *leak.Readings {
	r, _ := g.gates.readings.LoadOrStore(g.owner.Tenant, new(leak.Readings))
	return r.(*leak.Readings)
}

// ReadSignedIn notes text that the agent may have learned from a page on which it was signed in.
func (g *Gate) ReadSignedIn(pageURL, text string) {
	origin, _ := policy.ParseOrigin(strings.TrimPrefix(pageURL, "blob:"))
	g.readings().ReadPrivate(g.Scope().Party(pageURL), origin, text)
}

// PageShowed notes text that is no news to a page's site. It must be the page's
// own, never a result's, which can echo whatever the agent asked for.
func (g *Gate) PageShowed(pageURL, text string, signedIn bool) {
	g.readings().PageShowed(g.Scope().Party(pageURL), text, signedIn)
}

// chosenText is the part of a transfer that the agent is free to choose.
func (t Transfer) chosenText() string {
	if t.Text != "" {
		return t.Text
	}
	origin, _ := policy.ParseOrigin(t.URL)
	_, rest, _ := strings.Cut(t.URL, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	user := rest[:max(0, strings.LastIndexByte(rest[:end], '@'))]
	if _, err := netip.ParseAddr(origin.Host); err != nil {
		user += " " + strings.TrimSuffix(origin.Host, origin.Site())
	}
	return user + " " + rest[end:]
}

// judgeTransfer gives the strictest ruling on the origins that t's text comes from, or none.
func (g *Gate) judgeTransfer(t Transfer) (ruling policy.Ruling) {
	scope, known := g.Scope(), g.readings()
	to, _ := policy.ParseOrigin(t.URL)
	sources := known.Find(scope.Party(t.URL), t.chosenText())
	// An address that a page gave whole, as a link in a message, holds nothing of the agent's choosing.
	if len(sources) == 0 || t.Text == "" && known.Showed(t.URL) {
		return ruling
	}
	for _, from := range sources {
		ruling = scope.Transfer(from, to)
		if ruling.Verdict != policy.Allow {
			break
		}
	}
	decision := &trace.Decision{
		Subject: g.subject(t.Verb, to.String()),
		Verdict: string(ruling.Verdict),
		Code:    string(ruling.Reason),
		Reason:  ruling.Message,
	}
	if ruling.Reported != "" {
		decision.Verdict = reportedAs(ruling.Reported)
	}
	g.tell(event{decision: decision})
	return ruling
}

// Carry runs perform, unless it would give one site what was read while signed
// in to another. That is held as Hold does.
func (g *Gate) Carry(ctx context.Context, t Transfer, perform Performer) op.Result {
	note := func() { g.readings().Gave(g.Scope().Party(t.URL), t.chosenText()) }
	give := Performer{
		Now: func(ctx context.Context) op.Result {
			note()
			return perform.Now(ctx)
		},
		Later: func(ctx context.Context, granted Grant) op.Result {
			note()
			return perform.later(ctx, granted)
		},
		Granted: perform.Granted,
	}
	ruling := g.judgeTransfer(t)
	switch ruling.Verdict {
	case "", policy.Allow:
		return give.Now(ctx)
	case policy.Approve:
		return g.Hold(ctx, t.effect(ruling.Message), give)
	default:
		return op.Failure(ruling.Err())
	}
}

// CheckVisit refuses an address that Carry would hold, where there is no step for a person to approve.
func (g *Gate) CheckVisit(url string) error {
	ruling := g.judgeTransfer(Transfer{Verb: "open", URL: url})
	if ruling.Verdict != "" && ruling.Verdict != policy.Allow {
		return op.Denied(string(policy.ReasonTransfer), "an address of the task's was not loaded: %s", ruling.Message).
			WithHint("The operator can trust a task that names both origins")
	}
	return nil
}

func (t Transfer) effect(reason string) Effect {
	to, _ := policy.ParseOrigin(t.URL)
	e := Effect{Kind: "transfer", Reason: reason, PageURL: t.URL}
	switch {
	case t.Text == "":
		e.Summary, e.Fields = "opening an address on "+to.String(), []op.Field{{Name: "url", Value: t.URL}}
	case t.Control.Role == "":
		e.Summary, e.Fields = t.Verb+" on "+to.String(), []op.Field{{Name: "text", Value: t.Text}}
	default:
		e.Summary = t.Verb + " " + t.Control.Role + " " + op.Quote(t.Control.Name) + " on " + to.String()
		e.Fields = []op.Field{{Name: "text", Value: t.Text}}
	}
	return e
}
