package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"belay/internal/guard/approval"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/expr"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// Progress is how far the run's transaction has come. Outside a run it has not begun.
func (g *Gate) Progress(ctx context.Context) (op.Progress, error) {
	var rows []store.Write
	var err error
	if g.owner.Run != "" {
		rows, err = g.gates.Store.Writes(ctx, g.owner)
	}
	progress := ledger.ProgressOf(rows)
	for _, rule := range g.steps() {
		progress.Steps = append(progress.Steps, rule.Step)
	}
	return progress, err
}

// facts are what expressions see beside a request. If the ledger cannot be read, nothing is kept, and checks deny.
func (g *Gate) facts(a Action) policy.Facts {
	kept := sync.OnceValue(func() map[string]any {
		progress, _ := g.Progress(g.ctx)
		return progress.Kept
	})
	return policy.Facts{Kept: kept, Page: a.KeyFields, Names: g.names.lookUp}
}

// stepName is the step of the task's transaction that the write carries out, or "".
func (j ruling) stepName() string {
	if len(j.Steps) == 0 {
		return ""
	}
	return j.Steps[0].Rule.Step
}

// checksByName reports whether the write's step has held an id's name to an input, so that the id is no difference.
func (j ruling) checksByName(input string) bool {
	return len(j.Steps) > 0 && slices.ContainsFunc(j.Steps[0].Rule.Check,
		func(check expr.Expr) bool { return check.UsesNames() && check.Reads("input", input) })
}

func (g *Gate) steps() []policy.Rule {
	if task := g.Scope().Task; task != nil {
		return policy.Steps(task.Rules)
	}
	return nil
}

// checkOrder refuses a step until the one before it has succeeded.
func (w *write) checkOrder(ctx context.Context) error {
	name, steps := w.stepName(), w.gate.steps()
	i := slices.IndexFunc(steps, func(r policy.Rule) bool { return r.Step == name })
	j := slices.IndexFunc(w.Steps, func(u policy.StepUse) bool { return u.Rule.Step != name })
	if j >= 0 {
		return op.Denied("step_order", "%s was not sent: it holds both the steps %s and %s", w.line(), name,
			w.Steps[j].Rule.Step).WithHint("Each step must be a request of its own")
	}
	if i <= 0 {
		return nil
	}
	progress, err := w.gate.Progress(ctx)
	if err != nil {
		return ledgerUnavailable(w.line(), err)
	}
	if before := steps[i-1].Step; !progress.Has(before) {
		return op.Denied("step_order", "%s was not sent: it is the step %s, and %s has not succeeded yet", w.line(),
			name, before).WithHint("Do %s first. If it has been sent, ask the site with belay finish", before)
	}
	return nil
}

// coveringApproval is the approval of an earlier step that showed this one and has not expired, or "".
func (w *write) coveringApproval(ctx context.Context) string {
	if w.ApprovedWith == "" || w.warning != "" {
		return ""
	}
	db := w.gate.gates.Store
	rows, _ := db.Writes(ctx, w.gate.owner) // if it cannot be found, a person is asked
	for _, row := range slices.Backward(rows) {
		if row.Step != w.ApprovedWith || row.Approval == "" || !row.State.Stands() {
			continue
		}
		given, err := db.Approval(ctx, row.Approval)
		shown := slices.ContainsFunc(approval.View(given).Covers,
			func(c op.Covered) bool { return c.Step == w.stepName() })
		if err == nil && shown && !given.Lapsed() {
			return given.ID
		}
		return ""
	}
	return ""
}

// describeBusiness adds to an approval what the rule shows, and the later steps that it covers.
func (w *write) describeBusiness(view *op.Approval) {
	g, shown := w.gate, w.Shown
	if len(shown) == 0 {
		shown = shownByDefault(w.action, append([]string{w.Method, rawPath(w.URL)}, w.operations...)...)
	}
	view.Show = g.redactShown(shown)
	view.Step = w.stepName()
	if view.Step == "" {
		return
	}
	for _, later := range g.steps() {
		if later.ApprovedWith == view.Step {
			covered := op.Covered{Step: later.Step, Request: later.String()}
			for i := range later.Check {
				covered.Checks = append(covered.Checks, later.Check[i].String())
			}
			view.Covers = append(view.Covers, covered)
		}
	}
}

func (g *Gate) redactShown(all []op.Shown) (redacted []op.Shown) {
	clean := func(texts []string) (cleaned []string) {
		for _, text := range texts {
			cleaned = append(cleaned, op.Clip(g.redact(text), maxValue))
		}
		return cleaned
	}
	for _, shown := range all {
		kept := op.Shown{Label: shown.Label, Value: clean([]string{shown.Value})[0], Columns: clean(shown.Columns)}
		for _, row := range shown.Rows {
			kept.Rows = append(kept.Rows, clean(row))
		}
		redacted = append(redacted, kept)
	}
	return redacted
}

func (j ruling) keeps() bool { return len(j.Steps) > 0 && len(j.Steps[0].Rule.Keep) > 0 }

// keep stores what a step keeps of its reply, before the page can act on that.
func (f *inflightWrite) keep(outcomes []operation.Outcome) {
	g, use := f.gate, f.Steps[0]
	if use.Operation < 0 || use.Operation >= len(outcomes) || f.row.ID == "" {
		return
	}
	outcome := outcomes[use.Operation]
	if !ledger.Succeeded(store.Write{Outcome: store.Outcome{State: store.Answered, Status: outcome.Status}}) ||
		outcome.Error != "" {
		return
	}
	kept, err := use.Keep(outcome)
	if err == nil {
		data, _ := json.Marshal(kept) // it holds only JSON's own types
		err = g.gates.Store.Keep(context.Background(), f.row.ID, data)
	}
	if err != nil {
		slog.Warn("a step kept nothing", "write", f.row.ID, "step", use.Rule.Step)
		g.tell(event{note: g.redact(fmt.Sprintf("the step %s kept nothing: %v", use.Rule.Step, err))})
	}
}
