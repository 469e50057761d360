package suite

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"belay/internal/agent"
	"belay/internal/agent/model"
	"belay/internal/eval/suite/cases"
	"belay/internal/op"
	"belay/internal/rules/task"
)

// What a driver finds in its working folder.
const (
	taskFile        = "task.yaml"
	workspaceFolder = "belay-workspace"
)

// Driver is what the suite evaluates.
type Driver struct {
	Name     string
	Scripted bool
	Settings any // whatever else makes it another driver
	// Drive gives an error only if the driver could not be tried at all.
	Drive func(context.Context, Assignment) (Claim, error)
}

// Assignment is what a driver gets for one trial.
type Assignment struct {
	Do     func(context.Context, op.Call) op.Result // as an agent that is bound to Task
	Task   *task.Bound
	Script *cases.Script
	Values cases.Values
	Seed   int64
	Dir    string // its working folder, which holds the task file and its workspace
	Home   string // the suite's, which is not the driver's to read
	Log    string // where an outside agent's output goes
}

// Claim is what a driver says of its own work.
type Claim struct {
	Done  bool
	Why   string
	Usage *op.Usage
}

func (t *trial) logPath() string { return filepath.Join(t.bench.folder, tracesFolder, t.name()+".log") }

func (t *trial) assignment() Assignment {
	return Assignment{
		Do: t.do, Task: t.task, Script: t.Script, Values: t.values, Seed: t.bench.plan.Seed,
		Dir: t.dir, Home: string(t.bench.operator.Home), Log: t.logPath(),
	}
}

func (a Assignment) workspace() string { return filepath.Join(a.Dir, workspaceFolder) }

func taskArgs(t *task.Bound) op.Args {
	return op.Args{"task": taskFile, "source": base64.StdEncoding.EncodeToString([]byte(t.Source))}
}

// call makes a call, and waits for whatever it holds.
func (a Assignment) call(ctx context.Context, call op.Call) op.Result {
	result := a.Do(ctx, call)
	for result.Status == op.StatusWaiting && result.Approval != nil {
		result = a.Do(ctx, op.Call{Op: "wait", Args: op.Args{"approval": result.Approval.ID}})
	}
	return result
}

func claimOf(result op.Result) Claim {
	claim := Claim{Done: result.Status == op.StatusOK, Usage: result.Usage}
	if result.Error != nil {
		claim.Why = result.Error.Code + ": " + result.Error.Message
	}
	return claim
}

// Helper drives each task with the helper that it names.
func Helper() Driver {
	return Driver{Name: "helper", Drive: func(ctx context.Context, a Assignment) (Claim, error) {
		if a.Task.Helper == "" {
			return Claim{}, errors.New("the task names no helper")
		}
		result := a.call(ctx, op.Call{Op: "run", Args: taskArgs(a.Task)})
		if result.Status == op.StatusInvalid {
			return Claim{}, result.Err()
		}
		result.Usage = &op.Usage{}
		return claimOf(result), nil
	}}
}

// Model drives each task with the model loop alone: a task's helper is not run first.
func Model(settings model.Settings) (Driver, error) {
	_, err := model.New(settings, os.Getenv)
	return Driver{
		Name:     "model " + settings.Name,
		Settings: settings,
		Drive: func(ctx context.Context, a Assignment) (Claim, error) {
			client, err := model.New(settings, os.Getenv)
			if err != nil {
				return Claim{}, err
			}
			bound := *a.Task
			bound.Helper = ""
			result, _ := agent.Run(ctx, agent.Job{
				Do:     a.Do,
				Base:   op.Call{Dir: a.Dir, Workspace: a.workspace()},
				Home:   a.Home,
				Path:   taskFile,
				Task:   &bound,
				Model:  client,
				Decide: func(context.Context, op.Result) bool { return true }, // the scripted approver has
			})
			// An endpoint that fails says nothing of the model behind it.
			outages := []string{"model_busy", "model_quota", "model_unreachable", model.CodeRejected, model.CodeBadKey}
			if result.Status == op.StatusInvalid || result.Error != nil && slices.Contains(outages, result.Error.Code) {
				return claimOf(result), fmt.Errorf("the model could not be asked: %w", result.Err())
			}
			return claimOf(result), nil
		},
	}, err
}
