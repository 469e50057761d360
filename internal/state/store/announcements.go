package store

import (
	"context"
	"time"
)

// Announcement is an approval or an alert that a webhook has yet to accept.
type Announcement struct {
	Subject  string // the approval's or the alert's id
	Attempts int
	Due      time.Time
	Created  time.Time
}

// QueueAnnouncements adds each pending approval, and each open alert raised since a time, that was never queued.
// The queue is derived from them, so a crash between raising and queueing loses nothing.
func (s *Store) QueueAnnouncements(ctx context.Context, since time.Time) error {
	_, err := s.exec(ctx, s.quick, `INSERT INTO announcements (subject, due, created)
		SELECT $3 || id, $1, $1 FROM approvals WHERE state = 'pending' AND expires > $1
		UNION ALL SELECT $4 || id, $1, $1 FROM alerts WHERE resolved_by = '' AND created > $2
		ON CONFLICT DO NOTHING`, now(), since.UnixMilli(), approvalPrefix, alertPrefix)
	return err
}

// NextAnnouncement returns the one that is due first, or ErrNotFound.
func (s *Store) NextAnnouncement(ctx context.Context) (Announcement, error) {
	return first(ctx, s, func(row scanner) (a Announcement, err error) {
		err = row.Scan(&a.Subject, &a.Attempts, timeColumn{&a.Due}, timeColumn{&a.Created})
		return a, err
	}, `SELECT subject, attempts, due, created FROM announcements WHERE due IS NOT NULL ORDER BY due LIMIT 1`)
}

// TakeAnnouncement reports whether this process is the one to make the attempt that is due. If it never
// notes that attempt, another is due at until.
func (s *Store) TakeAnnouncement(ctx context.Context, a Announcement, until time.Time) (bool, error) {
	changed, err := s.exec(ctx, s.quick, `UPDATE announcements SET due = $3 WHERE subject = $1 AND due = $2`, a.Subject,
		a.Due.UnixMilli(), until.UnixMilli())
	return changed == 1, err
}

// NoteAttempt counts an attempt at an announcement, and sets when the next is due. The zero time ends it.
func (s *Store) NoteAttempt(ctx context.Context, subject string, next time.Time) error {
	var due any
	if !next.IsZero() {
		due = next.UnixMilli()
	}
	_, err := s.exec(ctx, s.quick, `UPDATE announcements SET attempts = attempts + 1, due = $2 WHERE subject = $1`,
		subject, due)
	return err
}
