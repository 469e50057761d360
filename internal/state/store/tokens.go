package store

import (
	"context"
	"database/sql"
	"time"
)

const tokenPrefix = "t"

// Token is what is known of one. Its secret is kept only as a hash.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Tenant  string    `json:"tenant"`
	Role    string    `json:"role"`
	Revoked bool      `json:"revoked"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

const selectTokens = `SELECT id, name, tenant, role, revoked, created, expires FROM tokens `

func scanToken(row scanner) (t Token, err error) {
	err = row.Scan(idColumn{tokenPrefix, &t.ID}, &t.Name, &t.Tenant, &t.Role, &t.Revoked, timeColumn{&t.Created},
		timeColumn{&t.Expires})
	return t, err
}

// CreateToken stores a token under the hash of its secret, and returns it with its id.
func (s *Store) CreateToken(ctx context.Context, t Token, hash string) (Token, error) {
	t.Created, t.Expires = storedNow(), time.UnixMilli(t.Expires.UnixMilli()).UTC()
	err := s.write(ctx, s.durable, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `INSERT INTO tokens (hash, name, tenant, role, created, expires)
			VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
			hash, t.Name, t.Tenant, t.Role, t.Created.UnixMilli(), t.Expires.UnixMilli()).
			Scan(idColumn{tokenPrefix, &t.ID})
	})
	return t, err
}

// Token returns one token in any state, or ErrNotFound.
func (s *Store) Token(ctx context.Context, id string) (Token, error) {
	return first(ctx, s, scanToken, selectTokens+`WHERE id = $1`, parseID(tokenPrefix, id))
}

// TokenByHash is Token, by the hash of its secret.
func (s *Store) TokenByHash(ctx context.Context, hash string) (Token, error) {
	return first(ctx, s, scanToken, selectTokens+`WHERE hash = $1`, hash)
}

// Tokens lists every tenant's tokens, oldest first.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	return list(ctx, s, scanToken, selectTokens+`ORDER BY id`)
}

// RevokeToken ends a token for good.
func (s *Store) RevokeToken(ctx context.Context, id string) error {
	_, err := s.exec(ctx, s.durable, `UPDATE tokens SET revoked = TRUE WHERE id = $1`, parseID(tokenPrefix, id))
	return err
}
