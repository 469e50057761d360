package store

import "context"

func (o Owner) starterKey(more ...any) []any {
	if o.Run != "" {
		o.Session = ""
	}
	return append([]any{o.Tenant, parseID(runPrefix, o.Run), o.Session}, more...)
}

// AddStarter records that a name started, or acted in, a run or a session.
func (s *Store) AddStarter(ctx context.Context, o Owner, name string) error {
	_, err := s.exec(ctx, s.outliving(),
		`INSERT INTO starters (tenant, run, session, name) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		o.starterKey(name)...)
	return err
}

// Starters lists the names that AddStarter was given.
func (s *Store) Starters(ctx context.Context, o Owner) ([]string, error) {
	return list(ctx, s, scanValue[string],
		`SELECT name FROM starters WHERE tenant = $1 AND run = $2 AND session = $3 ORDER BY name`,
		o.starterKey()...)
}

// ForgetStarters forgets those of a session that has been closed. Those of its runs stay.
func (s *Store) ForgetStarters(ctx context.Context, tenant, session string) error {
	_, err := s.exec(ctx, s.quick, `DELETE FROM starters WHERE tenant = $1 AND run = 0 AND session = $2`, tenant,
		session)
	return err
}
