package records

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/state/store"
	"belay/internal/state/trace"
	"belay/internal/state/vault"
)

// Records has the handlers of trace, quarantine and backup.
type Records struct {
	Store  *store.Store
	Trace  *trace.Log
	Vault  *vault.Vault
	Home   home.Dir
	Policy *policyfile.File
	Pool   *pool.Pool
	Runs   *run.Runs
	// PruneOthers drops what other services keep for a time only.
	PruneOthers func(context.Context) error

	pruning sync.Mutex // keeps retention away from a backup
}

func (rec *Records) ShowOrListTraces(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if call.Args.Has("run") {
		return rec.ShowTrace(ctx, who, call)
	}
	return rec.ListTraces(ctx, who, call)
}

func (rec *Records) ListTraces(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	summaries, err := rec.Trace.List(ctx, call.Tenant, cmp.Or(max(0, call.Args.Int("limit")), 20))
	summaries = slices.DeleteFunc(summaries, func(s trace.Summary) bool {
		session, outsideRun := trace.SessionOf(s.Name)
		if !outsideRun {
			row, _ := rec.Store.Run(ctx, call.Tenant, s.Name) // one that cannot be read is no bound agent's
			session = row.Session
		}
		return !who.Sees(session)
	})
	result := op.OK("")
	for _, s := range summaries {
		result.Say(
			fmt.Sprintf("%s %s, last at %s", s.Name, op.Count(s.Steps, "step"),
				s.Updated.Format("2006-01-02 15:04:05Z")),
		)
	}
	result.Value, result.Text = summaries, cmp.Or(result.Text, "no traces")
	return result, err
}

func (rec *Records) traceNamed(ctx context.Context, call op.Call) (trace.ID, error) {
	name, err := rec.Pool.RunNamed(ctx, call)
	return trace.For(call.Tenant, call.Session, name), err
}

func importedTrace(args op.Args) (trace.Exported, error) {
	if args.Has("run") {
		return trace.Exported{}, op.Invalid("bad_argument", "both a run and --file are given").WithHint("Give one")
	}
	return trace.Import(base64.NewDecoder(base64.StdEncoding, strings.NewReader(args.String("source"))))
}

func (rec *Records) ShowTrace(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	var steps []trace.Step
	var read func(trace.Artefact) ([]byte, error)
	id, err := rec.traceNamed(ctx, call)
	if call.Args.Has("file") {
		var exported trace.Exported
		exported, err = importedTrace(call.Args)
		steps, read = exported.Steps, func(a trace.Artefact) ([]byte, error) { return exported.Artefacts[a.Hash], nil }
	} else if err == nil {
		steps, err = rec.Trace.Steps(ctx, id)
		read = func(a trace.Artefact) ([]byte, error) { return rec.Trace.Artefact(id, a) }
	}
	if call.Args.Has("artefact") && err == nil {
		return saveArtefact(steps, call.Args, read)
	}
	result := op.OK("")
	steps = steps[min(len(steps), max(1, call.Args.Int("from"))-1):]
	for i, step := range steps {
		text := step.String()
		if i > 0 && len(result.Text)+len(text) > op.Budget && !call.Args.Bool("all") {
			result.Say(
				fmt.Sprintf("cut: %s. See them with belay trace show --from %d or --all",
					op.Count(len(steps)-i, "more step"), step.Seq),
			)
			break
		}
		result.Say(text)
	}
	result.Value = append([]trace.Step{}, steps...)
	return result, err
}

func saveArtefact(steps []trace.Step, args op.Args, read func(trace.Artefact) ([]byte, error)) (op.Result, error) {
	for _, step := range steps {
		for _, a := range step.Artefacts {
			if !strings.HasPrefix(a.Hash, args.String("artefact")) {
				continue
			}
			data, err := read(a)
			if err != nil {
				return op.Result{}, err
			}
			result := op.OK(fmt.Sprintf("from step %d", step.Seq))
			result.File = &op.File{Path: args.String("out"), Name: "artefact.txt", Type: "text/plain", Data: data}
			if a.Kind == trace.Screenshot {
				result.File.Name, result.File.Type = "screenshot.png", "image/png"
			}
			return result, nil
		}
	}
	return op.Result{}, op.Failed("no_artefact", "no step refers to a file whose hash starts with %s",
		op.Quote(args.String("artefact"))).
		WithHint("Only failed and sampled runs keep screenshots and snapshots")
}

func (rec *Records) VerifyTrace(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if call.Args.Has("file") {
		return rec.verifyExport(ctx, who, call.Args)
	}
	var summary trace.Summary
	id, err := rec.traceNamed(ctx, call)
	if err == nil {
		summary, err = rec.Trace.Verify(ctx, id)
	}
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK(
		fmt.Sprintf("ok trace %s is whole: %s, head %s", op.Quote(summary.Name), op.Count(summary.Steps, "step"),
			summary.Head),
	)
	result.Value = summary
	return result, nil
}

func (rec *Records) verifyExport(ctx context.Context, who auth.Caller, args op.Args) (op.Result, error) {
	exported, err := importedTrace(args)
	if err != nil {
		return op.Result{}, err
	}
	compared, err := rec.ViewOf(who).Compare(ctx, exported)
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK(fmt.Sprintf("ok trace %s %s: %s, head %s", op.Quote(exported.Name), compared.Finding,
		op.Count(len(exported.Steps), "step"), exported.Head))
	result.Say(compared.Detail)
	result.Value = exported.Summary()
	return result, nil
}

func (rec *Records) ExportTrace(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	var document bytes.Buffer
	id, err := rec.traceNamed(ctx, call)
	if err == nil {
		err = rec.Trace.Export(ctx, id, &document)
	}
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("exported trace " + id.Name)
	result.File = &op.File{
		Path: call.Args.String("out"),
		Name: "trace.json",
		Type: "application/json",
		Data: document.Bytes(),
	}
	return result, nil
}
