package store

import (
	"context"
	"database/sql"
	"time"
)

// KnownRead is an operator's word that an operation on an origin changes nothing.
type KnownRead struct {
	Tenant    string    `json:"tenant,omitempty"` // "" for every tenant
	Origin    string    `json:"origin"`
	Operation string    `json:"operation"`
	By        string    `json:"by"`
	Created   time.Time `json:"created"`
}

// AddReads records one read like r for each of the operations.
func (s *Store) AddReads(ctx context.Context, r KnownRead, operations []string) error {
	return s.write(ctx, s.durable, func(tx *sql.Tx) error {
		for _, operation := range operations {
			_, err := tx.ExecContext(ctx, `INSERT INTO known_reads (origin, tenant, operation, added_by, created)
				VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, r.Origin, r.Tenant, operation, r.By, now())
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// RemoveRead forgets a known read.
func (s *Store) RemoveRead(ctx context.Context, r KnownRead) error {
	_, err := s.exec(ctx, s.durable, `DELETE FROM known_reads WHERE origin = $1 AND tenant = $2 AND operation = $3`,
		r.Origin, r.Tenant, r.Operation)
	return err
}

// ReadsOn lists the operations that are known to read on an origin, for a tenant.
func (s *Store) ReadsOn(ctx context.Context, tenant, origin string) ([]string, error) {
	return list(ctx, s, scanValue[string],
		`SELECT operation FROM known_reads WHERE origin = $1 AND tenant IN ('', $2)`, origin, tenant)
}

// Reads lists the known reads that hold for a tenant, or all if it is empty.
func (s *Store) Reads(ctx context.Context, tenant string) ([]KnownRead, error) {
	return list(ctx, s, func(row scanner) (r KnownRead, err error) {
		err = row.Scan(&r.Tenant, &r.Origin, &r.Operation, &r.By, timeColumn{&r.Created})
		return r, err
	}, `SELECT tenant, origin, operation, added_by, created FROM known_reads
		WHERE tenant IN ('', $1) OR $1 = '' ORDER BY origin, operation, tenant`, tenant)
}
