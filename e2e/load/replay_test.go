//go:build apps

package load

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// The recorded run's key and row ids are made to stand out, so that each copy of it can have its own.
const (
	recordedKey = "RECORDED-KEY"
	firstID     = 909_000_000_000
	idsPerTable = 10_000_000
)

var (
	particular = regexp.MustCompile(recordedKey + `|909\d{9}|^[0-9a-f]{40}$`) // the last is a request's digest
	inserting  = regexp.MustCompile(`INSERT INTO (?:\S+\.)?"?(\w+)`)
)

// recording is what one real run did to the database.
type recording struct {
	units   []*unit
	idsFrom map[string]int64 // by table: the id before the first that the run was given
	copies  atomic.Int64
}

// runCopy is one replay of a recording.
type runCopy struct {
	*recording
	number   int64
	ids      map[string]string // its own, by the recorded ones
	inserted map[string]int64  // rows, by table
}

func (r *recording) newCopy() *runCopy {
	number, recordedJob := r.copies.Add(1), r.idsFrom["jobs"]+1
	return &runCopy{
		r,
		number,
		map[string]string{fmt.Sprint(recordedJob): fmt.Sprint(recordedJob + number)},
		map[string]int64{},
	}
}

func (c *runCopy) own(recorded string) string {
	switch {
	case recorded == recordedKey:
		return fmt.Sprint("KEY-", c.number)
	case len(recorded) == 40:
		return fmt.Sprintf("%08x", uint32(c.number)*2654435761) + recorded[8:] // scattered, as digests are
	case c.ids[recorded] != "":
		return c.ids[recorded]
	}
	return recorded
}

// client has a connection for commits that wait for the disk, and one for those that do not.
type client struct {
	conns    map[bool]*pgconn.PgConn
	prepared map[bool]map[string]string
}

func connect(ctx context.Context, url string) (c client, err error) {
	c = client{map[bool]*pgconn.PgConn{}, map[bool]map[string]string{true: {}, false: {}}}
	c.conns[true], err = pgconn.Connect(ctx, url)
	if err == nil {
		c.conns[false], err = pgconn.Connect(ctx, url+"&synchronous_commit=off")
	}
	return c, err
}

func (c client) play(ctx context.Context, run *runCopy, units []*unit) error {
	for _, u := range units {
		for _, s := range u.statements {
			if err := c.send(ctx, run, u.durable, s); err != nil {
				return fmt.Errorf("%s: %w", s.sql, err)
			}
		}
	}
	return nil
}

func (c client) send(ctx context.Context, run *runCopy, durable bool, s statement) error {
	conn, prepared := c.conns[durable], c.prepared[durable]
	if prepared[s.sql] == "" {
		prepared[s.sql] = strconv.Itoa(len(prepared))
		if _, err := conn.Prepare(ctx, prepared[s.sql], s.sql, nil); err != nil {
			return err
		}
	}
	params := make([][]byte, len(s.params))
	for i, param := range s.params {
		if param != nil &&
			(len(*param) == 40 || strings.Contains(*param, "909") || strings.Contains(*param, recordedKey)) {
			params[i] = []byte(particular.ReplaceAllStringFunc(*param, run.own))
		} else if param != nil {
			params[i] = append([]byte{}, *param...)
		}
	}
	result := conn.ExecPrepared(ctx, prepared[s.sql], params, nil, nil).Read()
	id := slices.IndexFunc(result.FieldDescriptions, func(f pgconn.FieldDescription) bool { return f.Name == "id" })
	if id >= 0 && strings.Contains(s.sql, "INSERT INTO") {
		table := inserting.FindStringSubmatch(s.sql)[1]
		for _, row := range result.Rows {
			run.inserted[table]++
			run.ids[fmt.Sprint(run.idsFrom[table]+run.inserted[table])] = string(row[id])
		}
	}
	return result.Err
}
