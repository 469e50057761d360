package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"belay/internal/client/wire"
	"belay/internal/op"
)

// untilSignal gives a context that Ctrl-C or SIGTERM ends. A second signal ends the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// decisionOf is the operation that a person's answer asks for, or "" to decide later.
func decisionOf(answer string) string {
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return "approve"
	case "n", "no":
		return "reject"
	}
	return ""
}

// askAtHolds has the person at the terminal decide each write that run, call or
// script holds. Whatever they leave undecided stays suspended.
func (a *app) askAtHolds(ctx context.Context, daemon wire.Client, name string, result op.Result) op.Result {
	if !slices.Contains([]string{"run", "call", "script"}, name) || !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return result
	}
	answers := bufio.NewScanner(os.Stdin)
	for result.Status == op.StatusWaiting && result.Approval != nil {
		id := result.Approval.ID
		pending := daemon.Do(ctx, a.call("approvals", nil))
		if pending.Status != op.StatusOK { // a terminal alone does not make an operator
			return result
		}
		fmt.Fprintf(os.Stderr, "%s\n%s\nSend it? [yes, no, or Enter to decide later] ", result.Text,
			entryOf(pending.Text, id))
		answers.Scan()
		decision := decisionOf(answers.Text())
		if decision == "" {
			return result
		}
		// Waiting on an approval that could not be decided would only hide why.
		decided := daemon.Do(ctx, a.call(decision, op.Args{"id": id}))
		if decided.Status != op.StatusOK && decided.Approval == nil {
			return decided
		}
		result = saveFiles(daemon.Do(ctx, a.call("wait", op.Args{"approval": id})))
	}
	return result
}

// decider asks the person at the terminal, whose rights the model never has.
func (a *app) decider(person wire.Client) func(context.Context, op.Result) bool {
	return func(ctx context.Context, held op.Result) bool {
		id := held.Approval.ID
		pending := person.Do(ctx, a.call("approvals", nil))
		if pending.Status != op.StatusOK {
			return false
		}
		fmt.Fprintf(os.Stderr, "%s\nApprove it? [yes, no, or Enter to decide later] ", entryOf(pending.Text, id))
		typed := make(chan string, 1)
		go func() {
			var word string
			_, _ = fmt.Scanln(&word) // an empty line is an answer too
			typed <- word
		}()
		select {
		case <-ctx.Done():
			return false
		case word := <-typed:
			decision := decisionOf(word)
			if decision == "" {
				return false
			}
			decided := person.Do(ctx, a.call(decision, op.Args{"id": id}))
			if decided.Status != op.StatusOK {
				fmt.Fprintln(os.Stderr, decided.String())
			}
			return decided.Status == op.StatusOK || decided.Approval != nil
		}
	}
}

// entryOf is one approval's part of the list that approvals prints: its line, and those indented under it.
func entryOf(list, id string) string {
	var entry []string
	for line := range strings.SplitSeq(list, "\n") {
		if strings.HasPrefix(line, id+" ") || len(entry) > 0 && strings.HasPrefix(line, " ") {
			entry = append(entry, line)
		} else if len(entry) > 0 {
			break
		}
	}
	return strings.Join(entry, "\n")
}
