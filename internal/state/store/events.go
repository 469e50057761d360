package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// The types of event.
const (
	RunEvent      = "run"
	ApprovalEvent = "approval"
	AlertEvent    = "alert"
)

// Event says that a run, an approval or an alert has come to be in a state.
type Event struct {
	Number  int64     `json:"-"`
	Type    string    `json:"type"`
	ID      string    `json:"id"`
	State   string    `json:"state"`
	Tenant  string    `json:"tenant"`
	Session string    `json:"session"`
	Run     string    `json:"run,omitempty"`
	Kind    string    `json:"kind,omitempty"` // of an alert
	By      string    `json:"by,omitempty"`   // who decided or resolved it
	Time    time.Time `json:"time"`           // when it was noticed
}

// eventSource is a table whose rows make events: one whenever column differs from told.
type eventSource struct{ event, prefix, table, column, details string }

// DeriveEvents turns what any process has changed into events, and reports whether more may be waiting.
func (s *Store) DeriveEvents(ctx context.Context) (more bool, err error) {
	const maxChanges = 200
	type change struct {
		Event
		told string
	}
	for _, source := range []eventSource{
		{RunEvent, runPrefix, "runs", "state", `id, '', ''`},
		{ApprovalEvent, approvalPrefix, "approvals", "state", `run, '', decided_by`},
		{AlertEvent, alertPrefix, "alerts", "resolved_by", `0, kind, resolved_by`},
	} {
		changes, err := list(ctx, s, func(row scanner) (c change, err error) {
			c.Type = source.event
			err = row.Scan(idColumn{source.prefix, &c.ID}, &c.told, &c.State, &c.Tenant, &c.Session,
				idColumn{runPrefix, &c.Run}, &c.Kind, &c.By)
			return c, err
		}, `SELECT id, told, `+source.column+`, tenant, session, `+source.details+` FROM `+source.table+`
			WHERE told <> `+source.column+` ORDER BY id LIMIT $1`, maxChanges)
		for i := 0; i < len(changes) && err == nil; i++ {
			err = s.storeEvent(ctx, source, changes[i].told, changes[i].Event)
		}
		if err != nil {
			return false, err
		}
		more = more || len(changes) == maxChanges
	}
	return more, nil
}

// storeEvent stores one event, unless another process has.
// It locks one row of the source, so it cannot deadlock with a writer of several.
func (s *Store) storeEvent(ctx context.Context, source eventSource, told string, e Event) error {
	seen := e.State
	e.Time = storedNow()
	if e.Type == AlertEvent {
		e.State = "resolved"
		if seen == "" {
			e.State = "open"
		}
	}
	body, _ := json.Marshal(e) // plain values always encode
	return s.write(ctx, s.quick, func(tx *sql.Tx) error {
		changed, err := affected(tx.ExecContext(ctx,
			`UPDATE `+source.table+` SET told = $2 WHERE id = $1 AND told = $3`,
			parseID(source.prefix, e.ID), seen, told))
		if err != nil || changed == 0 {
			return err
		}
		numbered := tx.QueryRowContext(ctx, `UPDATE event_head SET latest = latest + 1 RETURNING latest`)
		if err := numbered.Scan(&e.Number); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO events (id, tenant, body, created) VALUES ($1, $2, $3, $4)`, e.Number,
			e.Tenant, string(body), e.Time.UnixMilli())
		return err
	})
}

// EventSpan gives the number of the latest event that has been dropped, and of the latest of all.
func (s *Store) EventSpan(ctx context.Context) (dropped, latest int64, err error) {
	span, err := first(ctx, s, func(row scanner) (span [2]int64, err error) {
		err = row.Scan(&span[0], &span[1])
		return span, err
	}, `SELECT COALESCE((SELECT MIN(id) - 1 FROM events), latest), latest FROM event_head`)
	return span[0], span[1], err
}

// Events lists those after a number, oldest first. An empty tenant means every tenant.
func (s *Store) Events(ctx context.Context, tenant string, after int64, limit int) ([]Event, error) {
	query, args := `SELECT id, body FROM events WHERE id > $1`, []any{after, limit}
	if tenant != "" {
		query, args = query+` AND tenant = $3`, append(args, tenant)
	}
	return list(ctx, s, func(row scanner) (e Event, err error) {
		var body string
		err = row.Scan(&e.Number, &body)
		if err == nil {
			err = json.Unmarshal([]byte(body), &e)
		}
		return e, err
	}, query+` ORDER BY id LIMIT $2`, args...)
}

// PruneEvents drops the events from before a time.
func (s *Store) PruneEvents(ctx context.Context, before time.Time) error {
	_, err := s.exec(ctx, s.quick, `DELETE FROM events WHERE created < $1`, before.UnixMilli())
	return err
}
