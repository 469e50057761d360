package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"belay/internal/op"
)

// learn turns a run that is done into a helper: the first, if that was asked
// for, or a repair beside one that failed. Nothing that runs is ever replaced.
func (d *driver) learn(ctx context.Context, done *op.Result) {
	if !d.Learn && !d.Repair {
		return
	}
	args := map[string]any{"do": "helper learn", "run": d.Run}
	repaired := op.Clip(d.Task.Helper, 80) + "-" + d.Run
	if d.Repair {
		args["name"] = repaired
	}
	learned := d.tool(ctx, "code", args)
	if learned.Status != op.StatusOK {
		done.Say("no helper was saved: " + learned.Err().Error())
		return
	}
	done.Files = append(done.Files, learned.Files...)
	if !d.Repair {
		done.Say(learned.Text)
		return
	}
	failed, proposed := "helpers/"+d.Task.Helper+".ts", "helpers/"+repaired+".ts"
	read := func(path string) string { return d.tool(ctx, "file", map[string]any{"do": "get", "path": path}).Text }
	done.Say("the helper " + d.Task.Helper + " failed, and is unchanged. A repair is proposed, not yet proven:")
	for line := range strings.Lines(udiff.Unified(failed, proposed, read(failed), read(proposed))) {
		done.Say(op.Printable(strings.TrimSuffix(line, "\n")))
	}
	for line := range strings.Lines(learned.Text) {
		if strings.HasPrefix(line, "look over: ") {
			done.Say(strings.TrimSpace(line))
		}
	}
	done.Say(
		fmt.Sprintf("prove it with: belay helper prove %s --task %s", repaired, op.Quote(d.Path)),
		fmt.Sprintf("then move %s to %s", op.Quote(filepath.Join(d.Base.Workspace, proposed)),
			op.Quote(filepath.Join(d.Base.Workspace, failed))),
	)
}
