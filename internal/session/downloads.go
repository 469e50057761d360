package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/guard/files"
	"belay/internal/guard/gate"
	"belay/internal/op"
)

const (
	// downloadStartTimeout is how long download waits for a file to begin, unless the caller gave a timeout.
	downloadStartTimeout = 5 * time.Second
	// strayDownloadTimeout is how long any other action waits for a file that it set off.
	strayDownloadTimeout = 2 * time.Second
)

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

// Manifest is that of the run's downloads.
func (s *Session) Manifest(dir string) (files.Manifest, error) { return s.inbox.Manifest(dir) }

func (st *step) download(ctx context.Context) error {
	if st.args.Has("id") == st.args.Has("target") {
		return op.Invalid("missing_argument", "download needs either TARGET or --id ID").
			WithHint(`For example: belay download 'link "Statement"'`)
	}
	if _, err := files.Within(st.call.Dir, cmp.Or(st.args.String("out"), ".")); err != nil {
		return err
	}
	if st.args.Has("out") && st.inbox.Terms != nil {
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
	limit := downloadStartTimeout
	if st.call.Timeout > 0 {
		limit = time.Hour
	}
	err := st.untilHeld(ctx, func(ctx context.Context) error {
		starting, cancel := context.WithTimeout(ctx, share(ctx, limit))
		defer cancel()
		if st.context.AwaitDownloadStart(starting, true) {
			return nil
		}
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		return op.Failed(op.CodeNoDownload, "%s was clicked, and no file came of it", st.element.Label()).
			WithHint("See what the page did instead. If it is still making the file, use belay wait")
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
		return op.Failed(op.CodeTimeout, "the file was still arriving when time ran out").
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
		case err == nil && st.inbox.Terms != nil:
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
	patience := strayDownloadTimeout
	if st.watch == nil {
		patience = 0
	}
	st.collect(ctx, patience)
	prompts := st.context.TakePrompts()
	st.fileNotes = append(prompts, st.fileNotes...)
	if len(st.fetched)+len(prompts) > 0 && st.result.Changed != nil {
		st.result.Changed = new(true)
		st.result.Text = strings.Replace(st.result.Text, "\n"+noChange, "", 1)
	}
	st.result.Say(st.fileNotes...)
	if st.call.Op == "download" && len(st.fetched) == 1 {
		st.result.Value = st.fetched[0]
	} else if st.call.Op == "download" && len(st.fetched) > 1 {
		st.result.Value = st.fetched
	}
}

func (st *step) admit(ctx context.Context, d browser.Download) (files.Item, error) {
	item, err := st.inbox.Admit(ctx, d)
	if err == nil {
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
	item, err := st.inbox.Item(id)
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
		to.Approved, to.Reuse = true, st.call.KeepFiles
		info, err := os.Stat(filepath.Join(to.Folder, to.Name))
		if err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(out), "/") {
			return delivered(item)(q.DeliverInto(item, to))
		}
		to.Overwrite = !st.call.KeepFiles
		if task := st.config.Task; task != nil && st.call.KeepFiles {
			to.Owner = fmt.Sprintf("%q %q %q", task.Name, task.Key, task.Inputs)
		}
		return delivered(item)(q.Deliver(item.ID, to))
	}
	var result op.Result
	switch {
	case st.inbox.Terms != nil:
		result = delivered(item)(st.inbox.DeliverForTask(st.call.Dir, item))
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
