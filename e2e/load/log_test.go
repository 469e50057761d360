//go:build apps

package load

import (
	"regexp"
	"slices"
	"strings"
)

// logPrefix is the setting under which readLog can read the log.
const logPrefix = "log_line_prefix=@@%p|%a|"

type statement struct {
	sql    string
	params []*string // nil for NULL
}

// unit is a transaction, or a statement outside any.
type unit struct {
	durable    bool
	statements []statement
}

var (
	logEntry = regexp.MustCompile(
		`(?s)^(\d+)\|([^|]*)\|(?:LOG:  (?:statement|execute [^:]*)|(DETAIL):  parameters): (.*)`,
	)
	parameter = regexp.MustCompile(`\$\d+ = (?:NULL|'((?:[^']|'')*)')`)
)

// readLog gives the units in a log of all statements, in the order in which they began.
func readLog(log string) (units []*unit) {
	latest, open := map[string]*unit{}, map[string]bool{} // by connection
	for entry := range strings.SplitSeq("\n"+log, "\n@@") {
		m := logEntry.FindStringSubmatch(strings.ReplaceAll(entry, "\n\t", "\n"))
		if m == nil || strings.HasPrefix(m[4], "-- ping") {
			continue
		}
		conn, pool, text := m[1], m[2], strings.TrimSpace(m[4])
		if m[3] != "" {
			if u := latest[conn]; u != nil {
				u.statements[len(u.statements)-1].params = readParameters(text)
			}
			continue
		}
		if !open[conn] {
			latest[conn] = &unit{durable: pool == "belay durable"}
			units = append(units, latest[conn])
		}
		latest[conn].statements = append(latest[conn].statements, statement{sql: text})
		open[conn] = (open[conn] || strings.HasPrefix(text, "begin")) && text != "commit" && text != "rollback"
	}
	// The log may begin or end in the middle of a transaction.
	whole := units[:0]
	for _, u := range units {
		last := u.statements[len(u.statements)-1].sql
		if strings.HasPrefix(u.statements[0].sql, "begin") == (last == "commit" || last == "rollback") {
			whole = append(whole, u)
		}
	}
	return whole
}

func readParameters(text string) (params []*string) {
	for _, m := range parameter.FindAllStringSubmatch(text, -1) {
		var value *string
		if !strings.HasSuffix(m[0], "NULL") {
			value = new(strings.ReplaceAll(m[1], "''", "'"))
		}
		params = append(params, value)
	}
	return params
}

var changing = regexp.MustCompile(`INSERT INTO|DELETE FROM|UPDATE \S+ SET`)

func (u *unit) has(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(u.statements, func(s statement) bool { return pattern.MatchString(s.sql) })
}
