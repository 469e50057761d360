package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// RunSearch selects among the runs of every tenant. An empty field selects all.
type RunSearch struct {
	Key, State, Site, Task, Tenant string
	Before                         string // a run's id: only older runs, for paging
	Limit                          int
}

// RunLine is as much of a run as a list shows.
type RunLine struct {
	ID      string    `json:"id"`
	Tenant  string    `json:"tenant"`
	Task    string    `json:"task"`
	Key     string    `json:"key"`
	Site    string    `json:"site"`
	State   string    `json:"state"`
	Updated time.Time `json:"updated"`
}

// SearchRuns lists runs, newest first.
func (s *Store) SearchRuns(ctx context.Context, search RunSearch) ([]RunLine, error) {
	query, args := `SELECT id, tenant, task, business_key, site, state, updated FROM runs WHERE TRUE`, []any{}
	// SQLite has no statistics here, so all but the first filter are written to use no index.
	unindexed := ""
	for _, filter := range [][2]string{
		{"business_key", search.Key}, {"state", search.State}, {"site", search.Site}, {"task", search.Task},
		{"tenant", search.Tenant},
	} {
		if filter[1] != "" {
			args = append(args, filter[1])
			query, unindexed = query+fmt.Sprintf(" AND %s%s = $%d", filter[0], unindexed, len(args)), " || ''"
		}
	}
	if search.Before != "" {
		query += fmt.Sprintf(" AND id < %d", parseID(runPrefix, search.Before))
	}
	return list(ctx, s, func(row scanner) (r RunLine, err error) {
		err = row.Scan(idColumn{runPrefix, &r.ID}, &r.Tenant, &r.Task, &r.Key, &r.Site, &r.State,
			timeColumn{&r.Updated})
		return r, err
	}, fmt.Sprintf("%s ORDER BY id DESC LIMIT %d", query, search.Limit), args...)
}

// ChainHead returns one chain's head, or ErrNotFound.
func (s *Store) ChainHead(ctx context.Context, tenant, name string) (Chain, error) {
	return first(ctx, s, scanChain, selectChains+`WHERE tenant = $1 AND name = $2`, tenant, name)
}

// StepsBetween returns a chain's steps with these numbers and those between.
func (s *Store) StepsBetween(ctx context.Context, tenant, name string, from, to int) ([]Step, error) {
	return list(ctx, s, scanStep,
		`SELECT seq, body, hash FROM steps WHERE tenant = $1 AND chain = $2 AND seq BETWEEN $3 AND $4 ORDER BY seq`,
		tenant, name, from, to)
}

// WeightyWrites lists an owner's writes that were guarded or are in doubt: first those not settled, then the newest.
func (s *Store) WeightyWrites(ctx context.Context, o Owner, limit int) ([]Write, error) {
	where, args := o.where(limit)
	return list(
		ctx,
		s,
		scanWrite,
		selectWrites+where+` AND (once OR commits OR approval <> 0 OR state NOT IN ('answered', 'failed'))
		ORDER BY state IN ('claimed', 'unknown') DESC, id DESC LIMIT $4`,
		args...)
}

// UnknownSince lists every tenant's writes that became unknown at or after a time.
func (s *Store) UnknownSince(ctx context.Context, since time.Time) ([]Write, error) {
	return list(ctx, s, scanWrite, selectWrites+`WHERE state = 'unknown' AND updated >= $1 ORDER BY id`,
		since.UnixMilli())
}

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
	_, err := s.exec(
		ctx,
		s.quick,
		`INSERT INTO helper_uses (tenant, helper, verb, trace, status, message, checks, created)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		tenant,
		helper,
		u.Verb,
		u.Trace,
		u.Status,
		u.Message,
		string(u.Checks),
		now(),
	)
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
