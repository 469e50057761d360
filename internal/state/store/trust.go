package store

import "context"

// TrustTask records that the operator trusts the task file with this hash.
func (s *Store) TrustTask(ctx context.Context, tenant, hash, task, by string) error {
	_, err := s.exec(ctx, s.durable, `INSERT INTO trusted_tasks (tenant, hash, task, trusted_by, created)
		VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, tenant, hash, task, by, now())
	return err
}

// DistrustTask undoes TrustTask.
func (s *Store) DistrustTask(ctx context.Context, tenant, hash string) error {
	_, err := s.exec(ctx, s.durable, `DELETE FROM trusted_tasks WHERE tenant = $1 AND hash = $2`, tenant, hash)
	return err
}

// TaskTrusted reports whether the operator trusts the task file with this hash.
func (s *Store) TaskTrusted(ctx context.Context, tenant, hash string) (bool, error) {
	return first(ctx, s, scanValue[bool],
		`SELECT EXISTS (SELECT 1 FROM trusted_tasks WHERE tenant = $1 AND hash = $2)`, tenant, hash)
}

// TrusterOf names who trusts the task of a run, or returns ErrNotFound.
func (s *Store) TrusterOf(ctx context.Context, tenant, run string) (string, error) {
	return first(ctx, s, scanValue[string],
		`SELECT t.trusted_by FROM runs r JOIN trusted_tasks t ON t.tenant = r.tenant AND t.hash = r.task_hash
		WHERE r.id = $1 AND r.tenant = $2`,
		parseID(runPrefix, run), tenant)
}
