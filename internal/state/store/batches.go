package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"belay/internal/op"
)

// Batch is one submission, and the terms that its runs are bound to.
type Batch struct {
	ID, Tenant                 string
	Task, TaskHash, TaskSource string
	PackHash                   string // of the workspace that holds its helpers
	Dir                        string // the submitter's folder
	Trusted                    bool
	SubmittedBy                string
	ApprovedBy                 string // who approved its writes beforehand, if anyone did
	Created                    time.Time
}

const batchColumns = `tenant, task, task_hash, task_source, pack, dir, trusted, submitted_by, approved_by, created`

func scanBatch(row scanner) (b Batch, err error) {
	err = row.Scan(idColumn{batchPrefix, &b.ID}, &b.Tenant, &b.Task, &b.TaskHash, &b.TaskSource, &b.PackHash, &b.Dir,
		&b.Trusted, &b.SubmittedBy, &b.ApprovedBy, timeColumn{&b.Created})
	return b, err
}

func createBatch(ctx context.Context, tx *sql.Tx, b Batch, pack []byte) (id int64, err error) {
	_, err = tx.ExecContext(
		ctx, `INSERT INTO packs (hash, data) VALUES ($1, $2) ON CONFLICT DO NOTHING`, b.PackHash, string(pack),
	)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRowContext(ctx,
		`INSERT INTO batches (`+batchColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id`,
		b.Tenant, b.Task, b.TaskHash, b.TaskSource, b.PackHash, b.Dir, b.Trusted, b.SubmittedBy, b.ApprovedBy, now()).
		Scan(&id)
	return id, err
}

// Batch returns one of a tenant's batches, or ErrNotFound.
func (s *Store) Batch(ctx context.Context, tenant, id string) (Batch, error) {
	return first(ctx, s, scanBatch, `SELECT id, `+batchColumns+` FROM batches WHERE id = $1 AND tenant = $2`,
		parseID(batchPrefix, id), tenant)
}

// BatchOfJob returns the batch whose terms a job is under now.
func (s *Store) BatchOfJob(ctx context.Context, job int64) (Batch, error) {
	return first(ctx, s, scanBatch,
		`SELECT id, `+batchColumns+` FROM batches WHERE id = (SELECT batch FROM jobs WHERE id = $1)`, job)
}

// Batches lists a tenant's latest batches, or with none named every tenant's, newest first.
func (s *Store) Batches(ctx context.Context, tenant string, limit int) ([]Batch, error) {
	return list(ctx, s, scanBatch,
		`SELECT id, `+batchColumns+` FROM batches WHERE tenant = $1 OR $1 = '' ORDER BY id DESC LIMIT $2`,
		tenant, limit)
}

// Pack returns the packed workspace with a hash, or ErrNotFound.
func (s *Store) Pack(ctx context.Context, hash string) ([]byte, error) {
	return first(ctx, s, scanValue[[]byte], `SELECT data FROM packs WHERE hash = $1`, hash)
}

// A row that has ended follows its run, which a person may reconcile later.
const (
	rowState = `CASE WHEN j.id IS NULL THEN '` + op.RowSkipped + `'
		WHEN j.state = 'ended' THEN CASE WHEN r.state IS NULL OR r.state = 'open' THEN j.ended_as ELSE r.state END
		WHEN j.state = 'parked' OR j.state = 'running' AND EXISTS
		(SELECT 1 FROM approvals a WHERE a.id = j.approval AND a.state = 'pending')
			THEN '` + op.RowWaiting + `'
		WHEN j.state = 'running' THEN '` + op.RowRunning + `' ELSE '` + op.RowQueued + `' END`
	// rowInDoubt holds of a row that has not ended, once a write that may commit it has left and was not refused.
	rowInDoubt = `CASE WHEN j.state = 'ended' OR r.id IS NULL OR r.state = '` + RunDone + `' THEN FALSE
		ELSE r.state = '` + RunInDoubt + `' OR EXISTS (SELECT 1 FROM ledger l
			WHERE l.tenant = j.tenant AND l.run = j.run AND (l.once OR l.commits OR l.state = 'unknown')
			AND l.state NOT IN ('failed', 'absent') AND l.status NOT BETWEEN 400 AND 499 AND NOT l.refused) END`
	rowsOfBatch = ` FROM batch_rows b LEFT JOIN jobs j ON j.id = b.job LEFT JOIN runs r ON r.id = j.run
		WHERE b.batch = $1`
	// Most rows of a large batch end as done, which is final. Their runs need not be read.
	endedDone    = `j.state = 'ended' AND j.ended_as = '` + RunDone + `'`
	notEndedDone = `NOT COALESCE(` + endedDone + `, FALSE)`
)

// Tally is how many of a batch's rows are in one state.
type Tally struct {
	State   string
	Rows    int
	InDoubt int       // those among them that have not ended, and may have been committed
	Updated time.Time // the latest change among them
}

// BatchTallies counts a batch's rows by state.
func (s *Store) BatchTallies(ctx context.Context, batch string) ([]Tally, error) {
	return list(ctx, s, func(row scanner) (t Tally, err error) {
		err = row.Scan(&t.State, &t.Rows, &t.InDoubt, timeColumn{&t.Updated})
		return t, err
	}, `SELECT state, CAST(SUM(n) AS BIGINT), CAST(SUM(doubted) AS BIGINT), MAX(updated) FROM (
		SELECT `+rowState+` AS state, COUNT(*) AS n, COUNT(CASE WHEN `+rowInDoubt+` THEN 1 END) AS doubted,
			MAX(j.updated) AS updated`+rowsOfBatch+` AND `+notEndedDone+` GROUP BY 1
		UNION ALL SELECT '`+RunDone+`', COUNT(*), 0, MAX(j.updated) FROM batch_rows b CROSS JOIN jobs j
			WHERE b.batch = $1 AND j.id = b.job AND `+endedDone+`
		) tallies WHERE n > 0 GROUP BY 1 ORDER BY 1`, parseID(batchPrefix, batch))
}

// BatchRows lists a batch's rows in the file's order.
func (s *Store) BatchRows(ctx context.Context, batch string) ([]op.BatchRow, error) {
	return s.batchRows(ctx, ` ORDER BY b.number`, parseID(batchPrefix, batch))
}

// ForPerson stands for the states of the rows that only a person can take further.
const ForPerson = "person"

// SomeBatchRows lists the first of a batch's rows after a number: those in one state, or with "" in any.
func (s *Store) SomeBatchRows(ctx context.Context, batch, state string, after, limit int) ([]op.BatchRow, error) {
	where, args := "", []any{parseID(batchPrefix, batch), after, limit}
	switch state {
	case "":
	case ForPerson:
		where = ` AND (` + notEndedDone + ` OR j.reason = $4) AND (j.reason = $4 OR ` + rowState + ` IN
			('` + op.RowWaiting + `', '` + RunInDoubt + `', 'failed', 'login_failed'))`
		args = append(args, op.DuplicateReason)
	case RunDone:
		where = ` AND ` + rowState + ` = '` + RunDone + `'`
	default:
		where, args = ` AND `+notEndedDone+` AND `+rowState+` = $4`, append(args, state)
	}
	return s.batchRows(ctx, where+` AND b.number > $2 ORDER BY b.number LIMIT $3`, args...)
}

func (s *Store) batchRows(ctx context.Context, rest string, args ...any) ([]op.BatchRow, error) {
	return list(ctx, s, func(scanned scanner) (row op.BatchRow, err error) {
		var receipt, output json.RawMessage
		err = scanned.Scan(&row.Row, &row.Key, &row.Earlier, &row.State, &row.InDoubt, idColumn{runPrefix, &row.Run},
			idColumn{approvalPrefix, &row.Approval}, asJSON(&receipt), asJSON(&output), &row.Reason)
		if err == nil && receipt != nil {
			err = json.Unmarshal(receipt, &row.Receipt)
		}
		if output != nil {
			row.Output = output
		}
		if row.State != RunDone {
			row.Receipt, row.Output = nil, nil
		} else if row.Reason != op.DuplicateReason {
			row.Reason = ""
		}
		if row.InDoubt {
			row.Reason = op.InDoubtReason
		}
		if row.State != op.RowWaiting {
			row.Approval = ""
		}
		return row, err
	}, `SELECT b.number, b.row_key, b.earlier, `+rowState+`, `+rowInDoubt+`, j.run, j.approval, r.receipt, r.output,
		COALESCE(CASE WHEN j.state = 'ended' AND r.state <> '`+RunDone+`' THEN NULLIF(r.reason, '') END,
		j.reason, '')`+rowsOfBatch+rest, args...)
}

// BatchFile returns what a batch's rows were read from, or ErrNotFound.
func (s *Store) BatchFile(ctx context.Context, batch string) ([]byte, error) {
	return first(ctx, s, scanValue[[]byte], `SELECT source FROM batch_files WHERE batch = $1`,
		parseID(batchPrefix, batch))
}

// PruneBatchFiles drops the files that were submitted before a time, unless a row of theirs has yet to end.
func (s *Store) PruneBatchFiles(ctx context.Context, before time.Time) error {
	_, err := s.exec(ctx, s.quick, `DELETE FROM batch_files WHERE created < $1 AND NOT EXISTS
		(SELECT 1 FROM batch_rows b JOIN jobs j ON j.id = b.job WHERE b.batch = batch_files.batch
			AND j.state <> 'ended')`, before.UnixMilli())
	return err
}

// SignInAwaited returns the job whose sign-in, by a person, holds a batch's rows up, or ErrNotFound.
func (s *Store) SignInAwaited(ctx context.Context, tenant, batch string) (Job, error) {
	return first(ctx, s, scanJob,
		`SELECT `+jobColumns+` FROM jobs o WHERE signing_in AND approval <> 0 AND tenant = $1 AND EXISTS
		(SELECT 1 FROM batch_rows b JOIN jobs j ON j.id = b.job WHERE b.batch = $2 AND j.login = o.login
		AND j.state <> 'ended')`,
		tenant, parseID(batchPrefix, batch))
}

// BatchUnfinished reports whether any job under a batch's terms has not ended.
func (s *Store) BatchUnfinished(ctx context.Context, batch string) (bool, error) {
	return first(ctx, s, scanValue[bool],
		`SELECT EXISTS (SELECT 1 FROM jobs WHERE state IN ('queued', 'dispatched', 'running', 'parked')
			AND batch = $1)`,
		parseID(batchPrefix, batch))
}

// NextSite is the site of a batch's first queued job, or ErrNotFound.
func (s *Store) NextSite(ctx context.Context, batch string) (string, error) {
	return first(ctx, s, scanValue[string],
		`SELECT site FROM jobs WHERE state = 'queued' AND batch = $1 ORDER BY due, id LIMIT 1`,
		parseID(batchPrefix, batch))
}
