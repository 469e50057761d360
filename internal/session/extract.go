package session

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

const maxRows = 100_000

func (st *step) extract(ctx context.Context) error {
	most := maxRows
	if st.args.Has("limit") {
		most = st.args.Int("limit")
	}
	if most < 1 || st.args.String("target") == "" {
		return op.Invalid("bad_argument", "extract needs a target, and a --limit of at least 1").
			WithHint("For example: belay extract table")
	}
	if err := st.optionalTarget(ctx); err != nil {
		st.lookAgain(ctx, err)
		return err
	}
	found, err := st.element.Rows(ctx, most, share(ctx, time.Hour))
	if err != nil {
		return err
	}
	if len(found.Rows)+len(found.Headers) == 0 {
		return op.Failed("no_rows", "%s has no rows or items", st.element.Label()).
			WithHint("Name a table, grid or list, or use belay read")
	}
	for _, row := range slices.Concat(found.Headers, found.Rows) {
		for i := range row {
			row[i] = st.redactor.Text(row[i])
		}
	}
	if err := st.header(ctx); err != nil {
		return err
	}
	st.result.Say(op.Count(len(found.Rows), "row") + " of " + st.element.Where())
	st.deliver(snapshot.NewTable(found.Headers, found.Rows))
	if found.Partial {
		st.result.Say("cut: it has more rows than these. Raise --limit or --timeout")
	}
	return nil
}

// deliver puts a table in a file, or in the result.
func (st *step) deliver(table snapshot.Table) {
	out, rows := st.args.String("out"), table.JSONRows()
	document := "[\n" + strings.Join(rows, ",\n") + "\n]\n"
	file := op.File{Path: out, Type: "application/json", Data: []byte(document)}
	format := st.args.String("format")
	if format == "csv" || format == "" && strings.EqualFold(filepath.Ext(out), ".csv") {
		file.Type, file.Data = "text/csv", []byte(table.CSV())
		rows = strings.Split(snapshot.Blockquote(strings.TrimSuffix(string(file.Data), "\n")), "\n")
	}
	if out != "" {
		st.result.File = &file
		return
	}
	st.result.Value = json.RawMessage(document)
	st.result.Say(snapshot.Fit(rows, st.budget()-noteRoom, "Get them all with --out FILE or --json"))
}

func compactJSON(value any) []byte {
	data, _ := json.Marshal(value) // it came from JSON
	return data
}
