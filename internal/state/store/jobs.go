package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const batchPrefix = "b"

// The states of a job.
const (
	JobQueued     = "queued"
	JobDispatched = "dispatched" // it waits for a worker to pick it up
	JobRunning    = "running"
	JobParked     = "parked" // it waits for a person, with no browser
	JobEnded      = "ended"
)

// Job is one row's piece of business. Submitting the row again finds the same job.
type Job struct {
	ID                int64
	Tenant            string
	BusinessID        string // its key, or else what tells its inputs from others'
	Inputs            json.RawMessage
	InputsHash        string
	Site              string
	Batch             string
	Login             string
	State             string
	Reason            string
	Attempt           int
	TransientFailures int // attempts that failed or were cut off
	Run               string
	Approval          string
}

// accountLogin begins the Login of a job whose task names saved logins.
const accountLogin = "account "

// Account is the submission's Account, if the job signs in with saved logins.
func (j Job) Account() (key string, saved bool) { return strings.CutPrefix(j.Login, accountLogin) }

const jobColumns = `id, tenant, business_id, inputs, inputs_hash, site, batch, login, state, reason, turn, mishaps,
	run, approval`

func scanJob(row scanner) (j Job, err error) {
	err = row.Scan(&j.ID, &j.Tenant, &j.BusinessID, asJSON(&j.Inputs), &j.InputsHash, &j.Site,
		idColumn{batchPrefix, &j.Batch}, &j.Login, &j.State, &j.Reason, &j.Attempt, &j.TransientFailures,
		idColumn{runPrefix, &j.Run}, idColumn{approvalPrefix, &j.Approval})
	return j, err
}

// JobOfRun returns the job that has a run and has not ended, or ErrNotFound.
func (s *Store) JobOfRun(ctx context.Context, run string) (Job, error) {
	return first(ctx, s, scanJob, `SELECT `+jobColumns+` FROM jobs WHERE run = $1 AND run <> 0 AND state <> 'ended'`,
		parseID(runPrefix, run))
}

// Submission is a checked file of rows.
type Submission struct {
	Batch
	Pack  []byte
	File  json.RawMessage // what the rows were read from
	Rows  []SubmittedRow
	Limit int // how many rows that are not done to take; 0 for all
	// SignsIn says that the task has a login. Rows share the Account's sign-in, or with none, one of the batch's own.
	SignsIn bool
	Account string
}

// SubmittedRow is a row and the job that it asks for.
type SubmittedRow struct {
	Number int
	Key    string
	Job
}

// OtherInputsError says that a row's key is done, or under way, with other inputs.
type OtherInputsError struct {
	Row    SubmittedRow
	Inputs json.RawMessage
}

func (e *OtherInputsError) Error() string {
	return fmt.Sprintf("row %d has a key that was submitted with other inputs", e.Row.Number)
}

// Submit stores a batch, and queues each of its rows that is neither done nor under way: all of them, or none.
func (s *Store) Submit(ctx context.Context, sub Submission) (id string, err error) {
	err = s.write(ctx, s.durable, func(tx *sql.Tx) error {
		if err := lockQueue(ctx, tx); err != nil {
			return err
		}
		in := intake{tx: tx, Submission: sub}
		if in.id, err = createBatch(ctx, tx, sub.Batch, sub.Pack); err != nil {
			return err
		}
		id = formatID(batchPrefix, in.id)
		if _, err := tx.ExecContext(ctx, `INSERT INTO batch_files (batch, source, created) VALUES ($1, $2, $3)`,
			in.id, string(sub.File), now()); err != nil {
			return err
		}
		if sub.Account != "" && sub.SignsIn {
			in.login = accountLogin + sub.Account
		} else if sub.SignsIn {
			in.login = "batch " + id
		}
		for rows := range slices.Chunk(sub.Rows, 100) {
			if err := in.take(ctx, rows); err != nil {
				return err
			}
		}
		return nil
	})
	return id, err
}

// intake is a submission that is being stored.
type intake struct {
	Submission
	tx    *sql.Tx
	id    int64
	login string
	taken int
}

// earlierJob is a job that a row has been submitted as before.
type earlierJob struct {
	id, run                     int64
	inputs                      json.RawMessage
	inputsHash, state, runState string
	taskHash, pack              string
}

func (in *intake) take(ctx context.Context, rows []SubmittedRow) error {
	earlier, err := in.earlier(ctx, rows)
	if err != nil {
		return err
	}
	var fresh [][]any
	jobs, done := map[string]int64{}, map[string]bool{}
	for _, row := range rows {
		before, known := earlier[row.BusinessID]
		binds := known &&
			(before.state != JobEnded || slices.Contains([]string{RunOpen, RunInDoubt, RunDone}, before.runState))
		switch {
		case binds && before.inputsHash != row.InputsHash:
			return &OtherInputsError{row, before.inputs}
		case before.runState == RunDone:
			jobs[row.BusinessID], done[row.BusinessID] = before.id, before.state == JobEnded
			continue
		case in.Limit > 0 && in.taken == in.Limit:
			continue
		case known:
			jobs[row.BusinessID] = before.id
			if err := in.again(ctx, row, before, binds); err != nil {
				return err
			}
		default:
			fresh = append(fresh, []any{
				in.Tenant, in.Task, row.BusinessID, string(row.Inputs), row.InputsHash, row.Site,
				in.id, in.login, JobQueued, in.due(), now(),
			})
		}
		in.taken++
	}
	if len(fresh) > 0 {
		values, args := valuesOf(fresh)
		err := each(ctx, in.tx, func(row scanner) error {
			var id int64
			var businessID string
			err := row.Scan(&id, &businessID)
			jobs[businessID] = id
			return err
		}, `INSERT INTO jobs (tenant, task, business_id, inputs, inputs_hash, site, batch, login, state, due, updated)
			VALUES `+values+` RETURNING id, business_id`, args...)
		if err != nil {
			return err
		}
	}
	var links [][]any
	for _, row := range rows {
		links = append(links, []any{in.id, row.Number, jobs[row.BusinessID], row.Key, done[row.BusinessID]})
	}
	values, args := valuesOf(links)
	_, err = in.tx.ExecContext(ctx,
		`INSERT INTO batch_rows (batch, number, job, row_key, earlier) VALUES `+values,
		args...)
	return err
}

// due is long past, and keeps the rows in the file's order, behind any job that has begun.
func (in *intake) due() int64 { return int64(in.taken) + 1 }

func (in *intake) earlier(ctx context.Context, rows []SubmittedRow) (map[string]earlierJob, error) {
	args, marks := []any{in.Tenant, in.Task}, []string{}
	for _, row := range rows {
		args = append(args, row.BusinessID)
		marks = append(marks, fmt.Sprint("$", len(args)))
	}
	found := map[string]earlierJob{}
	return found, each(ctx, in.tx, func(row scanner) error {
		var j earlierJob
		var businessID string
		err := row.Scan(&businessID, &j.id, &j.run, asJSON(&j.inputs), &j.inputsHash, &j.state, &j.runState,
			&j.taskHash, &j.pack)
		found[businessID] = j
		return err
	}, `SELECT j.business_id, j.id, j.run, j.inputs, j.inputs_hash, j.state, COALESCE(r.state, ''), b.task_hash, b.pack
		FROM jobs j JOIN batches b ON b.id = j.batch LEFT JOIN runs r ON r.id = j.run
		WHERE j.tenant = $1 AND j.task = $2 AND j.business_id IN (`+strings.Join(marks, ", ")+`)`, args...)
}

// again queues a job that ended undone.
// One that has not ended keeps its terms, unless these are the same with an approval added.
func (in *intake) again(ctx context.Context, row SubmittedRow, before earlierJob, keepsRun bool) (err error) {
	if !keepsRun {
		before.run = 0
	}
	if before.state == JobEnded {
		_, err = in.tx.ExecContext(ctx,
			`UPDATE jobs SET state = 'queued', ended_as = '', reason = '', mishaps = 0, approval = 0,
			inputs = $2, inputs_hash = $3, site = $4, batch = $5, login = $6, run = $7, due = $8, updated = $9
			WHERE id = $1`,
			before.id, string(row.Inputs), row.InputsHash, row.Site, in.id, in.login, before.run, in.due(), now())
	} else if in.ApprovedBy != "" && before.taskHash == in.TaskHash && before.pack == in.PackHash {
		_, err = in.tx.ExecContext(ctx,
			`UPDATE jobs SET batch = $2, state = CASE WHEN state = 'parked' THEN 'queued' ELSE state END WHERE id = $1`,
			before.id, in.id)
	}
	return err
}

// StopJobs ends the jobs of a batch that are queued or wait for a person, and returns the runs that they had begun.
// Submitting a row again links it to the job that it has already, so only a trusted batch ends jobs that are another's,
// or trusted.
func (s *Store) StopJobs(ctx context.Context, batch, state, reason string) (runs []string, err error) {
	err = s.write(ctx, s.durable, func(tx *sql.Tx) error {
		if err := lockQueue(ctx, tx); err != nil {
			return err
		}
		return each(ctx, tx, func(row scanner) error {
			var run string
			err := row.Scan(idColumn{runPrefix, &run})
			if run != "" {
				runs = append(runs, run)
			}
			return err
		}, `UPDATE jobs SET state = 'ended', ended_as = $2, reason = $3, approval = 0, signing_in = FALSE, updated = $4
			WHERE (state IN ('queued', 'dispatched', 'parked') OR state = 'running' AND approval <> 0)
			AND id IN (SELECT job FROM batch_rows WHERE batch = $1)
			AND EXISTS (SELECT 1 FROM batches own, batches stopped WHERE own.id = jobs.batch AND stopped.id = $1
				AND (stopped.trusted OR NOT own.trusted AND own.submitted_by = stopped.submitted_by)) RETURNING run`,
			parseID(batchPrefix, batch), state, reason, now())
	})
	return runs, err
}
