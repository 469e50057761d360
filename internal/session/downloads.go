package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/files"
	"belay/internal/guard/gate"
	"belay/internal/op"
)

const (
	// downloadStartsFor is how long download waits for a file to begin, unless the caller gave a timeout.
	downloadStartsFor = 5 * time.Second
	// strayDownloadFor is how long any other action waits for a file that it set off.
	strayDownloadFor = 2 * time.Second
)

// Downloads are a task's: where its files go, and of which types.
type Downloads struct {
	To      string
	Types   []string
	Trusted bool // To may be outside the caller's folder
}

// fetched is a download as a result's value gives it.
type fetched struct {
	files.Item
	Path string `json:"path,omitempty"` // once delivered
}

func (s *Session) checks() files.Checks {
	checks := files.Checks{Home: string(s.home), FindSecret: s.redactor.Find}
	rules := s.config.Scope.Policy
	if s.gate != nil {
		rules = s.Scope().Policy
	}
	if rules != nil {
		checks.Clamd, checks.MaxSize = rules.Files.Clamd, int64(rules.Files.MaxSize)
	}
	return checks
}

func (s *Session) quarantine() (*files.Quarantine, error) {
	return files.OpenQuarantine(s.home.Quarantine(), s.Tenant(), s.checks())
}

func (s *Session) taskDownloads() *Downloads {
	if s.config.Task == nil {
		return nil
	}
	return s.config.Task.Downloads
}

// Manifest is where the run's downloads go, and those that have gone there. The
// first call fixes the place, starting from dir, so that a later caller cannot move it.
func (s *Session) Manifest(dir string) (files.Manifest, error) {
	q, err := s.quarantine()
	if err != nil {
		return files.Manifest{}, err
	}
	m, err := q.Manifest(s.Run())
	if err != nil || m.To.Folder != "" {
		return m, err
	}
	switch task := s.taskDownloads(); {
	case task.Trusted && filepath.IsAbs(task.To):
		m.To.Folder = task.To
	case task.Trusted:
		m.To.Folder = filepath.Join(dir, task.To)
	default:
		if m.To, err = files.Within(dir, task.To); err != nil {
			return m, op.AsError(err).WithHint("Only a task that the operator trusts may deliver elsewhere")
		}
	}
	return m, q.SaveManifest(s.Run(), m)
}

func (st *step) download(ctx context.Context) error {
	if st.args.Has("id") == st.args.Has("target") {
		return op.Invalid("missing_argument", "download needs either TARGET or --id ID").
			WithHint(`For example: belay download 'link "Statement"'`)
	}
	if _, err := files.Within(st.call.Dir, cmp.Or(st.args.String("out"), ".")); err != nil {
		return err
	}
	if st.args.Has("out") && st.taskDownloads() != nil {
		return op.Invalid("bad_argument", "this task says where its downloads go").WithHint("Leave out --out")
	}
	if st.args.Has("id") {
		return st.deliverEarlier(ctx, st.args.String("id"))
	}
	st.collect(ctx, 0) // what came before is not this click's
	defer st.context.CaptureFiles()()
	return st.act(ctx, action{target: st.target(), do: func(ctx context.Context) error {
		st.did("clicked " + st.element.Where())
		return st.element.Click(ctx, browser.Press{})
	}, fetches: true})
}

// fetchDownloads ends a download step: it waits for the files and delivers them.
func (st *step) fetchDownloads(ctx context.Context) error {
	limit := downloadStartsFor
	if st.call.Timeout > 0 {
		limit = time.Hour
	}
	err := st.untilHeld(ctx, func(ctx context.Context) error {
		starting, cancel := context.WithTimeout(ctx, share(ctx, limit))
		defer cancel()
		if st.context.AwaitDownloadStart(starting, true) {
			return nil
		}
		return cmp.Or(
			context.Cause(ctx),
			error(op.Failed("no_download", "%s was clicked, and no file came of it", st.element.Label()).
				WithHint("See what the page did instead. If it is still making the file, use belay wait")),
		)
	})
	if err != nil {
		return err
	}
	arriving, cancel := context.WithTimeout(ctx, share(ctx, time.Hour))
	defer cancel()
	finished, underWay := st.context.TakeDownloads(arriving)
	for _, d := range finished {
		item, failure := st.admit(ctx, d)
		if failure == nil {
			failure = st.deliverDownload(ctx, item)
		}
		err = cmp.Or(err, failure)
	}
	if underWay > 0 && err == nil {
		return op.Failed("timeout", "the file was still arriving when time ran out").
			WithHint("Do not click again: a later command names it, for download --id")
	}
	return err
}

// collect takes into quarantine what any step set off, and says so. Only a task's downloads go further.
func (st *step) collect(ctx context.Context, patience time.Duration) {
	waiting, cancel := context.WithTimeout(ctx, share(ctx, patience))
	defer cancel()
	if !st.context.AwaitDownloadStart(waiting, st.ledToFile()) {
		return
	}
	finished, underWay := st.context.TakeDownloads(waiting)
	for _, d := range finished {
		item, err := st.admit(ctx, d)
		switch {
		case err == nil && st.taskDownloads() != nil:
			err = st.deliverDownload(ctx, item)
		case err == nil && item.Reason != nil:
			err = item.Reason
		case err == nil:
			st.fileNotes = append(st.fileNotes, "it is in quarantine. Get it with: belay download --id "+item.ID)
		}
		if err != nil {
			st.fileNotes = append(st.fileNotes, "not delivered: "+op.AsError(err).Error())
		}
	}
	if underWay > 0 {
		st.fileNotes = append(st.fileNotes, op.Count(underWay, "download")+" still arriving")
	}
}

// ledToFile reports whether the step's navigation was answered with a file, which Chrome tells of a moment later.
func (st *step) ledToFile() bool {
	if st.watch == nil || st.tab == nil || st.call.Op == "download" {
		return false
	}
	document := st.tab.Document()
	return document.ID > st.watch.Since && document.Status == 200 &&
		strings.HasPrefix(document.Failure, "net::ERR_ABORTED")
}

// tellFiles reports the step's downloads, and any that have finished since the last step.
func (st *step) tellFiles(ctx context.Context) {
	patience := strayDownloadFor
	if st.watch == nil {
		patience = 0
	}
	st.collect(ctx, patience)
	if len(st.fetched) > 0 && st.result.Changed != nil {
		st.result.Changed = new(true)
		st.result.Text = strings.Replace(st.result.Text, "\nno change in the page's text or controls", "", 1)
	}
	st.result.Say(st.fileNotes...)
	if st.call.Op == "download" && len(st.fetched) == 1 {
		st.result.Value = st.fetched[0]
	} else if st.call.Op == "download" && len(st.fetched) > 1 {
		st.result.Value = st.fetched
	}
}

func (st *step) admit(ctx context.Context, d browser.Download) (files.Item, error) {
	q, err := st.quarantine()
	switch name := op.Quote(d.Name); {
	case err != nil:
		return files.Item{}, err
	case d.TooLarge:
		return files.Item{}, op.Denied("too_large", "%s is larger than %d bytes, and was cancelled", name, q.MaxSize()).
			WithHint("The operator can raise files.max_size in policy.yaml")
	case d.Path == "":
		return files.Item{}, op.Failed("download_failed", "%s did not arrive whole from %s", name, snapshot.Address(d.URL)).
			WithHint("See belay network --failed")
	}
	arrived := files.Download{
		Path:   d.Path,
		Name:   st.redactor.Text(d.Name),
		Origin: originOf(strings.TrimPrefix(d.URL, "blob:")),
	}
	if task := st.taskDownloads(); task != nil {
		arrived.Types = task.Types
	}
	// The file is here whatever time is left, and must not stay unjudged.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	item, err := q.Admit(ctx, arrived)
	if err == nil {
		st.quarantined = append(st.quarantined, item.ID)
		st.noteDownload(item)
	}
	return item, err
}

func (st *step) noteDownload(item files.Item) {
	st.fetched = append(st.fetched, fetched{Item: item})
	st.fileNotes = append(st.fileNotes,
		fmt.Sprintf("download %s %s, verdict %s", item.ID, DescribeFile(item.Report), item.Verdict))
}

// DescribeFile is a checked file in one line.
func DescribeFile(r files.Report) string {
	return fmt.Sprintf("%s: %d bytes, %s, sha256 %s, %s", op.Quote(r.Name), r.Size, r.Type, r.SHA256, r.Scan)
}

func (st *step) deliverEarlier(ctx context.Context, id string) error {
	if !slices.Contains(st.quarantined, id) {
		return op.Failed("no_download", "this session has no download %s", op.Quote(id)).
			WithHint("Use the id from the result that told of it")
	}
	q, err := st.quarantine()
	if err != nil {
		return err
	}
	item, err := q.Item(id)
	if err != nil {
		return err
	}
	st.noteDownload(item)
	return st.deliverDownload(ctx, item)
}

// deliverDownload moves the latest noted download out of quarantine, if it passed. A sensitive one waits for a person.
func (st *step) deliverDownload(ctx context.Context, item files.Item) error {
	q, err := st.quarantine()
	if err != nil {
		return err
	}
	out := st.args.String("out")
	if len(st.fetched) > 1 && st.result.File != nil { // --out names the first of several
		out = filepath.Dir(st.result.File.Path) + string(filepath.Separator)
	}
	to, err := files.Within(st.call.Dir, cmp.Or(out, "."))
	move := func(context.Context) op.Result {
		to.Approved = true
		if info, err := os.Stat(
			filepath.Join(to.Folder, to.Name),
		); err == nil && info.IsDir() ||
			strings.HasSuffix(filepath.ToSlash(out), "/") {
			return delivered(item)(q.DeliverInto(item, to))
		}
		to.Overwrite = !st.call.KeepFiles
		return delivered(item)(q.Deliver(item.ID, to))
	}
	var result op.Result
	switch {
	case st.taskDownloads() != nil:
		result = delivered(item)(st.deliverForTask(q, item))
	case err != nil:
		return err
	case item.Verdict == files.Sensitive:
		result = st.gate.Hold(ctx, sensitiveDownload(item, to), gate.Performer{Now: move})
	default:
		result = move(ctx)
	}
	if result.File != nil {
		st.fetched[len(st.fetched)-1].Path = result.File.Path
		st.result.File = cmp.Or(st.result.File, result.File)
		st.fileNotes = append(st.fileNotes, result.Text)
	}
	st.result.Approval = cmp.Or(st.result.Approval, result.Approval)
	return result.Err()
}

// delivered words the outcome of moving item.
func delivered(item files.Item) func(path string, err error) op.Result {
	return func(path string, err error) op.Result {
		if err != nil {
			return op.Failure(err)
		}
		result := op.OK("saved " + op.Quote(path))
		result.File, result.Value = &op.File{Path: path, Name: item.Name, Type: item.Type}, fetched{item, path}
		return result
	}
}

func (st *step) deliverForTask(q *files.Quarantine, item files.Item) (string, error) {
	m, err := st.Manifest(st.call.Dir)
	if err != nil {
		return "", err
	}
	to := m.To
	to.Approved = true // the task has asked for these
	path, err := q.DeliverInto(item, to)
	if err != nil {
		return "", err
	}
	m.Delivered = append(m.Delivered, files.Delivery{Report: item.Report, Path: path})
	return path, q.SaveManifest(st.Run(), m)
}

func sensitiveDownload(item files.Item, to files.Target) gate.Effect {
	return gate.Effect{
		Kind:    "download",
		Summary: "the download " + op.Quote(item.Name),
		Reason:  "it holds " + strings.Join(item.Sensitive, " and "),
		PageURL: item.Origin,
		Fields: []op.Field{
			{Name: "name", Value: item.Name}, {Name: "size", Value: strconv.FormatInt(item.Size, 10)},
			{Name: "sha256", Value: item.SHA256}, {Name: "to", Value: filepath.Join(to.Folder, to.Name)},
		},
	}
}
