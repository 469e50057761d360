package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"belay/internal/browser"
	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy/fields"
)

// attachment is a checked copy that a page has been given.
type attachment struct {
	*files.Staged
	tab *browser.Tab
	to  *browser.Element
}

// attachments last as long as their session, since Chrome reads a file only when it is sent.
type attachments struct {
	mu   sync.Mutex
	list []attachment
}

func (a *attachments) all() []attachment {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.list)
}

func (a *attachments) add(one attachment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.list = append(a.list, one)
}

func (a *attachments) remove() (err error) {
	for _, one := range a.all() {
		err = errors.Join(err, one.Remove())
	}
	return err
}

func (st *step) upload(ctx context.Context) error {
	if len(st.args.Strings("file")) == 0 {
		return op.Invalid("missing_argument", "upload needs FILE").WithHint("Usage: belay upload TARGET FILE...")
	}
	var staged []*files.Staged
	attached := false
	defer func() {
		for _, file := range staged {
			if !attached {
				_ = file.Remove() // the daemon's next start clears what is left
			}
		}
	}()
	uploads := files.Uploads{Checks: st.checks(), Staging: st.home.Uploads()}
	if rules := st.Scope().Policy; rules != nil {
		uploads.Folders = rules.Files.UploadFrom
	}
	var paths []string
	for _, name := range st.args.Strings("file") {
		file, err := uploads.Stage(ctx, st.call.Dir, name)
		if err != nil {
			return err
		}
		staged, paths = append(staged, file), append(paths, file.Path)
	}
	if err := st.findFileField(ctx); err != nil {
		st.lookAgain(ctx, err)
		return err
	}
	for _, file := range staged {
		if err := st.checkNameIsFree(file, staged); err != nil {
			return err
		}
	}
	st.attaching = staged
	return st.act(ctx, action{do: func(ctx context.Context) error {
		attached = true
		st.did("attached " + op.Count(len(staged), "file") + " to " + st.element.Where())
		var reports []files.Report
		for _, file := range staged {
			st.result.Say("file " + DescribeFile(file.Report))
			reports = append(reports, file.Report)
			st.attached.add(attachment{file, st.tab, st.element})
		}
		dropped, err := st.element.Attach(ctx, paths)
		if err == nil {
			st.result.Value, st.result.Changed = reports, new(!dropped) // a page may accept a drop and ignore it
		}
		if dropped {
			_, listed, _ := strings.Cut(st.result.Text, "\n")
			st.did("dropped " + op.Count(len(staged), "file") + " on " + st.element.Where())
			st.result.Say(listed)
		}
		return err
	}})
}

// findFileField resolves the target, which may be hidden if it is a file input.
func (st *step) findFileField(ctx context.Context) (err error) {
	if err := st.needPage(ctx); err != nil {
		return err
	}
	st.element, err = st.resolve(ctx, st.target())
	if !op.HasCode(err, op.CodeNoMatch) {
		return err
	}
	target, _ := locator.Parse(st.target()) // resolve has parsed it
	matches, _ := st.tab.Match(ctx, target, true)
	if matches.Count == 0 {
		return err
	}
	hidden, ambiguous := matches.One(target)
	if ambiguous != nil {
		return ambiguous
	}
	if takes, refused := hidden.TakesFiles(ctx); !takes {
		return errors.Join(refused, err)
	}
	st.element = hidden
	return nil
}

// checkNameIsFree refuses a second file of one name on a page: an approver is shown each file by its name.
func (st *step) checkNameIsFree(file *files.Staged, others []*files.Staged) error {
	others = slices.Clone(others)
	for _, earlier := range st.attached.all() {
		if earlier.to.In(earlier.tab) && (earlier.tab != st.tab || earlier.to.Key != st.element.Key) {
			others = append(others, earlier.Staged)
		}
	}
	clashes := func(other *files.Staged) bool { return other.Name == file.Name && other.SHA256 != file.SHA256 }
	if slices.ContainsFunc(others, clashes) {
		return op.Invalid("name_taken", "an open page already has another file named %s", op.Quote(file.Name)).
			WithHint("Rename one of them, or reload that page")
	}
	return nil
}

// attachedFiles describes the files to the gate, as Chrome leaves their bytes out of a paused request.
func (st *step) attachedFiles() (list fields.Files) {
	add := func(one *files.Staged, onPage bool) {
		file := fields.File{Name: one.Name, Size: one.Size, SHA256: one.SHA256}
		list.Attached = append(list.Attached, file)
		if onPage {
			list.OnPage = append(list.OnPage, file)
		}
	}
	for _, one := range st.attached.all() {
		add(one.Staged, one.to.In(one.tab))
	}
	for _, one := range st.attaching {
		add(one, true)
	}
	return list
}
