// Package downloads takes the files that a session's browser has fetched into quarantine, and delivers a run's.
// It must never hand on a file that has not been checked, nor one of another session's.
package downloads

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
)

// Terms are a task's: where its files go, and of which types.
type Terms struct {
	To      string
	Types   []string
	Trusted bool // To may be outside the caller's folder
}

// Inbox is one session's downloads. The session's turn guards it.
type Inbox struct {
	// Quarantine opens the tenant's, with the checks that are in force now.
	Quarantine func() (*files.Quarantine, error)
	Redactor   *redact.Redactor
	files.Source
	Terms *Terms // nil unless the session's task asks for files

	admitted []string // their ids
}

// Admit checks a file that the browser has finished with.
func (in *Inbox) Admit(ctx context.Context, d browser.Download) (files.Item, error) {
	q, err := in.Quarantine()
	name := op.Quote(d.Name)
	switch {
	case err != nil:
		return files.Item{}, err
	case d.TooLarge:
		return files.Item{}, op.Denied(op.CodeTooLarge, "%s is larger than %d bytes, and was cancelled", name,
			q.MaxSize()).
			WithHint("The operator can raise files.max_size in policy.yaml")
	case d.Path == "":
		from := snapshot.Address(d.URL)
		return files.Item{}, op.Failed("download_failed", "%s did not arrive whole from %s", name, from).
			WithHint("See belay network --failed")
	}
	arrived := files.Download{Path: d.Path, Name: in.Redactor.Text(d.Name), Source: in.Source}
	if origin, err := policy.ParseOrigin(strings.TrimPrefix(d.URL, "blob:")); err == nil {
		arrived.Origin = origin.String()
	}
	if in.Terms != nil {
		arrived.Types = in.Terms.Types
	}
	// The file is here whatever time is left, and must not stay unjudged.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	item, err := q.Admit(ctx, arrived)
	if err == nil {
		in.admitted = append(in.admitted, item.ID)
	}
	return item, err
}

// Item is one of the session's own files in quarantine.
func (in *Inbox) Item(id string) (files.Item, error) {
	if !slices.Contains(in.admitted, id) {
		return files.Item{}, op.Failed(op.CodeNoDownload, "this session has no download %s", op.Quote(id)).
			WithHint("Use the id from the result that told of it")
	}
	q, err := in.Quarantine()
	if err != nil {
		return files.Item{}, err
	}
	return q.Item(id)
}

// Manifest is where the run's downloads go, and those that have gone there. The
// first call fixes the place, starting from dir, so that a later caller cannot move it.
func (in *Inbox) Manifest(dir string) (files.Manifest, error) {
	q, err := in.Quarantine()
	if err != nil {
		return files.Manifest{}, err
	}
	m, err := q.Manifest(in.Run)
	if err != nil || m.To.Folder != "" {
		return m, err
	}
	m.To, err = in.Terms.target(dir)
	if err != nil {
		return m, err
	}
	return m, q.SaveManifest(in.Run, m)
}

func (t *Terms) target(dir string) (files.Target, error) {
	switch {
	case t.Trusted && filepath.IsAbs(t.To):
		return files.Target{Folder: t.To}, nil
	case t.Trusted:
		return files.Target{Folder: filepath.Join(dir, t.To)}, nil
	}
	to, err := files.Within(dir, t.To)
	if err != nil {
		return to, op.AsError(err).WithHint("Only a task that the operator trusts may deliver elsewhere")
	}
	return to, nil
}

// DeliverForTask moves a file to where its run's downloads go, and gives its path.
func (in *Inbox) DeliverForTask(dir string, item files.Item) (string, error) {
	q, err := in.Quarantine()
	if err != nil {
		return "", err
	}
	m, err := in.Manifest(dir)
	if err != nil {
		return "", err
	}
	to := m.To
	to.Approved = true // the task has asked for these
	to.Reuse = true
	path, err := q.DeliverInto(item, to)
	if err != nil {
		return "", err
	}
	m.Delivered = append(m.Delivered, files.Delivery{Report: item.Report, Path: path})
	return path, q.SaveManifest(in.Run, m)
}
