package store

import (
	"context"
	"database/sql"
	"time"
)

const alertPrefix = "i" // for incident, as a is an approval's

// Alert is something that whoever is on call should look at.
type Alert struct {
	ID         string    `json:"id"`
	Kind       string    `json:"kind"`
	Tenant     string    `json:"tenant"`
	Session    string    `json:"session"`
	Trace      string    `json:"trace"`             // a run's id, or session:NAME
	Subject    string    `json:"subject,omitempty"` // the download that it is about
	Task       string    `json:"task,omitempty"`
	Key        string    `json:"key,omitempty"`
	Message    string    `json:"message"`
	Times      int       `json:"times"`
	ResolvedBy string    `json:"resolved_by,omitempty"`
	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
}

const selectAlerts = `SELECT id, kind, tenant, session, trace, subject, message, times, resolved_by, created, updated,
	task, business_key FROM alerts `

func scanAlert(row scanner) (a Alert, err error) {
	err = row.Scan(idColumn{alertPrefix, &a.ID}, &a.Kind, &a.Tenant, &a.Session, &a.Trace, &a.Subject, &a.Message,
		&a.Times, &a.ResolvedBy, timeColumn{&a.Created}, timeColumn{&a.Updated}, &a.Task, &a.Key)
	return a, err
}

// RaiseAlert stores an alert, or counts it against an open one of the same trace, kind and subject.
func (s *Store) RaiseAlert(ctx context.Context, a Alert) error {
	_, err := s.exec(ctx, s.quick,
		`INSERT INTO alerts (tenant, trace, kind, subject, session, message, created, updated, task, business_key)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8, $9)
		ON CONFLICT (tenant, trace, kind, subject) WHERE resolved_by = ''
		DO UPDATE SET times = alerts.times + 1, updated = $7`,
		a.Tenant, a.Trace, a.Kind, a.Subject, a.Session, a.Message, now(), a.Task, a.Key)
	return err
}

// Alert returns one alert of any tenant, or ErrNotFound.
func (s *Store) Alert(ctx context.Context, id string) (Alert, error) {
	return first(ctx, s, scanAlert, selectAlerts+`WHERE id = $1`, parseID(alertPrefix, id))
}

// Alerts lists a tenant's alerts, or with none named every tenant's, newest first.
func (s *Store) Alerts(ctx context.Context, tenant string, resolvedToo bool, limit int) ([]Alert, error) {
	where, args := `WHERE TRUE`, []any{limit}
	if tenant != "" {
		where, args = `WHERE tenant = $2`, append(args, tenant)
	}
	if !resolvedToo {
		where += ` AND resolved_by = ''`
	}
	return list(ctx, s, scanAlert, selectAlerts+where+` ORDER BY id DESC LIMIT $1`, args...)
}

// AlertsOf lists one trace's latest alerts, newest first.
func (s *Store) AlertsOf(ctx context.Context, tenant, trace string) ([]Alert, error) {
	return list(ctx, s, scanAlert, selectAlerts+`WHERE tenant = $1 AND trace = $2 ORDER BY id DESC LIMIT 20`, tenant,
		trace)
}

// ResolveAlert closes an open alert, or returns ErrNotFound.
func (s *Store) ResolveAlert(ctx context.Context, id, by string) error {
	return s.execOr(ctx, s.quick, ErrNotFound,
		`UPDATE alerts SET resolved_by = $2, updated = $3 WHERE id = $1 AND resolved_by = ''`,
		parseID(alertPrefix, id), by, now())
}

// ReopenAlert opens a resolved alert, or returns ErrNotFound. It returns ErrRepeated if one like it is open.
func (s *Store) ReopenAlert(ctx context.Context, id string) error {
	return s.write(ctx, s.quick, func(tx *sql.Tx) error {
		changed, err := affected(tx.ExecContext(ctx,
			`UPDATE alerts SET resolved_by = '', updated = $2 WHERE id = $1 AND resolved_by <> ''`,
			parseID(alertPrefix, id), now()))
		if isDuplicate(err) {
			return ErrRepeated
		} else if err == nil && changed == 0 {
			return ErrNotFound
		}
		return err
	})
}

// OpenAlertsLike lists the open alerts of like's tenant that have its trace, or its task and key.
func (s *Store) OpenAlertsLike(ctx context.Context, like Alert) ([]Alert, error) {
	return list(ctx, s, scanAlert, selectAlerts+`WHERE resolved_by = '' AND tenant = $1
		AND (trace = $2 OR task = $3 AND business_key = $4 AND business_key <> '')`,
		like.Tenant, like.Trace, like.Task, like.Key)
}

// DownloadAlerts lists every tenant's alerts that are about a download, resolved or not.
func (s *Store) DownloadAlerts(ctx context.Context) ([]Alert, error) {
	return list(ctx, s, scanAlert, selectAlerts+`WHERE subject <> '' ORDER BY id`)
}

// PruneAlerts drops the resolved alerts, finished announcements and uses of helpers from before a time.
func (s *Store) PruneAlerts(ctx context.Context, before time.Time) error {
	for _, query := range []string{
		`DELETE FROM alerts WHERE resolved_by <> '' AND updated < $1`,
		`DELETE FROM helper_uses WHERE created < $1 AND id NOT IN
			(SELECT MAX(id) FROM helper_uses WHERE checks <> '' GROUP BY tenant, helper)`,
		`DELETE FROM announcements WHERE due IS NULL AND created < $1 AND subject NOT IN
			(SELECT '` + approvalPrefix + `' || id FROM approvals WHERE state = 'pending' UNION ALL SELECT '` +
			alertPrefix + `' || id FROM alerts WHERE resolved_by = '')`,
	} {
		if _, err := s.exec(ctx, s.quick, query, before.UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}
