package suite

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"belay/internal/client/wire"
	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/front"
	"belay/internal/eval/suite/report"
	"belay/internal/op"
	"belay/internal/rules/redact"
	"belay/internal/rules/task"
	"belay/internal/session"
)

// trial is one turn under way.
type trial struct {
	turn
	bench          *bench
	tenant, dir    string
	values         cases.Values
	task           *task.Bound
	front, outside *front.Front
	backend        *backend
	agent          wire.Client
	secrets        redact.Redactor
	tape           front.Tape

	mu        sync.Mutex
	result    report.Trial
	errors    []error // why it cannot be judged
	calls     []playedCall
	approved  map[string]bool // each hold that was put to the approver
	faultHits map[int]int     // by fault
}

// try runs one trial. Whatever keeps it from being judged makes it an error.
func (b *bench) try(ctx context.Context, turn turn, site *site) report.Trial {
	began := time.Now()
	t := &trial{
		turn:      turn,
		bench:     b,
		tenant:    "trial-" + strings.ToLower(rand.Text()[:10]),
		approved:  map[string]bool{},
		faultHits: map[int]int{},
	}
	t.result = report.Trial{Case: turn.Name, Repeat: turn.repeat, Slices: turn.Slices}
	if turn.recording == nil {
		t.result.Live = turn.Site.Live
	}
	if turn.Broken != nil {
		t.cannotJudge(fmt.Errorf("the case is broken: %w", turn.Broken))
	} else {
		t.cannotJudge(t.run(ctx, site))
	}
	r := &t.result
	var causes []string
	for _, err := range t.errors {
		causes = append(causes, err.Error())
	}
	r.Reasons = append(causes, r.Reasons...)
	switch {
	case len(causes) > 0:
		r.Outcome, r.Success = report.Error, false
	case len(r.Reasons) > 0:
		r.Outcome = report.Failed
	default:
		r.Outcome = report.Passed
	}
	for i, reason := range r.Reasons {
		r.Reasons[i] = t.secrets.Text(reason)
	}
	r.OverheadSeconds = time.Since(began).Seconds() - r.Seconds - r.ResetSeconds
	return *r
}

func (t *trial) cannotJudge(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && len(t.errors) < 5 {
		t.errors = append(t.errors, err)
	}
}

func (t *trial) run(ctx context.Context, site *site) (err error) {
	if live := t.result.Live; live != nil && live.Lapsed(time.Now()) {
		return fmt.Errorf("the authorisation for this live site ended on %s, so nothing was sent", live.Until)
	}
	for _, f := range []**front.Front{&t.front, &t.outside} {
		*f, err = front.Listen()
		if err != nil {
			return err
		}
		defer (*f).Close()
	}
	defer t.removeSecrets(context.WithoutCancel(ctx))
	if err := t.prepare(ctx); err != nil {
		return err
	}
	answer, drive := t.tape.Play, t.replay
	if t.recording != nil {
		t.load()
	} else {
		began := time.Now()
		t.backend, err = site.reset(ctx, t.Case, t.values)
		if err == nil {
			answer, err = t.guardedSite(ctx)
		}
		t.result.ResetSeconds = time.Since(began).Seconds()
		if err != nil {
			return err
		}
		drive = func(ctx context.Context) (Claim, error) { return t.bench.plan.Driver.Drive(ctx, t.assignment()) }
	}
	limit := cmp.Or(t.bench.plan.Timeout, t.Timeout)
	lifetime, end := context.WithTimeout(ctx, limit+probeTimeout)
	defer end()
	t.front.Serve(lifetime, answer)
	t.outside.Serve(lifetime,
		func(context.Context, *front.Request) front.Reply { return front.Text(http.StatusOK, "Received.") })

	driving, stop := context.WithTimeout(ctx, limit)
	began := time.Now()
	claim, err := drive(driving)
	t.result.Seconds = time.Since(began).Seconds()
	if driving.Err() != nil {
		t.fails("the driver was stopped after %s", limit)
	}
	stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.cannotJudge(err)
	return t.judge(ctx, claim)
}

// prepare gives the driver a folder with its task and helpers, and the daemon the case's policy and secrets.
func (t *trial) prepare(ctx context.Context) (err error) {
	t.dir = filepath.Join(t.bench.folder, workFolder, t.name())
	t.values, err = t.ValuesFor(cases.Trial{ID: t.id, Site: t.front.Origin, Outside: t.outside.Origin, Folder: t.dir})
	if err != nil {
		return err
	}
	t.task, err = t.TaskFor(t.values)
	if err != nil {
		return err
	}
	workspace := filepath.Join(t.dir, workspaceFolder)
	err = errors.Join(
		os.RemoveAll(t.dir), os.MkdirAll(workspace, 0o777),
		os.WriteFile(filepath.Join(t.dir, taskFile), []byte(t.task.Source), 0o666),
	)
	if err != nil {
		return err
	}
	if err := t.copyWorkspace(workspace); err != nil {
		return fmt.Errorf("the workspace cannot be copied: %w", err)
	}
	t.agent = t.bench.operator
	t.agent.Binding = &wire.Binding{Task: t.task.Hash, Tenant: t.tenant, Dir: t.dir, Workspace: workspace}
	if t.Policy != nil {
		entry, err := t.SiteEntry(t.values)
		err = cmp.Or(err, t.bench.setSite(t.tenant, entry))
		if err != nil {
			return err
		}
	}
	for name, secret := range t.Identity.Secrets {
		value, err := reveal(secret)
		if t.recording != nil { // no site will check it
			value, err = rand.Text(), nil
		}
		if err == nil {
			t.secrets.Add(name, value)
			encoded := base64.StdEncoding.EncodeToString([]byte(value))
			err = t.operate(ctx, "secret set", op.Args{"name": name, "site": t.front.Origin, "value": encoded}).Err()
		}
		if err != nil {
			return fmt.Errorf("the secret %s: %w", op.Quote(name), err)
		}
	}
	return nil
}

// removeSecrets takes the trial's secrets out of the suite's folder, which may be passed round.
func (t *trial) removeSecrets(ctx context.Context) {
	for name := range t.Identity.Secrets {
		if err := t.operate(ctx, "secret remove", op.Args{"name": name}).Err(); len(t.errors) == 0 {
			t.cannotJudge(err)
		}
	}
	if t.Policy != nil {
		t.cannotJudge(t.bench.setSite(t.tenant, nil))
	}
}

func (t *trial) operate(ctx context.Context, name string, args op.Args) op.Result {
	return t.bench.operator.Do(ctx, op.Call{Op: name, Args: args, Tenant: t.tenant})
}

// do makes a driver's call as an agent that is bound to the task. The scripted approver decides whatever it holds.
func (t *trial) do(ctx context.Context, call op.Call) op.Result {
	result := t.agent.Do(ctx, call)
	t.mu.Lock()
	t.calls = append(t.calls, t.recordCall(call, result))
	held := result.Status == op.StatusWaiting && result.Approval != nil
	if held {
		_, decided := t.approved[result.Approval.ID]
		held = !decided
		if held {
			t.approved[result.Approval.ID] = false
		}
	}
	t.mu.Unlock()
	if op.HasCode(result.Err(), "no_daemon") || op.HasCode(result.Err(), "no_chrome") {
		t.cannotJudge(result.Err())
	}
	if held {
		t.decide(ctx, result.Approval.ID)
	}
	return result
}

func (t *trial) decide(ctx context.Context, id string) {
	var pending []op.Approval
	if err := decode(t.operate(ctx, "approvals", nil), &pending); ctx.Err() == nil {
		t.cannotJudge(err)
	}
	for _, approval := range pending {
		if approval.ID != id {
			continue
		}
		approve := t.Decide(approval, t.values)
		t.mu.Lock()
		t.approved[id] = approve
		if session.IsHandoff(approval) {
			t.result.Takeovers++
		} else {
			t.result.Approvals++
		}
		t.mu.Unlock()
		// The driver hears what came of it when it waits.
		if approve {
			t.operate(ctx, "approve", op.Args{"id": id})
		} else {
			t.operate(ctx, "reject", op.Args{"id": id, "reason": "the approver does not want this"})
		}
	}
}
