package agents

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/modeltest"
	"belay/internal/eval/demo"
	"belay/internal/op"
	"belay/internal/state/trace"
)

const modelPrices = "input=3,output=15,cache_read=0.3,cache_write=3.75"

// modelSays is a reply with calls, each a tool's name, a space and its arguments.
func modelSays(text string, calls ...string) modeltest.Turn {
	turn := modeltest.Turn{Text: text}
	for _, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		turn.Calls = append(turn.Calls, modeltest.Call{Name: name, Arguments: arguments})
	}
	return turn
}

func modelActs(do, target, name, value string) string {
	if name == "" {
		return fmt.Sprintf(`act {"do":%q,"target":%q}`, do, target)
	}
	return fmt.Sprintf(`act {"do":%q,"target":%q,%q:%q}`, do, target, name, value)
}

func modelSignsIn() modeltest.Turn {
	return modelSays(
		"Sign in first.",
		modelActs("fill", `textbox "Username"`, "text", demo.User),
		modelActs("fill", `textbox "Password"`, "secret", demo.SecretName),
		modelActs("click", `button "Sign in"`, "", ""),
	)
}

func modelOrders(quantity, ref string) modeltest.Turn {
	return modelSays("Order them.", modelActs("select", `combobox "Item"`, "option", "monitor-27"),
		modelActs("fill", "textbox "+quantity, "text", "2"), modelActs("fill", `textbox "Reference"`, "text", ref),
		modelActs("click", `button "Submit"`, "", ""))
}

const modelFinishes = `task {"do":"finish"}`

// withModel is b with a stand-in for its model.
func withModel(b *harness.Belay, provider string, script ...modeltest.Turn) (*harness.Belay, *modeltest.Server) {
	server := modeltest.New(b.T, provider, script...)
	return b.With(
		"BELAY_MODEL=stand-in", "BELAY_MODEL_PROVIDER="+provider, "BELAY_MODEL_ENDPOINT="+server.URL,
		"BELAY_MODEL_KEY="+modeltest.Key,
	), server
}

func modelRun(task, ref string, more ...string) []string {
	return append([]string{"run", task, "--input", "quantity=2", "--input", "ref=" + ref}, more...)
}

func modelTold(t *testing.T, seen modeltest.Seen, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(seen.Latest, text) {
			t.Fatalf("the model was not told %q, but:\n%s", text, seen.Latest)
		}
	}
}

func TestModelDoesThePurchase(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			cutOff := modelOrders(`"Quantity"`, "half")
			cutOff.Fault = modeltest.CutOff
			b, server := withModel(
				harness.New(t),
				provider,
				modeltest.Turn{
					Fault: modeltest.RateLimit,
				},
				modelSignsIn(),
				modelSays("", `look {"do":"screenshot"}`),
				cutOff,
				modeltest.Turn{
					Fault: modeltest.FullContext,
				},
				modelOrders(`"Quantity"`, "A-1"),
				modelSays("", modelFinishes),
			)
			site := harness.NewPurchase(b) // which starts the daemon, from a process that has the key
			held := b.Want(op.StatusWaiting, modelRun(site.Task, "A-1", "--prices", modelPrices)...)
			b.Want(op.StatusWaiting, "wait", "--approval", held.Approval.ID, "--timeout", "10ms")
			if site.Received() != 0 {
				t.Fatal("the write left before its approval")
			}
			done := b.ApproveAndContinue(held).Lacks(modeltest.Key)
			records := site.State().Requests
			if done.State != "done" || site.Received() != 1 ||
				records[0].Ref != "A-1" ||
				done.Receipt["number"] != records[0].Number {
				t.Fatalf("the run is %s with %v, and the site has %+v", done.State, done.Receipt, records)
			}

			seen := server.Seen()
			modelTold(t, seen[1], "Request 2 27-inch monitors", `textbox "Username"`, demo.SecretName)
			modelTold(t, seen[4], "cut off")
			modelTold(t, seen[5], "Sign in first.", `combobox "Item"`)
			modelTold(t, seen[6], "A person has decided")
			if seen[2].Images != 0 || seen[3].Images != 1 || seen[5].Replies != 0 ||
				seen[4].MaxTokens <= seen[3].MaxTokens {
				t.Errorf("pictures %d and %d, %d replies kept, room %d then %d", seen[2].Images, seen[3].Images,
					seen[5].Replies, seen[3].MaxTokens, seen[4].MaxTokens)
			}
			if slices.ContainsFunc(
				seen, func(s modeltest.Seen) bool { return strings.Contains(s.Body, demo.Password) },
			) {
				t.Error("the model saw the password")
			}

			var steps []trace.Step
			var traced op.Usage
			b.OK("trace", "show", done.Run, "--all").Has("from the cache").Decode(&steps)
			for _, step := range steps {
				if step.Usage != nil {
					traced.Add(*step.Usage)
				}
			}
			u := done.Usage
			if u.Turns != 5 || u.Steps != 9 || u.CacheRead == 0 || traced.Prompt() != u.Prompt() ||
				u.Spent() == 0 ||
				math.Abs(traced.Spent()-u.Spent()) > 1e-9 {
				t.Errorf("the result has %+v, and the trace %+v", u, traced)
			}
			if !slices.ContainsFunc(
				steps, func(s trace.Step) bool { return s.Verb == "click" && s.Why == "Order them." },
			) {
				t.Error("the trace lacks the reason for the click")
			}

			environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", b.OK("daemon", "status").PID))
			filepath.WalkDir(b.Home, func(path string, entry fs.DirEntry, _ error) error {
				if data, _ := os.ReadFile(path); bytes.Contains(append(data, environment...), []byte(modeltest.Key)) {
					t.Errorf("the key is in %s, or in the daemon's environment", path)
					return fs.SkipAll
				}
				return nil
			})
			b.OK(modelRun(site.Task, "A-1")...).Has("committed before")
			if site.Received() != 1 {
				t.Error("it was sent again")
			}
		})
	}
}

func TestModelSettingsAreJudgedBeforeABrowserStarts(t *testing.T) {
	t.Parallel()
	b, _ := withModel(harness.New(t), "anthropic")
	source := string(demo.Task("http://127.0.0.1:1"))
	task, capped := b.Write("task.yaml", source), b.Write("capped.yaml", source+"limits: {cost: 1}\n")
	b.With("BELAY_MODEL_KEY=").Want(op.StatusInvalid, modelRun(task, "A")...).Code("no_key").Has("BELAY_MODEL_KEY")
	b.With("BELAY_MODEL_KEY=sk-not-the-right-one").
		Want(op.StatusInvalid, modelRun(task, "A")...).
		Code("bad_key").
		Has("BELAY_MODEL_KEY").
		Lacks("sk-not")
	b.With("BELAY_MODEL_PROVIDER=", "BELAY_MODEL_ENDPOINT=").
		Want(op.StatusInvalid, modelRun(task, "A")...).
		Code("no_endpoint")
	b.Want(op.StatusInvalid, modelRun(capped, "A")...).Code("cost_unknown").Has("--prices")
	b.With("BELAY_MODEL_PRICES="+modelPrices).
		Want(op.StatusInvalid, modelRun(capped, "A", "--model", "dearer")...).
		Code("cost_unknown")
	b.Want(op.StatusInvalid, modelRun(capped, "A", "--agent", "true")...).Code("cost_unknown")
	b.Want(op.StatusInvalid, modelRun(task, "A", "--agent", "true", "--model", "m")...).Code("usage")
	b.With("BELAY_MODEL=").Want(op.StatusInvalid, modelRun(task, "A", "--learn")...).Code("no_model")
	b.Want(op.StatusInvalid, "run", task).Code("missing_input")
	b.OK("daemon", "status").Has("not running")
}

func TestModelIsStopped(t *testing.T) {
	t.Parallel()
	shared := harness.New(t)
	site := harness.NewPurchase(shared)
	look := modelSays("", `look {"do":"snapshot"}`)
	typing := func(text string) modeltest.Turn {
		return modelSays("", modelActs("fill", `textbox "Username"`, "text", text))
	}
	var endless []modeltest.Turn
	for i := range 60 {
		endless = append(endless,
			modelSays(strings.Repeat("Thinking aloud. ", 200), fmt.Sprintf(`look {"do":"snapshot","find":"%d"}`, i)))
	}
	for _, test := range []struct {
		name, limits, code, state, says string
		script                          []modeltest.Turn
	}{
		{"circles", "", "circles", "stopped", "circles", slices.Repeat([]modeltest.Turn{look, modelSays("", `act {"do":"reload"}`)}, 8)},
		{"steps", "steps: 2", "stopped", "stopped", "2 steps", []modeltest.Turn{typing("a"), typing("b"), typing("c")}},
		{"looking", "steps: 1", "limit", "stopped", "8 turns", endless},
		{"cost", "cost: 0.08", "limit", "stopped", "cost limit", endless},
		{"time", "time: 1s", "limit", "stopped", "time limit",
			[]modeltest.Turn{{Before: func(r *http.Request) { <-r.Context().Done() }}}},
		{"unmetered", "cost: 1", "cost_unknown", "stopped", "does not report",
			[]modeltest.Turn{{Unmetered: true, Calls: look.Calls}}},
		{"refusal", "", "model_refused", "failed", "refused", []modeltest.Turn{{Fault: modeltest.Refusal}}},
		{"boasting", "", "gave_up", "failed", "It is all done", []modeltest.Turn{{}, modelSays("It is all done.")}},
		{"cut off", "", "cut_off", "failed", "cut off", slices.Repeat([]modeltest.Turn{{Fault: modeltest.CutOff}}, 4)},
		{"full", "", "context_full", "failed", "does not fit",
			slices.Repeat([]modeltest.Turn{{Fault: modeltest.FullContext}}, 4)},
		{"rejected", "", "model_rejected", "failed", "400", []modeltest.Turn{{Fault: modeltest.BadRequest}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			b := shared.With()
			b.T = t
			b, server := withModel(b, "anthropic", test.script...)
			task := b.Write("limited.yaml", string(demo.Task(site.Origin))+"limits: {"+test.limits+"}\n")
			ended := b.Fails(test.code, modelRun(task, test.name, "--prices", modelPrices)...).
				Has(test.says).
				Lacks(modeltest.Key)
			if stored := b.OK("status", ended.Run).State; ended.State != test.state || stored != test.state {
				t.Errorf("the run is %s, and stored as %s", ended.State, stored)
			}
			if spent := ended.Usage.Spent(); test.name == "cost" && (spent > 0.08 || ended.Usage.Turns < 2) {
				t.Errorf("it spent $%g in %d turns", spent, ended.Usage.Turns)
			}
			if test.name == "circles" &&
				!slices.ContainsFunc(
					server.Seen(), func(s modeltest.Seen) bool { return strings.Contains(s.Latest, "circles") },
				) {
				t.Error("the model was not warned")
			}
		})
	}
}

func TestModelIsNeverSentMorePicturesThanARequestTakes(t *testing.T) {
	t.Parallel()
	var script []modeltest.Turn
	for n := range 22 {
		script = append(script, modelSays("", fmt.Sprintf(`look {"do":"screenshot","timeout":"%ds"}`, 30+n)))
	}
	b, server := withModel(
		harness.New(t),
		"anthropic",
		append(script, modelSignsIn(), modelOrders(`"Quantity"`, "A-1"))...)
	b.Want(op.StatusWaiting, modelRun(harness.NewPurchase(b).Task, "A-1")...)
	seen := server.Seen()
	modelTold(t, seen[21], "no room for this picture")
	if seen[20].Images != 20 || seen[21].Images != 0 || seen[22].Images != 1 {
		t.Errorf("the requests had %d, %d and %d pictures", seen[20].Images, seen[21].Images, seen[22].Images)
	}
}

func TestModelHasOnlyAnAgentsRightsAndASmallContext(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	b, server := withModel(b.Operator(), "",
		modelSays("", `task {"do":"approve","id":"a1"}`, modelActs("fill", `textbox "Username"`, "text", "never")),
		modelSays("", `task {"do":"start","input":{"quantity":5,"ref":"other"}}`),
		modelSays("", `open {"url":"http://127.0.0.2:1/"}`),
		modelSays("", `act {"do":`),
		modelSays("", `look {"do":"screenshot"}`), modeltest.Turn{Fault: modeltest.BadRequest},
		modelSignsIn(), modelOrders(`"Quantity"`, "not the input"), modelOrders(`"Quantity"`, "A-1"))
	held := b.Want(op.StatusWaiting, modelRun(site.Task, "A-1", "--context", "1")...)
	seen := server.Seen()
	modelTold(t, seen[1], "denied operator_only", "not carried out")
	modelTold(t, seen[2], "is under way")
	modelTold(t, seen[3], "denied")
	modelTold(t, seen[4], "not a JSON object")
	modelTold(t, seen[6], "cannot be shown pictures")
	modelTold(t, seen[8], `ref is "not the input"`)
	if slices.ContainsFunc(seen, func(s modeltest.Seen) bool { return s.Replies > 2 }) {
		t.Error("the conversation was not shortened")
	}
	b.OK("reject", held.Approval.ID)
	b.With("BELAY_TOKEN=").Want(op.StatusDenied, "wait", "--approval", held.Approval.ID).Code("operator_only")
	ended := b.Want(op.StatusDenied, "wait", "--approval", held.Approval.ID)
	if ended.State != "rejected" || site.Received() != 0 {
		t.Errorf("the run is %s, after %d submissions", ended.State, site.Received())
	}
}

func TestModelTeachesAHelperAndRepairsIt(t *testing.T) {
	t.Parallel()
	b, server := withModel(harness.New(t), "anthropic", modelSignsIn(), modelOrders(`"Quantity"`, "A-1"),
		modelSays("Done."))
	site := harness.NewPurchase(b)
	order := func(task, ref string, more ...string) harness.Result {
		t.Helper()
		before := site.Received()
		done := b.ApproveAndContinue(b.Want(op.StatusWaiting, modelRun(task, ref, more...)...))
		if done.State != "done" || site.Received() != before+1 || site.State().Requests[before].Ref != ref {
			t.Fatalf("the run is %s, and the site has %+v", done.State, site.State().Requests)
		}
		return done
	}
	order(site.Task, "A-1", "--learn").Has("add helper: purchase-request")
	task := b.Write("learned.yaml", string(demo.Task(site.Origin))+"helper: purchase-request\n")
	if usage := order(task, "B-2").Usage; usage.Turns != 0 {
		t.Errorf("the model had %d turns beside a helper that works", usage.Turns)
	}

	site.Arm(demo.ChangedLayout, demo.Always)
	helper := filepath.Join(b.Dir, "belay-workspace/helpers/purchase-request.ts")
	before, _ := os.ReadFile(helper)
	rest := modelOrders(`"Units"`, "C-3")
	rest.Calls = rest.Calls[1:] // the helper has signed in and chosen the item
	rest.Calls[2].Arguments = strings.Replace(rest.Calls[2].Arguments, "Submit", "Place order", 1)
	server.Then(rest, modelSays("", modelFinishes))
	repaired := order(
		task, "C-3",
	).Has(`-    fill({ role: "textbox", name: "Quantity"`, `+    fill({ role: "textbox", name: "Units"`)
	modelTold(t, server.Seen()[3], "helper failed", `textbox "Units"`)
	if after, _ := os.ReadFile(helper); !bytes.Equal(before, after) {
		t.Error("the helper was replaced with no proof")
	}
	b.OK("helper", "prove", "purchase-request-"+repaired.Run, "--task", task)
	os.Rename(strings.TrimSuffix(helper, ".ts")+"-"+repaired.Run+".ts", helper)
	order(task, "D-4")
}

func TestModelCannotRepeatTheWriteOfAHelperThatFailed(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	// With a receipt that can never be found, the model would have every reason to try again, so it gets no turn.
	source := strings.NewReplacer("then: approve", "then: allow", "Request (?P", "Receipt (?P").
		Replace(string(demo.Task(site.Origin)))
	task := b.Write("task.yaml", source+"helper: order\n")
	b.Write("belay-workspace/helpers/order.ts", fmt.Sprintf(`import { helper, fill, select, click } from "belay";
export default helper({ about: "Order.", kind: "commit", sites: [%q], input: {}, run() {
  fill('textbox "Username"', %q); fill('textbox "Password"', { secret: %q }); click('button "Sign in"');
  select('combobox "Item"', "monitor-27"); fill('textbox "Quantity"', "2"); fill('textbox "Reference"', "A-1");
  click('button "Submit"');
  throw new Error("the helper has lost its way");
} });`, site.Origin, demo.User, demo.SecretName))
	b, server := withModel(b, "openai", modelSays("", fmt.Sprintf(`open {"url":"%s/new"}`, site.Origin)),
		modelOrders(`"Quantity"`, "A-1"), modelSays("No."), modelSays("No."))
	ended := b.Want(op.StatusUnknown, modelRun(task, "A-1")...)
	if ended.State != "needs_reconciliation" || site.Received() != 1 || len(server.Seen()) > 0 {
		t.Errorf("the run is %s, after %d submissions and %d turns", ended.State, site.Received(), len(server.Seen()))
	}
}

func TestReasoningThatIsLeftOutOfTheOutputCountsTowardsTheCostLimit(t *testing.T) {
	t.Parallel()
	b, server := withModel(harness.New(t), "")
	for i := range 10 { // $0.03 of reasoning each
		turn := modelSays("", fmt.Sprintf(`look {"do":"snapshot","find":"%d"}`, i))
		turn.Reasoning = 2000
		server.Then(turn)
	}
	task := b.Write("capped.yaml", string(demo.Task(harness.NewPurchase(b).Origin))+"limits: {cost: 0.1}\n")
	used := b.Fails("limit", modelRun(task, "A", "--prices", modelPrices)...).Usage
	if used.Spent() > 0.1 || used.Turns < 2 || used.Output != 2050*len(server.Seen()) {
		t.Errorf("it used %s in %d turns", used, used.Turns)
	}
}
