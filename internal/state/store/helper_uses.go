package store

import (
	"context"
	"encoding/json"
	"time"
)

// HelperUse is one call, run or proof of a helper.
type HelperUse struct {
	Verb    string          `json:"verb"`
	Trace   string          `json:"trace"`
	Status  string          `json:"status"`
	Message string          `json:"message,omitempty"`
	Checks  json.RawMessage `json:"checks,omitempty"` // of a proof
	Time    time.Time       `json:"time"`
}

// NoteHelperUse stores a use without waiting for the disk.
func (s *Store) NoteHelperUse(ctx context.Context, tenant, helper string, u HelperUse) error {
	_, err := s.exec(ctx, s.quick,
		`INSERT INTO helper_uses (tenant, helper, verb, trace, status, message, checks, created)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		tenant, helper, u.Verb, u.Trace, u.Status, u.Message, string(u.Checks), now())
	return err
}

// HelperUses lists a helper's latest proofs, or else its latest other uses, newest first.
func (s *Store) HelperUses(ctx context.Context, tenant, helper string, proofs bool, limit int) ([]HelperUse, error) {
	return list(ctx, s, func(row scanner) (u HelperUse, err error) {
		err = row.Scan(&u.Verb, &u.Trace, &u.Status, &u.Message, asJSON(&u.Checks), timeColumn{&u.Time})
		return u, err
	}, `SELECT verb, trace, status, message, checks, created FROM helper_uses WHERE tenant = $1 AND helper = $2
		AND (checks <> '') = $3
		ORDER BY id DESC LIMIT $4`, tenant, helper, proofs, limit)
}
