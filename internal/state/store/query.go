package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each runs a query, and visits every row.
func each(ctx context.Context, db querier, visit func(scanner) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

type scanner interface{ Scan(...any) error }

// list runs a query and scans every row.
func list[T any](ctx context.Context, s *Store, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	all, err := collect(ctx, s.readers, scan, query, args...)
	return all, s.explain(err)
}

// collect is list within a transaction.
func collect[T any](
	ctx context.Context, db querier, scan func(scanner) (T, error), query string, args ...any,
) (all []T, err error) {
	err = each(ctx, db, func(row scanner) error {
		one, err := scan(row)
		all = append(all, one)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// first runs a query and scans its first row, or returns ErrNotFound.
func first[T any](ctx context.Context, s *Store, scan func(scanner) (T, error), query string, args ...any) (T, error) {
	one, err := scan(s.readers.QueryRowContext(ctx, query, args...))
	return one, s.explain(err)
}

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func scanValue[T any](row scanner) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// valuesOf spells the VALUES of an insert of many rows.
func valuesOf(rows [][]any) (values string, args []any) {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		marks := make([]string, len(row))
		for j, value := range row {
			args = append(args, value)
			marks[j] = fmt.Sprint("$", len(args))
		}
		tuples[i] = "(" + strings.Join(marks, ", ") + ")"
	}
	return strings.Join(tuples, ", "), args
}
