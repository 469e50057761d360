package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
)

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
