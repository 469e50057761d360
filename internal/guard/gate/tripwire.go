package gate

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
)

// checkSecrets trips the wire if a request carries a secret to another origin than its own.
func (g *Gate) checkSecrets(r *Request) *op.Error {
	if g.config.SecretOrigin == nil || faults.Off("tripwire") {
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
	for _, name := range g.config.Redactor.FindAll(text.String()) {
		home := g.config.SecretOrigin(name)
		own, _ := policy.ParseOrigin(home)
		if to, _ := policy.ParseOrigin(r.URL); home != "" && (own != to || own.Host == "") {
			return g.trip(g.redact(fmt.Sprintf("the secret %s belongs to %s, and a request would have taken it to %s",
				op.Quote(name), home, to)))
		}
	}
	return nil
}

func (g *Gate) trip(reason string) *op.Error {
	if err := g.gates.Freezes.Trip(context.Background(), g.owner.Tenant, g.owner.Session, reason); err != nil {
		slog.Error("a freeze will not survive a restart", "session", g.owner.Session, "error", err)
	}
	if g.config.Tripped != nil && g.tripped.CompareAndSwap(false, true) {
		go g.config.Tripped(reason) // it may close this gate, or wait for the step
	}
	return op.Denied("secret_misdirected", "%s", reason).
		WithHint("Nothing was sent, and the session is frozen. Tell the operator")
}
