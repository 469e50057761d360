package store

import (
	"database/sql"
	"strconv"
	"strings"
	"time"
)

// Ids are a letter and a row number: r7 is a run, a7 an approval, w7 a write.
const (
	runPrefix      = "r"
	approvalPrefix = "a"
	writePrefix    = "w"
)

func formatID(prefix string, row int64) string {
	if row == 0 {
		return ""
	}
	return prefix + strconv.FormatInt(row, 10)
}

// parseID returns 0 for no id, and -1, which no row has, for a malformed one.
func parseID(prefix, id string) int64 {
	if id == "" {
		return 0
	}
	row, err := strconv.ParseInt(strings.TrimPrefix(id, prefix), 10, 64)
	if err != nil || row < 1 || formatID(prefix, row) != id {
		return -1
	}
	return row
}

// idColumn scans a row number into an id.
type idColumn struct {
	prefix string
	id     *string
}

func (c idColumn) Scan(value any) error {
	var row sql.NullInt64
	err := row.Scan(value)
	*c.id = formatID(c.prefix, row.Int64)
	return err
}

// timeColumn scans milliseconds into a time.
type timeColumn struct{ time *time.Time }

func (c timeColumn) Scan(value any) error {
	var millis sql.NullInt64
	err := millis.Scan(value)
	*c.time = time.UnixMilli(millis.Int64).UTC()
	return err
}

// jsonColumn scans text into raw JSON, which is nil if the text is empty.
type jsonColumn[T ~[]byte] struct{ raw *T }

func asJSON[T ~[]byte](raw *T) jsonColumn[T] { return jsonColumn[T]{raw} }

func (c jsonColumn[T]) Scan(value any) error {
	var text sql.NullString
	err := text.Scan(value)
	if text.String != "" {
		*c.raw = T(text.String)
	}
	return err
}

func now() int64 { return time.Now().UnixMilli() }

// storedNow is the present time as a timeColumn would read it back.
func storedNow() time.Time { return time.UnixMilli(now()).UTC() }
