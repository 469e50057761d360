package daemon

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/session"
)

func (d *Daemon) inQuarantine(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	checks := files.Checks{Home: string(d.home)}
	if rules := d.policy.current(); rules != nil {
		checks.Clamd = rules.Files.Clamd
	}
	q, err := files.OpenQuarantine(d.home.Quarantine(), call.Tenant, checks)
	if err != nil {
		return op.Result{}, err
	}
	id, result := call.Args.String("id"), op.OK("")
	switch call.Op {
	case "quarantine discard":
		if err = q.Discard(id); err == nil {
			result.Say("deleted " + id)
		}
	case "quarantine release":
		to := files.Target{Folder: call.Dir, Name: call.Args.String("out")}
		if filepath.IsAbs(to.Name) {
			to.Folder, to.Name = filepath.Split(to.Name)
		}
		var path string
		if path, err = q.Release(ctx, id, to); err == nil {
			result.Text, result.File = "saved "+op.Quote(path), &op.File{Path: path}
		}
	default:
		var items []files.Item
		items, err = q.List()
		for _, item := range items {
			result.Say(
				fmt.Sprintf("%s %s from %s, verdict %s", item.ID, session.DescribeFile(item.Report), item.Origin,
					item.Verdict),
			)
			if item.Reason != nil {
				result.Say("  " + item.Reason.Message)
			}
		}
		result.Value, result.Text = append([]files.Item{}, items...), cmp.Or(result.Text, "nothing is in quarantine")
	}
	return result, err
}
