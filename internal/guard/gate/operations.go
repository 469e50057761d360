package gate

import (
	"context"
	"log/slog"
	"slices"

	"belay/internal/guard/ledger"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// onlyReads reports whether each operation reads, though the request as a whole may be treated as a write.
func (j ruling) onlyReads() bool {
	return !slices.ContainsFunc(j.Operations, func(o policy.Judged) bool { return o.Verdict != policy.Read })
}

// mayRepeat reports whether the write could do what an earlier one did.
func (j ruling) mayRepeat(earlier store.Write) bool {
	return earlier.Target == j.target && ledger.Overlap(earlier.Operations, j.operations)
}

// labels names, for a person, the operations that are not reads, or all of them if none is.
func (j ruling) labels() []string {
	var labels []string
	for _, o := range j.Operations {
		counts := o.Verdict != policy.Read || j.onlyReads()
		if counts && o.Label() != "" && !slices.Contains(labels, o.Label()) {
			labels = append(labels, o.Label())
		}
	}
	return labels
}

// readNames are what approving as a read would record. There are none if that would not make the write a read.
func (j ruling) readNames() []string {
	var names []string
	for _, o := range j.Operations {
		switch {
		case o.Verdict == policy.Read, slices.Contains(names, o.ReadName):
		case o.ReadName == "":
			return nil
		default:
			names = append(names, o.ReadName)
		}
	}
	return names
}

// knownReads lists what the operator has said only reads on an origin. If that cannot be learned, nothing is.
func (g *Gate) knownReads(origin policy.Origin) []string {
	names, err := g.gates.Store.ReadsOn(context.WithoutCancel(g.ctx), g.owner.Tenant, origin.String())
	if err != nil {
		slog.Warn("the known reads could not be looked up", "origin", origin, "error", err)
	}
	return names
}

func (g *Gate) redactAll(texts []string) []string {
	var redacted []string
	for _, text := range texts {
		redacted = append(redacted, g.redact(text))
	}
	return redacted
}
