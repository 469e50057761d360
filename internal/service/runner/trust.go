package runner

import (
	"context"
	"strings"

	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
)

func (rn *Runner) TrustTask(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	parsed, err := run.Parse(call.Args)
	if err != nil {
		return op.Result{}, err
	}
	which := "task " + op.Quote(parsed.Name) + " (sha256 " + parsed.Hash[:12] + ") for tenant " + op.Quote(call.Tenant)
	var result op.Result
	if call.Args.Bool("remove") {
		result = op.OK("no longer trusting " + which + ". Runs that have begun keep their trust")
		err = rn.Store.DistrustTask(ctx, call.Tenant, parsed.Hash)
	} else {
		result = op.OK("trusting " + which + ". Any edit of the file ends that\n" + strings.TrimSpace(parsed.Explain()))
		err = rn.Store.TrustTask(ctx, call.Tenant, parsed.Hash, parsed.Name, who.Name())
	}
	if err != nil {
		return op.Result{}, err
	}
	result.Value = map[string]string{"name": parsed.Name, "hash": parsed.Hash}
	return result, nil
}
