package records

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/session"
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
		if item.Reason != nil {
			result.Say("  " + item.Reason.Message)
		}
	}
	result.Value, result.Text = append([]files.Item{}, items...), cmp.Or(result.Text, "nothing is in quarantine")
	return result, err
}

func (rec *Records) ReleaseDownload(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	to := files.Target{Folder: call.Dir, Name: call.Args.String("out")}
	switch {
	case who.Remote && call.Dir == "":
		return op.Result{}, auth.ErrNotRemote("releasing a download in the console",
			"Run belay quarantine release, which saves it where you are")
	case who.Remote && call.Args.Has("out") && !filepath.IsLocal(to.Name):
		return op.Result{}, auth.ErrNotRemote("an out that leaves the working folder", "Give a plain name")
	case filepath.IsAbs(to.Name):
		to.Folder, to.Name = filepath.Split(to.Name)
	}
	q, err := rec.quarantineOf(call.Tenant)
	if err != nil {
		return op.Result{}, err
	}
	path, err := q.Release(ctx, call.Args.String("id"), to)
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("saved " + op.Quote(path))
	result.File = &op.File{Path: path}
	return result, nil
}

func (rec *Records) DiscardDownload(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	q, err := rec.quarantineOf(call.Tenant)
	if err == nil {
		err = q.Discard(call.Args.String("id"))
	}
	if err != nil {
		return op.Result{}, err
	}
	return op.OK("deleted " + call.Args.String("id")), nil
}
