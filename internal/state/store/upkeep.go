package store

import (
	"context"
	"database/sql"
	"os"
	"time"

	"belay/internal/op"
)

// Backup writes a consistent copy of the database to a new file while it is
// in use. To restore, stop the daemon, move the database and its -wal and -shm
// files away, and put the copy in its place.
func (s *Store) Backup(ctx context.Context, to string) error {
	if s.shared {
		return op.Invalid("shared_database", "the state is in the PostgreSQL database %s, which belay does not copy",
			s.path).
			WithHint("Back it up with pg_dump or WAL archiving, and keep fleet.key and policy.yaml apart from that copy")
	}
	if _, err := os.Lstat(to); err == nil {
		return backupExists(to)
	}
	db := connect(s.path, 1, "mode=ro")
	defer func() { _ = db.Close() }()
	return explain(to, placeFile(to, func(draft string) error {
		_, err := db.ExecContext(ctx, `VACUUM INTO $1`, draft)
		return err
	}))
}

// Prune drops the traces last extended before a time, whole, and the
// approvals that expired unused before it. It returns the chains that it
// dropped. Runs, receipts, the ledger and the approvals behind it are never
// dropped, nor is the trace of a run with a write still in doubt.
func (s *Store) Prune(ctx context.Context, before time.Time) ([]Chain, error) {
	old, err := list(ctx, s, scanChain, selectChains+`WHERE updated < $1 AND name NOT IN
		(SELECT $2 || run FROM ledger WHERE state IN ('claimed', 'unknown'))`, before.UnixMilli(), runPrefix)
	if err != nil {
		return nil, err
	}
	var dropped []Chain
	for _, c := range old { // one transaction each, so that live sessions are not kept waiting
		var changed int64
		err := s.write(ctx, s.quick, func(tx *sql.Tx) (err error) {
			changed, err = affected(tx.ExecContext(ctx,
				`DELETE FROM chains WHERE tenant = $1 AND name = $2 AND length = $3`, c.Tenant, c.Name, c.Length))
			if changed > 0 {
				_, err = tx.ExecContext(ctx, `DELETE FROM steps WHERE tenant = $1 AND chain = $2`, c.Tenant, c.Name)
			}
			return err
		})
		if err != nil {
			return dropped, err
		}
		if changed > 0 {
			dropped = append(dropped, c)
		}
	}
	_, err = s.exec(ctx, s.quick,
		`DELETE FROM approvals WHERE state IN ('pending', 'approved', 'withdrawn') AND expires < $1`,
		min(before.UnixMilli(), now()))
	return dropped, err
}
