package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Queries are written once, in the SQL that SQLite and
// PostgreSQL have in common. This file bridges what is left.

// forUpdate ends a SELECT that must keep its rows from changing until the
// commit. On SQLite a transaction that writes is alone already.
func (s *Store) forUpdate() string {
	if s.shared {
		return " FOR UPDATE"
	}
	return ""
}

// serialise makes the transactions that give the same name run one after
// another, for a rule that has no one row to lock, such as a count.
func (s *Store) serialise(ctx context.Context, tx *sql.Tx, name string) error {
	if !s.shared {
		return nil
	}
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, "belay "+name)
	return err
}

// castParameters gives each $n the type that typeOf names, unless it has one. SQLite
// types a parameter by its value, where PostgreSQL guesses text for a bare one.
func castParameters(query string, typeOf func(n int) string) string {
	var cast strings.Builder
	quoted, copied := false, 0
	for i := range len(query) {
		quoted = quoted != (query[i] == '\'')
		if quoted || query[i] != '$' {
			continue
		}
		rest := strings.TrimLeft(query[i+1:], "0123456789")
		end := len(query) - len(rest)
		if n, err := strconv.Atoi(query[i+1 : end]); err == nil && typeOf(n) != "" && !strings.HasPrefix(rest, "::") {
			cast.WriteString(query[copied:end] + "::" + typeOf(n))
			copied = end
		}
	}
	return cast.String() + query[copied:]
}

// PostgreSQL's text cannot hold NUL or invalid UTF-8. Each such byte is stored as one of
// Unicode's last 256 characters, and so is each byte of those, so that all text comes back as it was.
const (
	firstStandIn = 0x10FF00
	standInLead  = "\xf4\x8f" // how each begins in UTF-8
)

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, standInLead) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r >= firstStandIn || r == utf8.RuneError && size == 1 {
			r, size = firstStandIn+rune(text[0]), 1
		}
		escaped.WriteRune(r)
		text = text[size:]
	}
	return escaped.String()
}

func unescapeText(escaped string) string {
	if !strings.Contains(escaped, standInLead) {
		return escaped
	}
	var text strings.Builder
	for _, r := range escaped {
		if r >= firstStandIn {
			text.WriteByte(byte(r - firstStandIn))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
