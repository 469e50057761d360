package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

func (rec *Records) quarantineOf(tenant string) (*files.Quarantine, error) {
	checks := files.Checks{Home: string(rec.Home)}
	if rules := rec.Policy.Current(); rules != nil {
		checks.Clamd = rules.Files.Clamd
	}
	return files.OpenQuarantine(rec.Home.Quarantine(), tenant, checks)
}

func (rec *Records) ListQuarantine(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	q, err := rec.quarantineOf(call.Tenant)
	if err != nil {
		return op.Result{}, err
	}
	items, err := q.List()
	result := op.OK("")
	for _, item := range items {
		file := session.DescribeFile(item.Report)
		result.Say(fmt.Sprintf("%s %s from %s, verdict %s", item.ID, file, item.Origin, item.Verdict))
		if item.Session != "" {
			result.Say("  in " + trace.For(item.Tenant, item.Session, item.Run).Name + ", at " +
				item.At.Format("2006-01-02 15:04:05Z"))
		}
		if item.Reason != nil {
			result.Say("  " + item.Reason.Message)
		}
	}
	result.Value, result.Text = append([]files.Item{}, items...), cmp.Or(result.Text, "nothing is in quarantine")
	return result, err
}

// Quarantined lists the downloads of every tenant that the caller reaches.
func (v View) Quarantined(ctx context.Context) ([]files.Item, error) {
	items, err := files.ListAll(v.rec.Home.Quarantine())
	if err != nil || len(items) == 0 {
		return []files.Item{}, err
	}
	alerts, err := v.rec.Store.DownloadAlerts(ctx)
	for i, item := range items {
		items[i].Source = sourceOf(item, alerts)
		if items[i].Tenant == "" && v.rec.holds(cmp.Or(v.who.Tenant, policy.DefaultTenant), item.ID) {
			items[i].Tenant = cmp.Or(v.who.Tenant, policy.DefaultTenant)
		}
	}
	return slices.DeleteFunc(items, func(item files.Item) bool {
		return item.Tenant == "" || !v.who.Reaches(item.Tenant)
	}), err
}

func (rec *Records) holds(tenant, id string) bool {
	q, err := rec.quarantineOf(tenant)
	if err == nil {
		_, err = q.Item(id)
	}
	return !op.HasCode(err, op.CodeNoDownload)
}

// sourceOf is whose a download is. Where its record does not say, its alert does.
func sourceOf(item files.Item, alerts []store.Alert) files.Source {
	i := slices.IndexFunc(alerts, func(a store.Alert) bool { return a.Subject == item.ID })
	if item.Tenant != "" || i < 0 {
		return item.Source
	}
	source := files.Source{Tenant: alerts[i].Tenant, Session: alerts[i].Session}
	if alerts[i].Task != "" {
		source.Run = alerts[i].Trace
	}
	return source
}

func (rec *Records) ReleaseDownload(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	to := files.Target{Folder: call.Dir, Name: call.Args.String("out")}
	switch {
	case who.Remote && call.Args.Has("out") && !filepath.IsLocal(to.Name):
		return op.Result{}, auth.ErrNotRemote("an out that leaves the working folder", "Give a plain name")
	case filepath.IsAbs(to.Name):
		to.Folder, to.Name = filepath.Split(to.Name)
	}
	q, err := rec.quarantineOf(call.Tenant)
	if err != nil {
		return op.Result{}, err
	}
	item, err := q.Item(call.Args.String("id"))
	if err != nil {
		return op.Result{}, err
	}
	var result op.Result
	if who.Remote && call.Dir == "" {
		result, err = releaseToBrowser(ctx, q, item.ID, to.Name)
	} else {
		var path string
		path, err = q.Release(ctx, item.ID, to)
		result = op.Result{Status: op.StatusOK, Text: "saved " + op.Quote(path), File: &op.File{Path: path}}
	}
	if err != nil {
		return op.Result{}, err
	}
	rec.noteDisposal(ctx, who, call, item)
	return result, nil
}

// releaseToBrowser puts a download in the result, for a console that has no folder of this machine's.
func releaseToBrowser(ctx context.Context, q *files.Quarantine, id, name string) (op.Result, error) {
	folder, err := os.MkdirTemp("", "belay-release-")
	if err != nil {
		return op.Result{}, err
	}
	defer os.RemoveAll(folder)
	path, err := q.Release(ctx, id, files.Target{Folder: folder, Name: name})
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("released " + op.Quote(filepath.Base(path)) + " to this browser")
	result.File = &op.File{Name: filepath.Base(path)}
	result.File.Data, err = os.ReadFile(path)
	return result, err
}

func (rec *Records) DiscardDownload(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	q, err := rec.quarantineOf(call.Tenant)
	if err != nil {
		return op.Result{}, err
	}
	item, _ := q.Item(call.Args.String("id")) // a damaged record can still be discarded
	item.ID = call.Args.String("id")
	if err := q.Discard(item.ID); err != nil {
		return op.Result{}, err
	}
	rec.noteDisposal(ctx, who, call, item)
	return op.OK("deleted " + item.ID), nil
}

// noteDisposal records who released or discarded a download, in its trace and on its alert.
func (rec *Records) noteDisposal(ctx context.Context, who auth.Caller, call op.Call, item files.Item) {
	ctx = context.WithoutCancel(ctx)
	alerts, err := rec.Store.DownloadAlerts(ctx)
	for _, a := range alerts {
		if a.Subject == item.ID && a.ResolvedBy == "" {
			err = errors.Join(err, rec.Store.ResolveAlert(ctx, a.ID, who.Name()))
		}
	}
	source := sourceOf(item, alerts)
	source.Session = cmp.Or(source.Session, call.Session)
	step := trace.Step{
		Session: source.Session, Run: source.Run, Verb: call.Op, Approver: who.Name(), Status: op.StatusOK,
		Args: []op.Field{
			{Name: "id", Value: item.ID}, {Name: "name", Value: item.Name}, {Name: "sha256", Value: item.SHA256},
		},
	}
	owner := trace.For(call.Tenant, source.Session, source.Run)
	// The name was redacted when the file came in.
	err = errors.Join(err, rec.Trace.Record(ctx, owner, step, strings.Clone))
	if err != nil { // the file has gone, and whoever asked must be told so
		slog.Error("recording what became of a download", "download", item.ID, "error", err)
	}
}
