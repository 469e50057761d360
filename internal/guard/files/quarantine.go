package files

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"belay/internal/op"
	"belay/internal/platform/faults"
)

const recordFormat = 1

// Verdict says what may be done with a download.
type Verdict string

// The verdicts.
const (
	// Passed files may be delivered. Report.Scan says whether a scanner saw them.
	Passed Verdict = "passed"
	// Sensitive files passed, and hold something that a person must approve.
	Sensitive Verdict = "sensitive"
	// Held files stay in quarantine, for Item.Reason.
	Held Verdict = "held"
)

// Item is one download in quarantine.
type Item struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Report
	Source
	Origin  string    `json:"origin,omitempty"`
	At      time.Time `json:"at"`
	Verdict Verdict   `json:"verdict"`
	Reason  *op.Error `json:"reason,omitempty"`
}

// Source is whose a download is. The records of earlier releases do not say.
type Source struct {
	Tenant  string `json:"tenant,omitempty"`
	Session string `json:"session,omitempty"`
	Run     string `json:"run,omitempty"`
}

// Download is a file that the browser has finished writing.
type Download struct {
	Path   string // moved into quarantine; best within Incoming
	Name   string // as the site suggested it
	Origin string
	Source
	// Types, if any, are the only ones allowed: extensions ("pdf") or media types
	// ("image/*"). A program is held unless it is among them.
	Types []string
}

// Quarantine holds one tenant's downloads. No name from a site is used on its disk.
type Quarantine struct {
	dir    string
	checks Checks
}

// OpenQuarantine makes the tenant's folder under root if need be.
func OpenQuarantine(root, tenant string, checks Checks) (*Quarantine, error) {
	sum := sha256.Sum256([]byte(tenant))
	q := &Quarantine{dir: filepath.Join(root, hex.EncodeToString(sum[:16])), checks: checks}
	if err := os.MkdirAll(q.Incoming(), 0o700); err != nil {
		return nil, diskError(err)
	}
	return q, nil
}

// Incoming is the folder to which the browser should download, under names of
// its own making (the behaviour "allowAndName").
func (q *Quarantine) Incoming() string { return filepath.Join(q.dir, "incoming") }

// ClearIncoming deletes what browsers that have ended left unfinished, for every tenant under root.
func ClearIncoming(root string) (err error) {
	tenants, _ := os.ReadDir(root) // with no root there are none
	for _, tenant := range tenants {
		err = errors.Join(err, os.RemoveAll(filepath.Join(root, tenant.Name(), "incoming")))
	}
	return err
}

// MaxSize is the size at which a download under way should be cancelled.
func (q *Quarantine) MaxSize() int64 { return q.checks.maxSize() }

func (q *Quarantine) contentPath(id string) string { return filepath.Join(q.dir, id+".bin") }
func (q *Quarantine) recordPath(id string) string  { return filepath.Join(q.dir, id+".json") }

// Admit takes a download in and judges it. A file that fails a check is no
// error: it is an Item that is Held.
func (q *Quarantine) Admit(ctx context.Context, d Download) (Item, error) {
	item := Item{
		Format:  recordFormat,
		ID:      "d" + strings.ToLower(rand.Text()[:10]),
		Source:  d.Source,
		Origin:  d.Origin,
		At:      time.Now().UTC(),
		Verdict: Passed,
	}
	path := q.contentPath(item.ID)
	if info, err := os.Lstat(d.Path); err != nil || !info.Mode().IsRegular() {
		return Item{}, op.Failed("download_missing", "the browser left no file for %s", op.Quote(d.Name)).
			WithHint("Download it again")
	}
	if err := moveIn(d.Path, path); err != nil {
		return Item{}, diskError(err)
	}
	var kind realType
	item.Report, kind, item.Reason = q.checks.examine(ctx, path, d.Name)
	if item.Reason == nil {
		item.Reason = judgeDownload(d, kind)
	}
	if faults.Off("quarantine") {
		item.Reason, item.Sensitive = nil, nil
	}
	if item.Reason != nil {
		item.Verdict = Held
	} else if len(item.Sensitive) > 0 {
		item.Verdict = Sensitive
	}
	record, err := json.Marshal(item)
	if err == nil {
		err = writeNew(q.recordPath(item.ID)+".new", bytes.NewReader(record))
	}
	if err == nil {
		err = os.Rename(q.recordPath(item.ID)+".new", q.recordPath(item.ID))
	}
	if err != nil {
		_ = os.Remove(path)
		return Item{}, diskError(err)
	}
	return item, nil
}

func moveIn(from, to string) error {
	if os.Rename(from, to) == nil {
		return os.Chmod(to, 0o600)
	}
	source, err := os.Open(from) // on another file system
	if err != nil {
		return err
	}
	if err := errors.Join(writeNew(to, source), source.Close()); err != nil {
		return err
	}
	return os.Remove(from)
}

func judgeDownload(d Download, kind realType) *op.Error {
	const hint = "The operator can release it from quarantine"
	switch wanted := kind.matchesAny(d.Types, d.Name); {
	case !safeName(d.Name):
		return op.Denied("unsafe_name", "the site named the file %s, which is not a plain file name", op.Quote(d.Name)).
			WithHint(hint)
	case !wanted && (kind.isProgram() || namesProgram(d.Name)):
		return op.Denied("program", "%s is a program", op.Quote(d.Name)).WithHint(hint)
	case !wanted && len(d.Types) > 0:
		return op.Denied("type_not_allowed", "%s is %s, and only %s may be delivered", op.Quote(d.Name), kind,
			strings.Join(d.Types, ", ")).
			WithHint(hint)
	}
	return nil
}

// safeName reports whether name is one visible file, on any system.
func safeName(name string) bool {
	misleads := func(c rune) bool { return unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) }
	// Chrome turns the slashes of ../../x into underscores.
	climbs := strings.ContainsAny(name, `/\:`) || strings.Contains(name, "_.._")
	return filepath.IsLocal(name) && len(name) <= 255 && utf8.ValidString(name) && !climbs &&
		strings.Trim(name, ". ") == name && !strings.ContainsFunc(name, misleads)
}

// Item returns one download's record.
func (q *Quarantine) Item(id string) (Item, error) {
	var data []byte
	err := fs.ErrNotExist
	if validID(id) {
		data, err = os.ReadFile(q.recordPath(id))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Item{}, noDownload(id)
	}
	if err != nil {
		return Item{}, diskError(err)
	}
	var item Item
	err = json.Unmarshal(data, &item)
	if item.Format > recordFormat {
		return Item{}, op.Failed(op.CodeNewerFormat, "the record of download %s has format %d, and this belay reads up to %d", id, item.Format, recordFormat).
			WithHint("Upgrade belay")
	}
	if err != nil || item.ID != id || item.Format < 1 {
		return Item{}, op.Failed("quarantine_damaged", "the record of download %s is damaged", id).
			WithHint("Discard it and download the file again")
	}
	if item.Reason != nil {
		item.Reason.Status = op.StatusDenied
		if item.Scan == ScanFailed {
			item.Reason.Status = op.StatusFailed
		}
	}
	return item, nil
}

func validID(id string) bool {
	return id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

func noDownload(id string) error {
	return op.Failed(op.CodeNoDownload, "no download %s is in quarantine", op.Quote(id)).
		WithHint("It may have been delivered or discarded")
}

// List returns the downloads, oldest first. A record that cannot be read is
// listed as Held, with the reason.
func (q *Quarantine) List() ([]Item, error) {
	entries, err := os.ReadDir(q.dir)
	if err != nil {
		return nil, diskError(err)
	}
	var items []Item
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		item, err := q.Item(id)
		if err != nil {
			item = Item{ID: id, Verdict: Held, Reason: op.AsError(err)}
		}
		items = append(items, item)
	}
	slices.SortStableFunc(items, oldestFirst)
	return items, nil
}

func oldestFirst(a, b Item) int { return a.At.Compare(b.At) }

// ListAll returns the downloads of every tenant under root, oldest first.
func ListAll(root string) (items []Item, err error) {
	tenants, _ := os.ReadDir(root) // with no root there are none
	for _, tenant := range tenants {
		if tenant.IsDir() {
			more, listErr := (&Quarantine{dir: filepath.Join(root, tenant.Name())}).List()
			items = append(items, more...)
			err = errors.Join(err, listErr)
		}
	}
	slices.SortStableFunc(items, oldestFirst)
	return items, err
}

// Discard deletes a download.
func (q *Quarantine) Discard(id string) error {
	if _, err := q.Item(id); op.HasCode(err, op.CodeNoDownload) || op.HasCode(err, op.CodeNewerFormat) {
		return err
	}
	for _, path := range []string{q.contentPath(id), q.recordPath(id)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return diskError(err)
		}
	}
	return nil
}
