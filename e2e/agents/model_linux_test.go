package agents

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/modeltest"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func TestModelRunAsksAtATerminal(t *testing.T) {
	t.Parallel()
	b, server := withModel(harness.New(t), "openai")
	site := harness.NewPurchase(b)
	for _, c := range []struct {
		answer string
		exit   int
	}{{"yes", 0}, {"no", 3}} {
		server.Then(modelSignsIn(), modelOrders(`"Quantity"`, c.answer))
		if c.exit == 0 {
			server.Then(modelSays("", modelFinishes))
		}
		exit, shown := b.AnswerAtTerminal(c.answer+"\n", modelRun(site.Task, c.answer)...)
		t.Log(shown)
		if exit != c.exit || site.Received() != 1 || !strings.Contains(shown, `total = "640.00"`) ||
			!strings.Contains(shown, `model: "Order them."`) {
			t.Errorf("answering %s gave exit %d and %d submissions", c.answer, exit, site.Received())
		}
	}
}

func TestModelsPlaceIsTakenByAConfinedAgent(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	b := harness.New(t).With("SELF="+self, "BELAY_MODEL_KEY=not-for-the-agent")
	site := harness.NewPurchase(b)
	b.Fails("gave_up", modelRun(site.Task, "A-1", "--agent", "echo all done")...)
	b.Fails("agent_failed", modelRun(site.Task, "A-1", "--agent", "exit 7")...).Has("exited with 7")

	script := fmt.Sprintf(`belay() { "$SELF" "$@"; }
exec > "$BELAY_WORKSPACE/log" 2>&1; cat; echo "key=$BELAY_MODEL_KEY."
belay start %q --session other --input quantity=5 --input ref=other
belay fill 'textbox "Username"' %s; belay fill 'textbox "Password"' --secret %s; belay click 'button "Sign in"'
belay select 'combobox "Item"' monitor-27; belay fill 'textbox "Quantity"' 2; belay fill 'textbox "Reference"' A-1
belay click 'button "Submit"'; belay approve a1`, site.Task, demo.User, demo.SecretName)
	held := b.Operator().Want(op.StatusWaiting, modelRun(site.Task, "A-1", "--agent", script, "--learn")...)
	log, _ := os.ReadFile(filepath.Join(b.Dir, "belay-workspace/log"))
	for _, want := range []string{
		"Request 2 27-inch monitors", "key=.", "bound to one set of the task's inputs", "denied operator_only",
	} {
		if !strings.Contains(string(log), want) || site.Received() != 0 {
			t.Fatalf("after %d submissions, the agent's log lacks %q:\n%s", site.Received(), want, log)
		}
	}
	done := b.Operator().ApproveAndContinue(held).Has("helpers/purchase-request.ts")
	if done.State != "done" || site.Received() != 1 {
		t.Errorf("the run is %s, after %d submissions", done.State, site.Received())
	}
}

func TestModelRunSurvivesItsCommand(t *testing.T) {
	t.Parallel()
	b, server := withModel(harness.New(t), "anthropic")
	site := harness.NewPurchase(b)
	// stall starts a command, and gives it once the model has been asked and will never answer.
	stall := func(ref string, first ...modeltest.Turn) *exec.Cmd {
		asked := make(chan struct{})
		server.Then(
			append(first, modeltest.Turn{Before: func(r *http.Request) { close(asked); <-r.Context().Done() }})...)
		command := b.Command(modelRun(site.Task, ref)...)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { command.Process.Kill() })
		<-asked
		return command
	}
	interrupted := stall("A-1")
	interrupted.Process.Signal(os.Interrupt)
	interrupted.Wait()
	b.OK("status", "r1").Has("stopped", "interrupted")

	killed := stall("B-2", modelSignsIn())
	b.Fails("busy", modelRun(site.Task, "B-2")...)
	killed.Process.Kill()
	killed.Wait()
	server.Then(modelOrders(`"Quantity"`, "B-2"), modelSays("", modelFinishes))
	held := b.Want(op.StatusWaiting, modelRun(site.Task, "B-2")...)
	if again := b.Want(op.StatusWaiting, modelRun(site.Task, "B-2")...); again.Approval.ID != held.Approval.ID {
		t.Errorf("it waits for %s, and then for %s", held.Approval.ID, again.Approval.ID)
	}
	done := b.ApproveAndContinue(held)
	if done.State != "done" || done.Run != "r2" || done.Usage.Turns != 3 || site.Received() != 1 {
		t.Errorf("run %s is %s after %d turns and %d submissions", done.Run, done.State, done.Usage.Turns,
			site.Received())
	}
}

func TestACodingAgentsOwnTerminalIsNotTheOperators(t *testing.T) {
	t.Parallel()
	for variable, want := range map[string]int{"PERSON": 0, "GEMINI_CLI": 3, "CODEX_THREAD_ID": 3} {
		if exit, shown := harness.Shared(t).With(variable+"=1").AnswerAtTerminal("", "approvals"); exit != want {
			t.Errorf("with %s it exited %d: %s", variable, exit, shown)
		}
	}
}
