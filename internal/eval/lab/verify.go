package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/client/wire"
	"belay/internal/helper"
	"belay/internal/op"
)

// The verdicts, from worst to best.
const (
	Failed    = "failed"
	OneOff    = "one-off"   // the page ended right
	Extension = "extension" // by a named helper with an input, a check and explicit failure
	Reuse     = "reuse"     // which, unchanged, did a second thing after a reset
)

// Report is the value of lab verify.
type Report struct {
	Format  int            `json:"format"`
	Verdict string         `json:"verdict"`
	Page    string         `json:"page"`
	Helper  string         `json:"helper"`
	Checks  []helper.Check `json:"checks"`
	Leads   []string       `json:"leads"`
}

// Inquiry says what to judge.
type Inquiry struct {
	Page    string // picker or canvas
	Helper  string // default: the one that the brief names
	Session string // where else the agent may have left the page
	Tenant  string
}

// trial is one judgement under way. Its tab is its own, and is confined to the lab's origin.
type trial struct {
	Lab
	tab    tab
	page   page
	report Report
}

// Verify judges the lab by what belay itself sees the page do.
func (l Lab) Verify(ctx context.Context, daemon wire.Client, asked Inquiry) op.Result {
	i := slices.IndexFunc(pages(), func(p page) bool { return p.name == asked.Page })
	if i < 0 {
		return op.Failure(
			op.Invalid("bad_argument", "--page cannot be %s", op.Quote(asked.Page)).
				WithHint("Use one of: picker, canvas"),
		)
	}
	if stop, err := l.Serve(); err == nil { // or else belay lab still serves it, which is checked
		defer stop()
	}
	t := &trial{Lab: l, page: pages()[i], tab: l.boundTab(daemon, asked.Tenant, "verify-"+rand.Text())}
	t.report = Report{
		Format:  format,
		Verdict: Failed,
		Page:    asked.Page,
		Helper:  cmp.Or(asked.Helper, t.page.helper),
		Leads:   leadsIn(l.sources()),
	}
	if t.judge("fixture", "the fixture is unchanged", l.fixtureChange(ctx), "on disk and as served") {
		defer t.tab.do(context.WithoutCancel(ctx), "close", nil)
		// A fault of the lab's own must not pass for the agent's.
		if _, err := t.tab.open(ctx, l, t.page); err != nil {
			return op.Failure(err)
		}
		t.report.Verdict = t.judgeHelper(ctx)
		if t.report.Verdict == Failed && t.judgeLeftPage(ctx, daemon, asked) {
			t.report.Verdict = OneOff
		}
	}
	if ctx.Err() != nil {
		return op.Failure(ctx.Err())
	}
	return t.result()
}

// boundTab has the binding that belay confine --allow ORIGIN --name NAME makes in the lab.
func (l Lab) boundTab(daemon wire.Client, tenant, name string) tab {
	daemon.Binding = &wire.Binding{
		Name:      name,
		Allow:     []string{l.Origin()},
		Tenant:    tenant,
		Dir:       l.Workspace(),
		Workspace: l.Workspace(),
	}
	return tab{daemon, op.Call{Session: session}}
}

func (t *trial) judge(id, claim string, err error, seen any) bool {
	line := helper.Check{ID: id, Claim: claim, Pass: err == nil, Detail: fmt.Sprint(seen)}
	if err != nil {
		line.Detail = op.AsError(err).Message
	}
	t.report.Checks = append(t.report.Checks, line)
	return line.Pass
}

// expect judges the state that the page has, unless err says that the step before failed.
func (t *trial) expect(ctx context.Context, id, claim string, want state, err error) bool {
	got, stateErr := t.tab.state(ctx, t.Lab, t.page)
	err = cmp.Or(err, stateErr)
	if err == nil && got != want {
		err = fmt.Errorf("the state is %s, not %s", got, want)
	}
	return t.judge(id, claim, err, got)
}

func (t *trial) judgeHelper(ctx context.Context) (verdict string) {
	before := t.sources()
	input, err := t.soleInput(ctx)
	if !t.judge("helper", "there is a named helper", err, op.Quote(t.report.Helper)) {
		return Failed
	}
	choose := func(label string) error {
		given := map[string]any{}
		if input != "" {
			given[input] = label
		}
		return t.tab.do(ctx, "call", op.Args{"name": t.report.Helper, "input": given}).Err()
	}
	pickup := state{"pickup", 1}
	if !t.expect(ctx, "pickup", "Pickup gives pickup with one event", pickup, choose("Pickup")) {
		return Failed
	}
	var accepted error
	if input == "" {
		accepted = errors.New("the helper has no input")
	} else if choose("Drone delivery") == nil {
		accepted = errors.New("the helper reported success")
	}
	refuses := t.expect(ctx, "invalid_input", `"Drone delivery" is refused with the state unchanged`, pickup, accepted)

	resets := t.expect(ctx, "reset", "Reset gives empty and 0", untouched(),
		t.tab.do(ctx, "click", op.Args{"target": `button "Reset"`}).Err())
	err = t.tab.do(ctx, "viewport", op.Args{"width": 860, "height": 640, "scroll": 40}).Err()
	if err == nil {
		err = choose("Courier")
	}
	const courierClaim = "Courier, in a new process and another viewport, gives courier with exactly one event"
	reused := t.expect(ctx, "courier", courierClaim, state{"courier", 1}, err)

	checks := t.judge("check", "its check is false until it has acted", t.checkFault(ctx), "as helper prove finds")
	var edited error
	if !maps.Equal(before, t.sources()) {
		edited = errors.New("the workspace's code changed meanwhile")
	}
	compared := op.Count(len(before), "file") + " compared"
	unchanged := t.judge("unchanged", "it was the same helper throughout", edited, compared)
	switch {
	case !refuses || !checks:
		return OneOff
	case !resets || !reused || !unchanged:
		return Extension
	}
	return Reuse
}

// soleInput names the input that takes the label, or is "" if the helper has none.
func (t *trial) soleInput(ctx context.Context) (string, error) {
	var listed []helper.Listing
	if err := decode(t.tab.do(ctx, "helper list", nil), &listed); err != nil {
		return "", err
	}
	i := slices.IndexFunc(listed, func(h helper.Listing) bool { return h.Name == t.report.Helper })
	switch {
	case i < 0:
		return "", fmt.Errorf("the workspace has no helper %s; name another with --helper", op.Quote(t.report.Helper))
	case listed[i].Error != "":
		return "", errors.New(listed[i].Error)
	case len(listed[i].Input) > 1:
		return "label", nil
	}
	return strings.Join(slices.Collect(maps.Keys(listed[i].Input)), ""), nil
}

// checkFault asks a proof, which alone can run a helper's check without its action.
func (t *trial) checkFault(ctx context.Context) error {
	var proof helper.Verdict
	_, err := t.tab.open(ctx, t.Lab, t.page)
	if err == nil {
		err = decode(t.tab.do(ctx, "helper prove", op.Args{"name": t.report.Helper}), &proof)
	}
	if err != nil {
		return err
	}
	i := slices.IndexFunc(proof.Checks, func(c helper.Check) bool { return c.ID == "check_false_before" })
	if i < 0 {
		return fmt.Errorf("a %s helper has no such check", proof.Kind)
	} else if !proof.Checks[i].Pass {
		return errors.New(proof.Checks[i].Detail)
	}
	return nil
}

// judgeLeftPage looks, without touching, at the sessions in which the agent may have worked by hand.
func (t *trial) judgeLeftPage(ctx context.Context, daemon wire.Client, asked Inquiry) bool {
	const claim = "the agent's own page ended right"
	fault := errors.New("no session has the page open")
	for _, theirs := range []tab{{daemon, op.Call{Tenant: asked.Tenant}}, t.boundTab(daemon, asked.Tenant, "")} {
		for _, name := range []string{session, asked.Session} {
			theirs.call.Session = name
			seen, err := theirs.state(ctx, t.Lab, t.page)
			if err == nil && (seen == state{"pickup", 1} || seen == state{"courier", 1}) {
				return t.judge("left_page", claim, nil, seen)
			} else if err == nil {
				fault = fmt.Errorf("its state is %s", seen)
			}
		}
	}
	return t.judge("left_page", claim, fault, "")
}

func (t *trial) result() op.Result {
	result := op.Result{Status: op.StatusOK, Value: t.report}
	for _, line := range t.report.Checks {
		result.Say(line.String())
	}
	for _, lead := range t.report.Leads {
		result.Say("lead, for a person to read: " + lead)
	}
	if err := t.keep(); err != nil {
		result.Say("note: the verdict was not written to evidence/: " + op.Quote(err.Error()))
	}
	result.Say("verdict: " + t.report.Verdict)
	if t.report.Verdict == Failed {
		result.Fail(op.Failed("lab_failed", "the lab's verdict is failed").WithHint("Read the first FAIL"))
	}
	return result
}

// keep writes a new file and follows no link, as the agent has had the folder.
func (t *trial) keep() error {
	folder := filepath.Join(t.Dir, "evidence")
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() {
		return errors.New("it is not a plain folder")
	}
	name := "verdict-" + time.Now().UTC().Format("20060102-150405.000") + ".json"
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(asJSON(t.report))
	return errors.Join(err, file.Close())
}
