package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/guard/approval"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/redact"
	"belay/internal/state/store"
)

// maxValue is the most of one value that an approval keeps. The digest covers all of it.
const maxValue = 16 << 10

// describe is what the approver sees of a write. describePage adds the page.
func (w *write) describe(ctx context.Context, earlier []store.Approval) op.Approval {
	g := w.gate
	view := op.Approval{
		Kind: "write", Summary: w.line(), Method: w.Method, URL: g.redact(w.URL), Fields: w.shownFields(),
		Reason: g.redact(w.Message), Warnings: repeatWarnings(earlier, w.digest),
		Operations: w.operations, AsRead: g.redactAll(w.readNames()),
		Foreseen: w.Foreseen && w.warning == "" && w.follows == nil,
	}
	w.describeBusiness(&view)
	differs := func(a store.Approval) bool {
		return a.Digest != w.digest && a.State != store.Used &&
			ledger.Overlap(approval.View(a).Operations, w.operations)
	}
	if i := slices.IndexFunc(earlier, differs); i >= 0 {
		view.Differences = changes("since "+earlier[i].ID,
			w.content(approval.View(earlier[i]).Fields), w.content(view.Fields))
	}
	g.mu.Lock()
	for _, f := range w.content(view.Fields) {
		was, ok := g.draft[w.draftKey(f)]
		if ok && !sameValue(was, f.Value) && !(fields.Field{Path: f.Name}).Under(w.Ignore) {
			view.Differences = append(view.Differences,
				fmt.Sprintf("%s is %s, but was last sent as %s", op.Token(f.Name), brief(f.Value), brief(was)))
		}
		name := fields.Field{Path: f.Name}.Name()
		if input, ok := g.config.Inputs[name]; ok && !sameValue(g.redact(input), f.Value) &&
			!fields.Sensitive(f.Name) && !w.checksByName(name) {
			view.Differences = append(view.Differences, fmt.Sprintf("%s is %s, but the task's input is %s",
				op.Token(f.Name), brief(f.Value), brief(g.redact(input))))
		}
	}
	g.mu.Unlock()
	view.Warnings = append(view.Warnings, w.warnings(ctx)...)
	return view
}

// content leaves out the fields that only number a request.
func (w *write) content(all []op.Field) []op.Field {
	return slices.DeleteFunc(slices.Clone(all), func(f op.Field) bool {
		return fields.Field{Path: f.Name}.Under(w.Call.Counters)
	})
}

// draftKey keeps apart the fields of different calls, where params[0] means another thing in each.
func (w *write) draftKey(f op.Field) string {
	if w.Call.ReportsErrors() {
		return strings.Join(w.operations, " ") + " " + f.Name
	}
	return f.Name
}

func (w *write) shownFields() []op.Field {
	var shown []op.Field
	for _, f := range w.Fields.Masked() {
		if f.File != nil {
			f.Value = fmt.Sprintf("file %s, %d bytes, sha256 %s", f.File.Name, f.File.Size, f.File.SHA256)
		}
		shown = append(shown, op.Field{Name: f.Path, Value: f.Value})
	}
	return w.gate.masked(shown)
}

func (g *Gate) masked(list []op.Field) []op.Field {
	var shown []op.Field
	for _, f := range list {
		value := g.redact(f.Value)
		switch {
		case value != "" && fields.Sensitive(f.Name):
			value = redact.Mask
		case len(value) > maxValue:
			value = fmt.Sprintf("%s (%d bytes in all)", op.Clip(value, maxValue), len(f.Value))
		}
		shown = append(shown, op.Field{Name: g.redact(f.Name), Value: value})
	}
	return shown
}

func (w *write) warnings(ctx context.Context) []string {
	g := w.gate
	var warnings []string
	if w.warning != "" {
		warnings = append(warnings, w.warning)
	}
	if w.follows != nil {
		warnings = append(warnings, "a redirect from "+w.follows.origin.String()+" sends this on")
	}
	if w.step == nil && w.action.Verb == "" {
		warnings = append(warnings, "the page sent this by itself")
	}
	if w.Fields.Unreadable != "" {
		warnings = append(warnings, "the body cannot be shown in full, as "+g.redact(w.Fields.Unreadable))
	}
	if !g.proxy.Sees(w.URL) {
		warnings = append(warnings,
			"the once-only promise is weaker here: belay cannot see inside this site's TLS, so the browser may resend if the reply is lost")
	}
	warnings = append(warnings, g.earlierWrites(ctx, w.ruling)...)
	unknown, err := g.gates.Store.UnknownWrites(ctx, g.owner.Tenant, w.target)
	if err != nil {
		warnings = append(warnings, "the ledger could not be searched for earlier writes")
	}
	unknown = slices.DeleteFunc(unknown, func(row store.Write) bool { return !w.mayRepeat(row) })
	for _, row := range unknown[max(0, len(unknown)-5):] {
		where := "session " + op.Quote(row.Session)
		if row.Run != "" {
			where = "run " + row.Run
		}
		warnings = append(warnings, fmt.Sprintf(
			"the outcome of %s, to the same address from %s, is unknown; this may repeat it", row.ID, where))
	}
	return warnings
}

// earlierWrites tells an approver of the guarded writes to a target that have left for the same key.
// With no key, they are those of the run, or the session's own since its latest action.
func (g *Gate) earlierWrites(ctx context.Context, next ruling) (warnings []string) {
	const maxTold = 5
	var rows []store.Write
	var err error
	whose := "for this key"
	switch {
	case g.config.Key != "":
		rows, err = g.gates.Store.WritesForKey(ctx, g.owner.Tenant, g.config.Task, g.config.Key)
	case g.owner.Run != "":
		whose = "in this run"
		rows, err = g.gates.Store.Writes(ctx, g.owner)
	default:
		whose = "after the same action"
		if last, found := g.LastGuarded(); found {
			rows = append(rows, last)
		}
	}
	if err != nil {
		return []string{"the ledger could not be searched for earlier writes"}
	}
	for _, row := range rows {
		isOtherStep := row.Step != "" && row.Step != next.stepName()
		if !wasGuarded(row) || isOtherStep || row.State == store.Failed || !next.mayRepeat(row) && !row.Once {
			continue
		}
		warning := fmt.Sprintf("%s has left before %s, as %s, and was %s", ledger.Line(row), whose, row.ID,
			ledger.Fate(row))
		if row.State == store.Absent && row.Detail != "" {
			warning += " (" + row.Detail + ")"
		}
		warnings = append(warnings, warning)
	}
	return warnings[max(0, len(warnings)-maxTold):]
}

func repeatWarnings(earlier []store.Approval, digest string) []string {
	for _, a := range earlier {
		switch {
		case a.Digest != digest:
		case a.State == store.Rejected:
			return []string{fmt.Sprintf("the same content was rejected as %s by %s", a.ID, op.Quote(a.By))}
		case a.State == store.Used:
			return []string{fmt.Sprintf("the same content was approved before, as %s by %s", a.ID, op.Quote(a.By))}
		}
	}
	return nil
}

// describePage sets the page's key fields beside the content, and says where they disagree.
func (g *Gate) describePage(view *op.Approval, q question) {
	view.Task, view.PageURL, view.PageFields = g.config.Task, g.redact(q.page.url), g.masked(q.page.fields)
	view.Differences = slices.Concat(disagreements(view.Fields, view.PageFields), view.Differences)
	if q.pageAtHold.version != "" && q.pageAtHold.tab == q.page.tab {
		view.Differences = append(view.Differences, g.pageChanges("since the action", q.page, q.pageAtHold)...)
	}
}

func (g *Gate) pageChanges(since string, before, now page) []string {
	found := changes("on the page "+since, g.masked(before.fields), g.masked(now.fields))
	if before.url != now.url {
		found = append(found, "the page has moved to "+brief(g.redact(now.url))+" "+since)
	}
	return found
}

// rememberDraft keeps what a step sent, to compare with what a later write asks approval for.
func (g *Gate) rememberDraft(w *inflightWrite) {
	const maxDraftFields, longest = 500, 200
	if w.step == nil {
		return
	}
	var shown []op.Field
	if !w.guarded() {
		shown = w.shownFields()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if shown == nil { // what comes after a commit is a new object
		clear(g.draft)
	}
	for _, f := range shown {
		if len(g.draft) < maxDraftFields && len(f.Value) <= longest && !fields.Sensitive(f.Name) {
			g.draft[w.draftKey(f)] = f.Value
		}
	}
}
