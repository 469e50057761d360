package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Chain is the head of one trace: how many steps it has and the hash of the
// last. It is kept apart from the steps, so that cutting them short shows.
type Chain struct {
	Tenant, Name string // a run's chain has the run's id as its name
	Length       int
	Head         string
	Updated      time.Time
}

// Step is one stored link of a chain.
type Step struct {
	Seq  int // from 1
	Body string
	Hash string
}

const selectChains = `SELECT tenant, name, length, head, updated FROM chains `

func scanChain(row scanner) (c Chain, err error) {
	err = row.Scan(&c.Tenant, &c.Name, &c.Length, &c.Head, timeColumn{&c.Updated})
	return c, err
}

// AppendStep adds the step that link makes from its number and the hash before it.
func (s *Store) AppendStep(
	ctx context.Context, tenant, chain string, link func(seq int, previous string) (Step, error),
) error {
	return s.write(ctx, s.quick, func(tx *sql.Tx) error {
		var length int
		var head string
		err := tx.QueryRowContext(ctx, `SELECT length, head FROM chains WHERE tenant = $1
			AND name = $2`+s.forUpdate(), tenant, chain).
			Scan(&length, &head)
		if errors.Is(err, sql.ErrNoRows) { // another process may be beginning it too
			err = tx.QueryRowContext(ctx, `INSERT INTO chains (tenant, name, length, head, updated)
				VALUES ($1, $2, 0, '', 0)
				ON CONFLICT (tenant, name) DO UPDATE SET length = chains.length RETURNING length, head`, tenant, chain).
				Scan(&length, &head)
		}
		if err != nil {
			return err
		}
		step, err := link(length+1, head)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(
			ctx, `INSERT INTO steps (tenant, chain, seq, body, hash) VALUES ($1, $2, $3, $4, $5)`, tenant, chain,
			step.Seq, step.Body, step.Hash,
		)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx,
			`UPDATE chains SET length = $3, head = $4, updated = $5 WHERE tenant = $1 AND name = $2`, tenant, chain,
			step.Seq, step.Hash, now())
		return err
	})
}

// Chains lists a tenant's chains, the most recently extended first.
func (s *Store) Chains(ctx context.Context, tenant string, limit int) ([]Chain, error) {
	return list(ctx, s, scanChain, selectChains+`WHERE tenant = $1 ORDER BY updated DESC LIMIT $2`, tenant, limit)
}

// Steps returns a chain's head and its steps as of one moment, or ErrNotFound.
func (s *Store) Steps(ctx context.Context, tenant, name string) (chain Chain, steps []Step, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		steps, err = collect(ctx, tx, scanStep,
			`SELECT seq, body, hash FROM steps WHERE tenant = $1 AND chain = $2 ORDER BY seq`, tenant, name)
		if err != nil {
			return err
		}
		chain, err = scanChain(tx.QueryRowContext(ctx, selectChains+`WHERE tenant = $1 AND name = $2`, tenant, name))
		return err
	})
	if errors.Is(err, ErrNotFound) && len(steps) > 0 {
		return Chain{Tenant: tenant, Name: name}, steps, nil // a lost head is for the verifier to report
	}
	return chain, steps, err
}

func scanStep(row scanner) (v Step, err error) {
	err = row.Scan(&v.Seq, &v.Body, &v.Hash)
	return v, err
}
