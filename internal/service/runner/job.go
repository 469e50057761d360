package runner

import (
	"context"

	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/session"
)

// Job is the queue's attempt at one row, as the run that carries it out must know it.
type Job interface {
	auth.Job
	run.SharedLogin
	// ID is the job's, in the store.
	ID() int64
	// ResumeJob is start for a job that has a run already. It gives nil, and then no error, if a new run is to begin.
	ResumeJob(ctx context.Context, call op.Call, bound *task.Bound, keepPin func(run string) error) (*op.Result, error)
	// Attach makes r the job's run, before r has a browser.
	Attach(ctx context.Context, r *run.Run) error
	// Begin is Attach for a new run, and readies the session that it is about to get.
	Begin(ctx context.Context, r *run.Run, config *session.Config) error
}

// jobOf is nil unless the caller is the queue.
func jobOf(who auth.Caller) Job {
	job, _ := who.Job.(Job)
	return job
}
