package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

	Rehearsal bool `json:"rehearsal,omitempty"`
	Receipted bool `json:"receipted,omitempty"`
}

// SearchRuns lists runs, newest first.
func (s *Store) SearchRuns(ctx context.Context, search RunSearch) ([]RunLine, error) {
	var args []any
	query := `SELECT id, tenant, task, business_key, site, state, updated, rehearsal,
		receipt NOT IN ('', '{}', 'null') FROM runs WHERE TRUE`
	// SQLite has no statistics here, so all but the first filter are written to use no index.
	unindexed := ""
	for _, filter := range [][2]string{
		{"business_key", search.Key}, {"state", search.State}, {"site", search.Site}, {"task", search.Task},
		{"tenant", search.Tenant},
	} {
		if filter[1] != "" {
			args = append(args, filter[1])
			query += fmt.Sprintf(" AND %s%s = $%d", filter[0], unindexed, len(args))
			unindexed = " || ''"
		}
	}
	if search.Before != "" {
		query += fmt.Sprintf(" AND id < %d", parseID(runPrefix, search.Before))
	}
	return list(ctx, s, func(row scanner) (r RunLine, err error) {
		err = row.Scan(idColumn{runPrefix, &r.ID}, &r.Tenant, &r.Task, &r.Key, &r.Site, &r.State,
			timeColumn{&r.Updated}, &r.Rehearsal, &r.Receipted)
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

// TellingWrites lists, oldest first, the writes by which an owner's outcome is judged, or that of one of its approvals.
// Where there are very many, it keeps those that are in doubt, then those that were guarded, then the newest.
func (s *Store) TellingWrites(ctx context.Context, o Owner, a *Approval) ([]Write, error) {
	where, args := o.where()
	switch {
	case a != nil && a.HandsOver():
		where, args = o.where(a.Created.UnixMilli(), cmp.Or(a.Ended, a.Expires).UnixMilli())
		where += ` AND created BETWEEN $4 AND $5`
	case a != nil && o.Run == "":
		where, args = `WHERE approval = $1 AND approval <> 0`, []any{parseID(approvalPrefix, a.ID)}
	}
	writes, err := list(ctx, s, scanWrite, selectWrites+where+` ORDER BY state IN ('claimed', 'unknown') DESC,
		(once OR commits OR approval <> 0 OR state IN ('committed', 'absent')) DESC, id DESC LIMIT 200`, args...)
	slices.SortFunc(writes, func(a, b Write) int {
		return cmp.Compare(parseID(writePrefix, a.ID), parseID(writePrefix, b.ID))
	})
	return writes, err
}

// UnknownSince lists every tenant's writes that became unknown at or after a time.
func (s *Store) UnknownSince(ctx context.Context, since time.Time) ([]Write, error) {
	return list(ctx, s, scanWrite, selectWrites+`WHERE state = 'unknown' AND updated >= $1 ORDER BY id`,
		since.UnixMilli())
}
