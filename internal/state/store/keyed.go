package store

import (
	"context"
	"time"
)

// KeyedCall is a call that came with an idempotency key.
type KeyedCall struct {
	Digest string // of what was asked
	Answer string // empty while it is under way, and for ever if it was cut off
}

// ClaimCall gives a name to the first call that asks for it, and waits for the disk.
// A later one gets the first instead.
func (s *Store) ClaimCall(ctx context.Context, name, digest string) (earlier *KeyedCall, err error) {
	claimed, err := s.exec(ctx, s.durable,
		`INSERT INTO keyed_calls (name, digest, created) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, name, digest,
		now())
	if err != nil || claimed == 1 {
		return nil, err
	}
	return first(ctx, s, func(row scanner) (*KeyedCall, error) {
		c := &KeyedCall{}
		return c, row.Scan(&c.Digest, &c.Answer)
	}, `SELECT digest, answer FROM keyed_calls WHERE name = $1`, name)
}

// AnswerCall keeps the answer to a claimed call.
func (s *Store) AnswerCall(ctx context.Context, name, answer string) error {
	_, err := s.exec(ctx, s.quick, `UPDATE keyed_calls SET answer = $2 WHERE name = $1`, name, answer)
	return err
}

// PruneCalls drops the keyed calls from before a time.
func (s *Store) PruneCalls(ctx context.Context, before time.Time) error {
	_, err := s.exec(ctx, s.quick, `DELETE FROM keyed_calls WHERE created < $1`, before.UnixMilli())
	return err
}
