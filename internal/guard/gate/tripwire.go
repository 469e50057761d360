package gate

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// checkSecrets trips the wire if a request carries a secret to an origin that it is not stored for.
func (g *Gate) checkSecrets(r *Request) *op.Error {
	if g.config.Misdirected == nil || faults.Off("tripwire") {
		return nil
	}
	var text strings.Builder
	text.WriteString(r.URL)
	for name, values := range r.Header {
		if !strings.EqualFold(name, "Cookie") { // the browser picks those, and ignores ports
			text.WriteString("\n" + strings.Join(values, "\n"))
		}
	}
	text.WriteByte('\n')
	text.Write(r.Body)
	return g.checkText(r, text.String())
}

// checkDecoded looks again in what only decoding shows: a compressed body, or encodings nested deep.
func (g *Gate) checkDecoded(w *write) *op.Error {
	isEncoded := func(f fields.Field) bool { return f.Encoded }
	if g.config.Misdirected == nil || faults.Off("tripwire") ||
		utf8.Valid(w.Body) && !slices.ContainsFunc(w.Fields.Fields, isEncoded) {
		return nil
	}
	var text strings.Builder
	for _, f := range w.Fields.Leaves() {
		text.WriteString(f.Path + "\n" + f.Value + "\n")
	}
	return g.checkText(w.Request, text.String())
}

func (g *Gate) checkText(r *Request, text string) *op.Error {
	to := policy.OriginOf(r.URL)
	name, homes := g.config.Misdirected(text, to)
	if name == "" {
		return nil
	}
	return g.trip(g.redact(fmt.Sprintf("the secret %s belongs to %s, and a request would have taken it to %s",
		op.Quote(name), strings.Join(homes, ", "), to)))
}

func (g *Gate) trip(reason string) *op.Error {
	if err := g.gates.Freezes.Trip(context.Background(), g.owner.Tenant, g.owner.Session, reason); err != nil {
		slog.Error("a freeze will not survive a restart", "session", g.owner.Session, "error", err)
	}
	if g.config.Tripped != nil && g.tripped.CompareAndSwap(false, true) {
		go g.config.Tripped(reason) // it may close this gate, or wait for the step
	}
	return op.Denied(op.CodeSecretMisdirected, "%s", reason).
		WithHint("Nothing was sent, and the session is frozen. Tell the operator")
}
