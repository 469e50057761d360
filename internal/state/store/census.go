package store

import (
	"context"
	"database/sql"
	"time"
)

// Census is what the database holds, counted over all tenants.
type Census struct {
	Runs   map[string]int // by state
	Writes map[string]int // by state
	Alerts map[string]int // those that are open, by kind

	Approvals      int // those that wait
	OldestApproval time.Duration
	Freezes        int
}

// Ping returns nil if the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var one int
	return s.explain(s.readers.QueryRowContext(ctx, `SELECT 1 FROM event_head`).Scan(&one))
}

// Census counts at one moment. It reads an index of all runs and writes, so its cost grows with them.
func (s *Store) Census(ctx context.Context) (c Census, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		for into, query := range map[*map[string]int]string{
			&c.Runs:   `SELECT state, COUNT(*) FROM runs GROUP BY state`,
			&c.Writes: `SELECT state, COUNT(*) FROM ledger GROUP BY state`,
			&c.Alerts: `SELECT kind, COUNT(*) FROM alerts WHERE resolved_by = '' GROUP BY kind`,
		} {
			*into, err = countBy(ctx, tx, query)
			if err != nil {
				return err
			}
		}
		var oldest sql.NullInt64
		err := tx.QueryRowContext(ctx, `SELECT COUNT(*), MIN(created), (SELECT COUNT(*) FROM freezes) FROM approvals
			WHERE state = 'pending' AND expires > $1`, now()).
			Scan(&c.Approvals, &oldest, &c.Freezes)
		c.OldestApproval = ageOf(oldest)
		return err
	})
	return c, err
}

func ageOf(millis sql.NullInt64) time.Duration {
	if !millis.Valid {
		return 0
	}
	return time.Duration(max(0, now()-millis.Int64)) * time.Millisecond
}

// countBy runs a query that gives names and counts.
func countBy(ctx context.Context, tx *sql.Tx, query string) (map[string]int, error) {
	counts := map[string]int{}
	return counts, each(ctx, tx, func(row scanner) error {
		var name string
		var count int
		err := row.Scan(&name, &count)
		counts[name] = count
		return err
	}, query)
}
