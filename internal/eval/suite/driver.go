package suite

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/agent"
	"belay/internal/agent/model"
	"belay/internal/client/wire"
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

// Command drives each task with an outside agent, which claims success by exiting with 0.
func Command(words []string) (Driver, error) {
	program, err := exec.LookPath(words[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return Driver{}, op.Invalid("bad_argument", "the agent cannot be run: %v", err).
			WithHint("Give its program and arguments after --")
	}
	return Driver{
		Name:     "command " + filepath.Base(program),
		Settings: words,
		Drive: func(ctx context.Context, a Assignment) (Claim, error) {
			return runAgent(ctx, a, program, words[1:])
		},
	}, nil
}

func runAgent(ctx context.Context, a Assignment, program string, args []string) (Claim, error) {
	log, err := os.Create(a.Log)
	if err != nil {
		return Claim{}, err
	}
	defer log.Close()
	listener, err := listenLoopback()
	if err != nil {
		return Claim{}, err
	}
	relayed := make(chan struct{})
	go func() { wire.RelayTo(ctx, listener, a.Do); close(relayed) }()
	defer func() { listener.Close(); <-relayed }()

	self, _ := os.Executable()
	prompt := "Do this task with the belay command line (see belay --help). Begin with: belay start " + taskFile +
		"\nEnd with belay finish, and exit with 0 only if the task is done.\n\n" + a.Task.Goal + "\n"
	usagePath := filepath.Join(a.Dir, "usage.json")
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = a.Dir
	command.Stdin = strings.NewReader(prompt)
	command.Stdout = log
	command.Stderr = log
	command.WaitDelay = time.Second
	command.Env = append(
		slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return strings.HasPrefix(variable, "BELAY_") && !strings.HasPrefix(variable, "BELAY_MODEL")
		}),
		wire.RelayVariable+"="+listener.Addr().String(),
		"BELAY_HOME="+filepath.Join(a.Dir, ".belay"),
		"BELAY_WORKSPACE="+a.workspace(),
		"BELAY="+self,
		"PATH="+filepath.Dir(self)+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"BELAY_TASK="+taskFile,
		"BELAY_GOAL="+a.Task.Goal,
		"BELAY_USAGE="+usagePath,
		fmt.Sprint("BELAY_SEED=", a.Seed),
	)
	endChildren := ownGroup(command)
	if err := command.Start(); err != nil {
		return Claim{}, fmt.Errorf("the agent could not be started: %w", err)
	}
	_ = command.Wait() // its state is read next
	endChildren()
	claim := Claim{Done: command.ProcessState.Success(), Why: command.ProcessState.String()}
	if data, err := os.ReadFile(usagePath); err == nil && json.Unmarshal(data, &claim.Usage) != nil {
		claim.Usage = nil
	}
	return claim, nil
}
