package suite

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"modernc.org/sqlite"

	"belay/internal/rules/yamlfile"
)

// address names an SQLite file, opened as mode says: ro, rw or rwc.
func address(path, mode string) string {
	slashed := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: slashed, RawQuery: "mode=" + mode + "&_pragma=busy_timeout(20000)"}).String()
}

// querySQL gives each row as its columns by name.
func querySQL(ctx context.Context, path, mode, statement string, args []any) ([]any, error) {
	if path == "" {
		return nil, errors.New("the site names no database")
	}
	db, err := sql.Open("sqlite", address(path, mode))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	all := []any{}
	for err == nil && rows.Next() {
		cells, row := make([]any, len(names)), map[string]any{}
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		err = rows.Scan(cells...)
		for i, name := range names {
			row[name] = nil
			if cells[i].(*sql.NullString).Valid {
				row[name] = cells[i].(*sql.NullString).String
			}
		}
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err())
}

// restoreDatabase makes a database what a snapshot says: an SQLite file, or a script that builds one.
func restoreDatabase(ctx context.Context, snapshot, path string) error {
	if !strings.EqualFold(filepath.Ext(snapshot), ".sql") {
		if info, err := os.Stat(snapshot); err != nil || info.Size() == 0 { // SQLite takes an empty file for a database
			return errors.Join(errors.New("the snapshot is missing or empty"), err)
		}
		return copyDatabase(ctx, snapshot, path)
	}
	data, err := os.ReadFile(snapshot)
	if err != nil {
		return err
	}
	script := strings.TrimPrefix(string(data), "\ufeff")
	if !utf8.ValidString(script) {
		script, err = yamlfile.Text(snapshot, data)
		if err != nil {
			return err
		}
	}
	return backUp(ctx, ":memory:", script, path)
}

// copyDatabase goes through SQLite's own locks, so an application may keep either file open.
func copyDatabase(ctx context.Context, from, to string) error {
	return backUp(ctx, address(from, "ro"), "SELECT count(*) FROM sqlite_schema", to)
}

func backUp(ctx context.Context, source, script, to string) error {
	if to == "" {
		return errors.New("the site names no database")
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, script); err != nil {
		return err
	}
	return conn.Raw(func(driver any) error {
		backup, err := driver.(interface {
			NewBackup(string) (*sqlite.Backup, error)
		}).NewBackup(address(to, "rwc"))
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	})
}
