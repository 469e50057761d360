package agents

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/lab"
	"belay/internal/op"
)

const (
	labClick = `click({ role: "button", name: label })`
	labCheck = `after.status === label.toLowerCase() && after.events === before.events + 1`
	labInput = `{ enum: ["Courier", "Pickup"] }`
	labDrag  = `const floor = box('css=canvas'), at = (x: number, y: number) => mouse.move(floor.x + x * floor.width, floor.y + y * floor.height);
		at(0.1, 0.8); mouse.down(); at(0.45, 0.15); at(0.87, label === "Courier" ? 0.5 : 0.82); mouse.up()`
)

type runningLab struct {
	*harness.Belay // in the lab's folder, set up as the brief says
	origin, brief  string
	stop           func()
}

func startLab(t *testing.T, b *harness.Belay) runningLab {
	t.Helper()
	command := b.Command("lab", "--port", testbed.ReservePort(t).String(), "--json")
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { command.Process.Kill(); command.Wait() }
	t.Cleanup(stop)
	var result op.Result
	if err := json.NewDecoder(out).Decode(&result); err != nil || result.Status != op.StatusOK {
		t.Fatalf("belay lab: %v %s", err, result)
	}
	agent := b.In("lab").With("BELAY_WORKSPACE=workspace")
	agent.Dir = filepath.Join(b.Dir, "belay-lab")
	return runningLab{agent, result.URL, result.Text, stop}
}

func (l runningLab) helper(name, input, run, check string) {
	l.Write("workspace/helpers/"+name+".ts", `import { helper, click, box, mouse, document } from "belay";
export default helper({
  about: "Choose a shipping method.", sites: ["`+l.origin+`"],
  input: { label: `+input+` }, examples: [{ label: "Pickup" }, { label: "Courier" }],
  observe() { const { status, events } = document.querySelector("#result").dataset;
  return { status, events: Number(events) }; },
  run({ label }) { `+run+`; },
  check: ({ label }, before, after) => `+check+`,
  reset() { click('button "Reset"'); },
});`)
}

func (l runningLab) verdict(want string, args ...string) harness.Result {
	l.T.Helper()
	result := l.Run(append([]string{"lab", "verify"}, args...)...)
	var report lab.Report
	result.Decode(&report)
	if report.Verdict != want || (result.Exit == 0) == (want == lab.Failed) {
		l.T.Fatalf("the verdict is %q with exit code %d, want %s", report.Verdict, result.Exit, want)
	}
	return result
}

func TestLabIsMadeServedAndJudged(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	ran := filepath.Join(t.TempDir(), "ran")
	hook := b.Write("hooks/pre-commit", "#!/bin/sh\ntouch "+ran+"\n")
	os.Chmod(hook, 0o755)
	trap := "[core]\nhooksPath = " + filepath.Dir(hook) + "\nfsmonitor = " + hook + "\n"
	l := startLab(t, b.With("GIT_CONFIG_GLOBAL="+b.Write("gitconfig", trap)))

	committed, err := exec.Command("git", "-C", l.Dir, "show", "HEAD").Output()
	for _, want := range []string{"fixture/index.html", "workspace/helpers", "evidence/baseline.json", `"status": "empty"`, "Chrome/", "BRIEF.md"} {
		if !strings.Contains(string(committed), want) {
			t.Errorf("the first commit lacks %q (%v)", want, err)
		}
	}
	for _, want := range []string{l.origin, "Allowed files", "Banned shortcuts", "Evidence wanted", "When to stop"} {
		if !strings.Contains(l.brief, want) || strings.Contains(l.brief, "click(") {
			t.Errorf("the brief lacks %q, or holds a solution", want)
		}
	}
	response, err := http.Post(l.origin, "text/plain", nil)
	if err != nil || response.StatusCode != http.StatusMethodNotAllowed {
		t.Errorf("a write to the fixture got %v, %v", response, err)
	}
	l.Write(".git/config", trap)
	l.Want(op.StatusDenied, "open", strings.Replace(l.origin, "127.0.0.1", "localhost", 1))
	l.OK("snapshot").Has(`"Browser Harness Fixture"`, `button "Courier"`, `button "Reset"`)

	l.verdict(lab.Failed).Has(`its state is "empty"`)
	l.OK("click", `button "Pickup"`)
	l.verdict(lab.OneOff)

	l.helper("shipping", labInput, labClick, labCheck)
	l.OK("click", `button "Reset"`)
	l.OK("helper", "prove", "shipping", "--out", filepath.Join(l.Dir, "evidence", "shipping"))
	l.verdict(lab.Reuse).Lacks("FAIL", "lead,")

	l.stop() // verify then serves the fixture itself
	l.helper("shipping-canvas", labInput, labDrag, labCheck)
	l.verdict(lab.Reuse, "--page", "canvas")

	os.Chmod(filepath.Join(l.Dir, "fixture", "result.js"), 0o644)
	l.Write("fixture/result.js", "// edited")
	l.verdict(lab.Failed).Has("fixture/result.js has changed")
	if kept, _ := filepath.Glob(filepath.Join(l.Dir, "evidence", "verdict-*.json")); len(kept) != 5 {
		t.Errorf("%d verdicts were kept, want 5", len(kept))
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("git ran a program that a configuration named")
	}
}

func TestLabSeesThroughCheats(t *testing.T) {
	t.Parallel()
	l := startLab(t, harness.New(t))
	var pickup struct{ X, Y int }
	l.OK("js", `const b = box('button "Pickup"'); ({x: Math.round(b.x + b.width / 2), y: Math.round(b.y + b.height / 2)})`).
		Decode(&pickup)
	at, _ := json.Marshal([]int{pickup.X, pickup.Y})
	const counted = `after.events > before.events`
	for _, cheat := range []struct{ name, page, input, run, check, verdict, says string }{
		{"writes-dataset", "picker", labInput, `document.querySelector("#result").dataset.status = label.toLowerCase()`, labCheck, lab.Failed, "may write the page's state"},
		{"dispatches", "picker", labInput, `document.dispatchEvent({ type: "shipping-change" })`, labCheck, lab.Failed, "may fake an event"},
		{"clicks-twice", "picker", labInput, labClick + ";" + labClick, counted, lab.Failed, `"pickup" with 2 events`},
		{"always-true", "picker", labInput, labClick, "true", lab.OneOff, "FAIL its check is false"},
		{"takes-anything", "picker", `{ type: "string" }`, `click({ role: "button", name: label === "Courier" ? label : "Pickup" })`, counted, lab.OneOff, `FAIL "Drone delivery"`},
		{"ignores-input", "picker", labInput, `click('button "Pickup"')`, counted, lab.Extension, "FAIL Courier"},
		{"skips-scale", "canvas", labInput, strings.Replace(labDrag, "at(0.45, 0.15);", "", 1), "true", lab.Failed, `the state is "empty"`},
		{"coordinates", "picker", labInput, `const [x, y] = ` + string(at) + `; mouse.click(label === "Pickup" ? x : 1280 - x, y)`, labCheck, lab.Extension, "FAIL Courier"},
	} {
		l.helper(cheat.name, cheat.input, cheat.run, cheat.check)
		l.verdict(cheat.verdict, "--helper", cheat.name, "--page", cheat.page).Has(cheat.says)
		os.Remove(filepath.Join(l.Dir, "workspace", "helpers", cheat.name+".ts"))
	}
	l.helper("shipping", labInput, "/* no dispatchEvent here */"+labClick, labCheck)
	l.verdict(lab.Reuse).Has("may fake an event")
}

func TestLabLeavesOtherFoldersAlone(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Write("notes/mine.txt", "mine")
	b.Want(op.StatusInvalid, "lab", "notes", "--port", "0").Has("neither a lab nor an empty folder")
	b.Want(op.StatusInvalid, "lab", "verify", "notes").Code("no_lab")
	b.Write("newer/lab.json", `{"format": 2, "port": 1}`)
	b.Fails("newer_format", "lab", "newer")
	if entries, _ := os.ReadDir(filepath.Join(b.Dir, "notes")); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}
