package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// Session is what must outlive a session's browser.
type Session struct {
	Tenant, Name string
	Scope        json.RawMessage // its limits, which a restart must not widen
	Tabs         []string        // the URLs that were open, to say what was lost
	Run          string          // the run that it is carrying out, if any
	Updated      time.Time
}

const sessionColumns = `tenant, name, scope, tabs, run, updated`

func scanSession(row scanner) (v Session, err error) {
	var tabs []byte
	err = row.Scan(&v.Tenant, &v.Name, asJSON(&v.Scope), &tabs, idColumn{runPrefix, &v.Run}, timeColumn{&v.Updated})
	if err != nil {
		return v, err
	}
	return v, json.Unmarshal(tabs, &v.Tabs)
}

// SaveSession creates or replaces a session.
func (s *Store) SaveSession(ctx context.Context, v Session) error {
	tabs, err := json.Marshal(v.Tabs)
	if err != nil {
		return err
	}
	_, err = s.exec(ctx, s.quick, `INSERT INTO sessions (`+sessionColumns+`) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (tenant, name) DO UPDATE SET scope = $3, tabs = $4, run = $5, updated = $6`,
		v.Tenant, v.Name, string(v.Scope), string(tabs), parseID(runPrefix, v.Run), now())
	return err
}

// Session returns one session, or ErrNotFound.
func (s *Store) Session(ctx context.Context, tenant, name string) (Session, error) {
	return first(ctx, s, scanSession, `SELECT `+sessionColumns+` FROM sessions WHERE tenant = $1 AND name = $2`, tenant,
		name)
}

// Sessions lists a tenant's sessions by name.
func (s *Store) Sessions(ctx context.Context, tenant string) ([]Session, error) {
	return list(ctx, s, scanSession, `SELECT `+sessionColumns+` FROM sessions WHERE tenant = $1 ORDER BY name`, tenant)
}

// DeleteSession forgets a session that was closed on purpose. Its approvals
// outside any run lapse, and its writes stop binding a later session of the
// same name, though they stay in the ledger.
func (s *Store) DeleteSession(ctx context.Context, tenant, name string) error {
	return s.write(ctx, s.quick, func(tx *sql.Tx) error {
		for _, query := range []string{
			`DELETE FROM sessions WHERE tenant = $1 AND name = $2`,
			`UPDATE ledger SET released = TRUE WHERE tenant = $1 AND run = 0 AND session = $2 AND NOT released`,
			`DELETE FROM once_keys WHERE ledger IN
				(SELECT id FROM ledger WHERE tenant = $1 AND run = 0 AND session = $2 AND released)`,
		} {
			if _, err := tx.ExecContext(ctx, query, tenant, name); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE approvals SET state = 'withdrawn', reason = 'its session was closed',
			ended = CASE WHEN state = 'pending' THEN $3 ELSE ended END
			WHERE tenant = $1 AND run = 0 AND session = $2 AND state IN ('pending', 'approved')`, tenant, name, now())
		return err
	})
}
