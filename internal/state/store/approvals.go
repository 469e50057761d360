package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"belay/internal/op"
)

// ApprovalState is where an approval stands.
type ApprovalState string

// An approval is pending, then approved or rejected, and an approved one is used once.
const (
	Pending   ApprovalState = "pending"
	Approved  ApprovalState = "approved"
	Used      ApprovalState = "used"
	Rejected  ApprovalState = "rejected"
	Withdrawn ApprovalState = "withdrawn" // what it was for is gone
	Expired   ApprovalState = "expired"   // pending or approved, but too old; never stored
)

// Owner is whose a write or an approval is: the run's if there is one, in
// whichever session, and otherwise the session's.
type Owner struct {
	Tenant, Session, Run string
}

// where selects an owner's rows, using the first three arguments.
func (o Owner) where(more ...any) (string, []any) {
	args := append([]any{o.Tenant, parseID(runPrefix, o.Run), o.Session}, more...)
	if o.Run != "" {
		return `WHERE tenant = $1 AND run = $2 AND $3 = $3`, args
	}
	return `WHERE tenant = $1 AND run = $2 AND session = $3`, args
}

// Approval is a person's decision, given or awaited, on one piece of content.
type Approval struct {
	ID string
	Owner
	Target      string          // what kind of thing it is, such as method, origin and path
	Content     json.RawMessage // what the approver is shown
	Digest      string          // what it is bound to,
	PageVersion string          // and on which page
	State       ApprovalState
	By, Reason  string // who decided, and why
	Created     time.Time
	Expires     time.Time
	Ended       time.Time // when it was decided or withdrawn, if that is known
}

// HandsOver reports whether it hands a session to a person, and holds nothing to send.
func (a Approval) HandsOver() bool { return op.Approval{Kind: a.Target}.HandsOver() }

const selectApprovals = `SELECT id, tenant, session, run, target, content, digest, page_version, state,
	decided_by, reason, created, expires, ended FROM approvals `

func scanApproval(row scanner) (a Approval, err error) {
	err = row.Scan(idColumn{approvalPrefix, &a.ID}, &a.Tenant, &a.Session, idColumn{runPrefix, &a.Run}, &a.Target,
		asJSON(&a.Content), &a.Digest, &a.PageVersion, &a.State, &a.By, &a.Reason, timeColumn{&a.Created},
		timeColumn{&a.Expires}, timeColumn{&a.Ended})
	if a.Ended.UnixMilli() == 0 {
		a.Ended = time.Time{}
	}
	if (a.State == Pending || a.State == Approved) && a.Lapsed() {
		a.State = Expired
	}
	return a, err
}

// Lapsed reports whether its time is over, even if it has been used.
func (a Approval) Lapsed() bool { return a.Expires.UnixMilli() <= now() }

// CreateApproval stores a pending approval and returns it with its id. It
// waits for the disk, so that an id once shown never comes to mean something else.
func (s *Store) CreateApproval(ctx context.Context, a Approval) (Approval, error) {
	a.State, a.Created = Pending, storedNow()
	err := s.write(ctx, s.durable, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `INSERT INTO approvals (tenant, session, run, target, content, digest,
			page_version, state, created, expires)
			VALUES ($1, $2, $3, $4, $5, $6, $7, 'pending', $8, $9) RETURNING id`,
			a.Tenant, a.Session, parseID(runPrefix, a.Run), a.Target, string(a.Content), a.Digest, a.PageVersion,
			a.Created.UnixMilli(), a.Expires.UnixMilli()).
			Scan(idColumn{approvalPrefix, &a.ID})
	})
	return a, err
}

// Approval returns one approval of any tenant, or ErrNotFound.
func (s *Store) Approval(ctx context.Context, id string) (Approval, error) {
	return first(ctx, s, scanApproval, selectApprovals+`WHERE id = $1`, parseID(approvalPrefix, id))
}

// PendingApprovals lists what waits for a decision, oldest first. An empty
// tenant means every tenant.
func (s *Store) PendingApprovals(ctx context.Context, tenant string) ([]Approval, error) {
	return list(ctx, s, scanApproval,
		selectApprovals+`WHERE state = 'pending' AND (tenant = $1 OR $1 = '') AND expires > $2 ORDER BY id`, tenant,
		now())
}

// Approvals lists an owner's approvals in every state, oldest first.
func (s *Store) Approvals(ctx context.Context, o Owner) ([]Approval, error) {
	where, args := o.where()
	return list(ctx, s, scanApproval, selectApprovals+where+` ORDER BY id`, args...)
}

// ApprovalsFor lists an owner's latest approvals for one target, newest first.
func (s *Store) ApprovalsFor(ctx context.Context, o Owner, target string) ([]Approval, error) {
	where, args := o.where(target)
	return list(ctx, s, scanApproval, selectApprovals+where+` AND target = $4 ORDER BY id DESC LIMIT 100`, args...)
}

// Decide approves or rejects a pending approval. The first decision wins: any
// later one, and one that comes after the expiry, gets ErrNotPending.
func (s *Store) Decide(ctx context.Context, id string, approve bool, by, reason string) error {
	state := Rejected
	if approve {
		state = Approved
	}
	return s.execOr(ctx, s.durable, ErrNotPending,
		`UPDATE approvals SET state = $2, decided_by = $3, reason = $4, ended = $5
		WHERE id = $1 AND state = 'pending' AND expires > $5`,
		parseID(approvalPrefix, id), string(state), by, reason, now())
}

// Withdraw ends an approval that is pending or unused, and leaves any other alone.
func (s *Store) Withdraw(ctx context.Context, id, reason string) error {
	_, err := s.exec(ctx, s.durable, `UPDATE approvals SET state = 'withdrawn', reason = $2,
		ended = CASE WHEN state = 'pending' THEN $3 ELSE ended END
		WHERE id = $1 AND state IN ('pending', 'approved')`, parseID(approvalPrefix, id), reason, now())
	return err
}

// UseApproval spends an approval on something that is not a write. Claim
// spends the approval of a write.
func (s *Store) UseApproval(ctx context.Context, o Owner, id, digest string) error {
	return s.write(ctx, s.durable, func(tx *sql.Tx) error { return useApproval(ctx, tx, o, id, digest) })
}

func useApproval(ctx context.Context, tx *sql.Tx, o Owner, id, digest string) error {
	where, args := o.where(parseID(approvalPrefix, id), digest, now())
	changed, err := affected(tx.ExecContext(ctx, `UPDATE approvals SET state = 'used' `+where+`
		AND id = $4 AND digest = $5 AND state = 'approved' AND expires > $6`, args...))
	if err == nil && changed == 0 {
		return ErrNotGranted
	}
	return err
}
