package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// answerTimeout bounds the wait for a server that has gone silent. It is longer than the server's own limits.
const answerTimeout = 40 * time.Second

// pgConnector opens connections that take the store's portable SQL.
type pgConnector struct {
	driver.Connector
	readOnly bool
}

func (c pgConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, outageError{err}
	}
	return pgConn{conn.(*stdlib.Conn), c.readOnly}, nil
}

// outageError is a failure to reach the server, or the loss of a connection.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

type pgConn struct {
	*stdlib.Conn
	readOnly bool
}

// CheckNamedValue gives plain values their basic types, and leaves others, such as arrays, to pgx.
func (pgConn) CheckNamedValue(arg *driver.NamedValue) error {
	if value, err := driver.DefaultParameterConverter.ConvertValue(arg.Value); err == nil {
		arg.Value = value
	}
	if text, ok := arg.Value.(string); ok {
		arg.Value = escapeText(text)
	}
	return nil
}

func typed(query string, args []driver.NamedValue) string {
	return castParameters(query, func(n int) string {
		if n >= 1 && n <= len(args) {
			switch args[n-1].Value.(type) {
			case int64:
				return "bigint"
			case bool:
				return "boolean"
			}
		}
		return ""
	})
}

// lost marks an error that took the connection with it. If the statement can
// have changed nothing, database/sql is told to try it on another connection.
func (c pgConn) lost(ctx context.Context, err error, harmless bool) error {
	switch {
	case err == nil || !c.Conn.Conn().IsClosed():
		return err
	case harmless && ctx.Err() == nil:
		return driver.ErrBadConn
	}
	return outageError{err}
}

func (c pgConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	tx, err := c.Conn.BeginTx(ctx, options)
	if err != nil {
		defer cancel()
		return nil, c.lost(ctx, err, true)
	}
	return pgTx{tx, cancel}, nil
}

func (c pgConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	result, err := c.Conn.ExecContext(ctx, typed(query, args), args)
	return result, c.lost(ctx, err, false)
}

func (c pgConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	rows, err := c.Conn.QueryContext(ctx, typed(query, args), args)
	if err != nil {
		defer cancel()
		return nil, c.lost(ctx, err, c.readOnly)
	}
	return pgRows{rows, c, cancel}, nil
}

func (c pgConn) ResetSession(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return c.Conn.ResetSession(ctx)
}

type pgTx struct {
	driver.Tx
	cancel func()
}

func (t pgTx) Commit() error {
	defer t.cancel()
	err := t.Tx.Commit()
	if err != nil && !errors.As(err, new(*pgconn.PgError)) {
		return outageError{err}
	}
	return err
}

func (t pgTx) Rollback() error {
	defer t.cancel()
	return t.Tx.Rollback()
}

type pgRows struct {
	driver.Rows
	conn   pgConn
	cancel func()
}

func (r pgRows) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	if err == io.EOF { //nolint:errorlint // a wrapped one is a broken connection, not the last row
		return err
	} else if err != nil {
		return r.conn.lost(context.Background(), err, false)
	}
	for i, value := range values {
		if text, ok := value.(string); ok {
			values[i] = unescapeText(text)
		}
	}
	return nil
}

func (r pgRows) Close() error {
	defer r.cancel()
	return r.conn.lost(context.Background(), r.Rows.Close(), false)
}
