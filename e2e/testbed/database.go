package testbed

import (
	"database/sql"
	"net/url"

	_ "modernc.org/sqlite" // registers the driver
)

// query reads an application's live SQLite file. columns gives the places in a row to scan into.
func query[Row any](path string, columns func(*Row) []any, statement string, args ...any) ([]Row, error) {
	source := url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(20000)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.Query(statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []Row
	for rows.Next() {
		var row Row
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func queryStrings(path, statement string, args ...any) ([]string, error) {
	return query(path, func(s *string) []any { return []any{s} }, statement, args...)
}

// Column reads a query's one column from an application's DB, for what no method reads.
func Column(db, statement string) ([]string, error) { return queryStrings(db, statement) }
