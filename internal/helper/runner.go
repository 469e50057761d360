package helper

import (
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
	"belay/internal/platform/home"
)

const (
	// maxProcesses bounds the sandboxes of one daemon, suspended ones included.
	maxProcesses = 64
	// maxRemembered is how many approvals still answer with the end of what they held.
	maxRemembered = 256
	// lateWait is how long after its approval's expiry a suspended job may still be continued.
	lateWait = time.Hour
)

// Host is the daemon, acting with the rights of one caller.
type Host interface {
	// Do takes the path of any other call.
	Do(ctx context.Context, call op.Call) op.Result
	// URL is the address of the active tab of the call's session, or "".
	URL(ctx context.Context, call op.Call) string
	// Discard refuses a held write.
	Discard(ctx context.Context, approval, why string) error
	// Rehearse is start for a run that claims no key and holds every once write.
	Rehearse(ctx context.Context, start op.Call) op.Result
	// Abandon ends a run that is still open, and gives its state.
	Abandon(ctx context.Context, call op.Call, run string, why *op.Error) (state string)
	// Browser asks the session's browser for its product and protocol versions.
	Browser(ctx context.Context, call op.Call) (product, protocol string, err error)
	// Secrets names the stored secrets that text holds.
	Secrets(call op.Call, text string) ([]string, error)
}

// Runner runs one daemon's scripts and helpers. It is safe for concurrent use.
type Runner struct {
	home    home.Dir
	bundles *sandbox.Bundles

	mu         sync.Mutex
	closed     bool
	processes  int
	spare      *sandbox.Process // started ahead of need, and never used before
	jobs       map[*job]bool
	byApproval map[string]*job
	approvals  []string // the keys of byApproval, oldest first
}

// NewRunner returns a runner that keeps its proofs in state.
func NewRunner(state home.Dir) *Runner {
	return &Runner{home: state, bundles: sandbox.NewBundles(), jobs: map[*job]bool{}, byApproval: map[string]*job{}}
}

// Close ends every job and process.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for j := range r.jobs {
		j.cancel()
	}
	if r.spare != nil {
		r.spare.Close()
	}
}

// Forget ends what is suspended in a session that has closed.
func (r *Runner) Forget(tenant, session string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for j := range r.jobs {
		if j.heldBy != "" && j.tenant == tenant && j.session == session {
			j.cancel()
		}
	}
}

// process gives a sandbox that has run nothing, and the function that ends it.
func (r *Runner) process() (p *sandbox.Process, end func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.processes == maxProcesses {
		return nil, nil, op.Failed(op.CodeBusy, "%d scripts and helpers are running or suspended", maxProcesses).
			WithHint("Continue some with wait --approval, or close their sessions")
	}
	p, r.spare = r.spare, nil
	if p == nil {
		p, err = sandbox.Start()
		if err != nil {
			return nil, nil, err
		}
	}
	r.processes++
	return p, sync.OnceFunc(func() {
		p.Close()
		go r.replace()
	}), nil
}

func (r *Runner) replace() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes--
	if r.spare == nil && !r.closed {
		r.spare, _ = sandbox.Start() // the next job starts its own, and reports why it cannot
	}
}

// job is an execution that may outlive the call that began it.
type job struct {
	tenant, session string
	signsIn         bool // it is a task's login helper, which belay calls in the middle of another call

	cancel  context.CancelFunc
	holds   chan op.Result // to the caller: the job is suspended
	outcome chan op.Result // to the job: what came of its hold
	done    chan struct{}
	result  op.Result // once done

	heldBy  string    // the approval that it is suspended at, under the runner's lock
	waiting op.Result // what its caller was told of that
}

// launch runs body until it ends or meets a hold.
func (r *Runner) launch(
	ctx context.Context, host Host, call op.Call, body func(context.Context, *execution) op.Result,
) op.Result {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	j := &job{
		tenant:  call.Tenant,
		session: call.Session,
		signsIn: call.SigningIn,
		cancel:  cancel,
		holds:   make(chan op.Result),
		outcome: make(chan op.Result, 1),
		done:    make(chan struct{}),
	}
	e := r.newExecution(host, call)
	e.onHold = func(ctx context.Context, held op.Result) op.Result { return r.suspend(ctx, j, e, held) }
	r.mu.Lock()
	r.jobs[j] = true
	r.mu.Unlock()
	go func() {
		defer close(j.done)
		defer cancel()
		defer func() { // one job's fault must not cost every session its browser
			if fault := recover(); fault != nil {
				slog.Error("panic", "op", call.Op, "stack", string(debug.Stack()))
				j.result = op.Failure(
					op.Unknown(op.CodeInternal, "belay failed in the middle of %s", call.Op).
						WithHint("Look before you repeat it. See %s", r.home.Log()),
				)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.jobs, j)
			j.waiting = op.Result{} // it may be remembered for long, for its result
		}()
		j.result = body(detached, e)
	}()
	return j.follow(ctx)
}

// follow waits for the job's end or next hold. The job keeps its own time, so that it can say where that ran out.
func (j *job) follow(ctx context.Context) op.Result {
	defer context.AfterFunc(ctx, func() {
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			j.cancel()
		}
	})()
	select {
	case held := <-j.holds:
		return held
	case <-j.done:
		return j.result
	}
}

func (r *Runner) suspend(ctx context.Context, j *job, e *execution, held op.Result) op.Result {
	began := time.Now()
	defer func() { e.paused += time.Since(began) }()
	waiting := e.report(held)
	r.mu.Lock()
	var signIn *job
	if other := r.byApproval[held.Approval.ID]; other != nil && other.heldBy == held.Approval.ID && other.signsIn &&
		!j.signsIn && !op.HasCode(held.Err(), op.CodePageHeld) {
		signIn = other // this job's own call has set it off
	} else if other != nil && other.heldBy == held.Approval.ID {
		r.mu.Unlock()
		return op.Failure(
			op.Failed("already_waiting", "an earlier call is suspended at %s", held.Approval.ID).
				WithHint("Continue that one: belay wait --approval %s", held.Approval.ID),
		)
	}
	r.holdLocked(j, waiting)
	r.mu.Unlock()
	expiry := time.NewTimer(max(time.Until(held.Approval.Expires), 0) + lateWait)
	defer expiry.Stop()
	for tell := j.holds; ; tell = nil {
		select {
		case tell <- waiting:
			continue
		case outcome := <-j.outcome:
			if signIn != nil {
				return r.continueSignIn(ctx, e, signIn, outcome)
			}
			return outcome
		case <-expiry.C:
		case <-ctx.Done():
		}
		r.mu.Lock()
		j.heldBy = ""
		r.mu.Unlock()
		return op.Failure(
			op.Unknown(op.CodeAbandoned, "it was ended while it waited for %s", held.Approval.ID).
				WithHint("Look at the site before you repeat it"),
		)
	}
}

// continueSignIn hands an outcome on to the login helper that it is for, and follows that to its end or next hold.
func (r *Runner) continueSignIn(ctx context.Context, e *execution, signIn *job, outcome op.Result) op.Result {
	r.mu.Lock()
	if signIn.heldBy != "" {
		signIn.heldBy = ""
		signIn.outcome <- outcome
	}
	r.mu.Unlock()
	result := signIn.follow(ctx)
	// Whether a helper that has failed signed in all the same is for the site to say.
	e.signedIn = result.Status == op.StatusOK || result.Status == op.StatusFailed
	return result
}

func (r *Runner) holdLocked(j *job, waiting op.Result) {
	id := waiting.Approval.ID
	if r.byApproval[id] == nil {
		r.approvals = append(r.approvals, id)
	}
	j.heldBy, j.waiting, r.byApproval[id] = id, waiting, j
	oldest := slices.IndexFunc(r.approvals, func(id string) bool { return !r.jobs[r.byApproval[id]] })
	if len(r.approvals) > maxRemembered && oldest >= 0 {
		delete(r.byApproval, r.approvals[oldest])
		r.approvals = slices.Delete(r.approvals, oldest, oldest+1)
	}
}

// Continue takes the outcome of wait --approval. If a job is suspended there, it
// goes on to its end or next hold, and that is the result. Otherwise outcome is.
func (r *Runner) Continue(ctx context.Context, wait op.Call, outcome op.Result) op.Result {
	id := wait.Args.String("approval")
	r.mu.Lock()
	j := r.byApproval[id]
	if j == nil || j.tenant != wait.Tenant || outcome.Approval == nil || op.HasCode(outcome.Err(), op.CodeInProgress) {
		r.mu.Unlock()
		return outcome
	}
	held, waiting := j.heldBy, j.waiting
	decided := outcome.Status != op.StatusWaiting
	ours := held == id || held == outcome.Approval.ID
	if ours && decided {
		j.heldBy = ""
		j.outcome <- outcome
	} else if ours { // a page that changes moves its hold to a new approval
		outcome.Run, outcome.State = waiting.Run, waiting.State
		r.holdLocked(j, outcome)
	}
	r.mu.Unlock()
	switch {
	case !decided:
		return outcome
	case ours:
		return j.follow(ctx)
	case held != "":
		return waiting
	}
	select {
	case <-j.done:
		if op.HasCode(j.result.Err(), op.CodeAbandoned) {
			return notContinued(outcome)
		}
		return j.result
	default:
		return op.Failure(
			op.Unknown(op.CodeInProgress, "another wait is continuing what %s held", id).
				WithHint("Do not repeat it. Run: belay wait --approval %s", id),
		)
	}
}

func notContinued(outcome op.Result) op.Result {
	if outcome.Status == op.StatusOK {
		outcome.Fail(
			op.Failed("not_continued", "the write went through, but the code that waited for it had been ended").
				WithHint("Do not repeat it. Do the remaining steps yourself"),
		)
	}
	return outcome
}

// Script carries out script, and js when it is not in the page.
func (r *Runner) Script(ctx context.Context, host Host, call op.Call) op.Result {
	source := call.Args.String("expr")
	if call.Op == "script" {
		data, err := base64.StdEncoding.DecodeString(call.Args.String("source"))
		source = string(data)
		if err != nil || !utf8.Valid(data) || len(data) == 0 {
			return op.Failure(
				op.Invalid("bad_script", "a script must be UTF-8 text, and not empty").
					WithHint("Give TypeScript on standard input"),
			)
		}
	}
	if len(source) > maxSource {
		return op.Failure(op.Invalid(op.CodeTooLarge, "the code is larger than %d MB", maxSource>>20))
	}
	return r.launch(ctx, host, call, func(ctx context.Context, e *execution) op.Result {
		value, err := e.evaluate(ctx, e.top(), call.Op, source)
		e.lookBack(ctx, value, err)
		return e.conclude(value, err)
	})
}

// Call carries out call.
func (r *Runner) Call(ctx context.Context, host Host, call op.Call) op.Result {
	return r.launch(ctx, host, call, func(ctx context.Context, e *execution) op.Result {
		result := e.conclude(e.callHelper(ctx, e.top(), call.Args.String("name"), call.Args.Values("input")))
		return e.withSight(ctx, result)
	})
}
