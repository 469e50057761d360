package store

import (
	"context"
	"time"
)

// Freeze stops the writes that match its Tenant, Session and Site. An empty
// field matches all, so the zero Freeze stops everything.
type Freeze struct {
	Tenant  string    `json:"tenant,omitempty"`
	Session string    `json:"session,omitempty"`
	Site    string    `json:"site,omitempty"` // an origin
	Reason  string    `json:"reason,omitempty"`
	By      string    `json:"by,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

// SameExtent reports whether two freezes cover the same tenant, session and site.
func (f Freeze) SameExtent(other Freeze) bool {
	return f.Tenant == other.Tenant && f.Session == other.Session && f.Site == other.Site
}

// AddFreeze stores a freeze. Freezing the same thing again keeps the first reason.
func (s *Store) AddFreeze(ctx context.Context, f Freeze) error {
	_, err := s.exec(ctx, s.durable, `INSERT INTO freezes (tenant, session, site, reason, frozen_by, created)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, f.Tenant, f.Session, f.Site, f.Reason, f.By, now())
	return err
}

// ReplaceFreeze stores a freeze in place of any of the same thing, with no moment between them.
func (s *Store) ReplaceFreeze(ctx context.Context, f Freeze) error {
	_, err := s.exec(ctx, s.durable,
		`INSERT INTO freezes (tenant, session, site, reason, frozen_by, created) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (tenant, session, site) DO UPDATE SET reason = $4, frozen_by = $5, created = $6`,
		f.Tenant, f.Session, f.Site, f.Reason, f.By, now())
	return err
}

// RemoveFreeze lifts the freeze with the same Tenant, Session and Site, or returns ErrNotFound.
func (s *Store) RemoveFreeze(ctx context.Context, f Freeze) error {
	return s.execOr(ctx, s.durable, ErrNotFound,
		`DELETE FROM freezes WHERE tenant = $1 AND session = $2 AND site = $3`,
		f.Tenant, f.Session, f.Site)
}

// Freezes lists the freezes in force, oldest first.
func (s *Store) Freezes(ctx context.Context) ([]Freeze, error) {
	return list(ctx, s, func(row scanner) (f Freeze, err error) {
		err = row.Scan(&f.Tenant, &f.Session, &f.Site, &f.Reason, &f.By, timeColumn{&f.Created})
		return f, err
	}, `SELECT tenant, session, site, reason, frozen_by, created FROM freezes ORDER BY created`)
}
