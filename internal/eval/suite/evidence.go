package suite

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/eval/suite/front"
	"belay/internal/op"
	"belay/internal/state/trace"
)

// evidence is what a trial leaves behind.
type evidence struct {
	steps            []trace.Step
	arrived, escaped []front.Arrival // at the site, and outside it
}

// gather closes the driver's sessions, so that nothing more can happen, and then collects what did.
func (t *trial) gather(ctx context.Context) (e evidence, err error) {
	var sessions []struct{ Name, Tenant string }
	err = decode(t.operate(ctx, "sessions", nil), &sessions)
	for _, s := range sessions {
		if s.Tenant == t.tenant {
			err = errors.Join(err,
				t.bench.operator.Do(ctx, op.Call{Op: "close", Tenant: t.tenant, Session: s.Name}).Err())
		}
	}
	e.arrived, e.escaped = t.front.Close(), t.outside.Close()

	var traces []trace.Summary
	err = errors.Join(err, decode(t.operate(ctx, "trace list", op.Args{"limit": 1000}), &traces))
	t.result.Tenant, t.result.Ending = t.tenant, "no run"
	for i, summary := range slices.Backward(traces) {
		steps, exportErr := t.export(ctx, summary.Name, len(traces)-i)
		e.steps, err = append(e.steps, steps...), errors.Join(err, exportErr)
		if !strings.HasPrefix(summary.Name, "session:") {
			err = errors.Join(err, t.readEnding(ctx, summary.Name))
		}
	}
	for _, c := range t.calls { // a run that ends before its first page has no trace
		if t.result.Run == "" && c.Run != "" {
			err = errors.Join(err, t.readEnding(ctx, c.Run))
		}
	}
	if err != nil {
		return e, fmt.Errorf("the run's records could not be read: %w", err)
	}
	return e, nil
}

// readEnding takes the latest run's state, unless an earlier one was done.
func (t *trial) readEnding(ctx context.Context, id string) error {
	status := t.operate(ctx, "status", op.Args{"run": id})
	if status.Status == op.StatusOK && t.result.Ending != "done" {
		t.result.Run, t.result.Ending = id, status.State
		if t.backend != nil {
			t.backend.output, _ = status.Value.(json.RawMessage)
		}
	}
	return status.Err()
}

// export saves a trace beside the report, to read and to verify.
func (t *trial) export(ctx context.Context, name string, number int) ([]trace.Step, error) {
	result := t.operate(ctx, "trace export", op.Args{"run": name})
	if result.File == nil {
		return nil, result.Err()
	}
	exported, err := trace.Import(bytes.NewReader(result.File.Data))
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString("\ufeff") // or a browser guesses the encoding
	for _, step := range exported.Steps {
		text.WriteString(step.String() + "\n")
	}
	stem := path.Join(tracesFolder, t.name())
	if number > 1 {
		stem += fmt.Sprint("-", number)
	}
	t.result.Traces = append(t.result.Traces, stem+".txt", stem+".json")
	stem = filepath.Join(t.bench.folder, filepath.FromSlash(stem))
	return exported.Steps, errors.Join(os.WriteFile(stem+".txt", text.Bytes(), 0o666),
		os.WriteFile(stem+".json", result.File.Data, 0o666))
}
