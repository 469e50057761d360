//go:build apps

package apps

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/eval/lab"
	"belay/internal/op"
)

// useTool calls a tool whose text must have want, and gives its structured result.
type useTool func(want, tool string, args op.Args) op.Result

// officialClient connects the TypeScript SDK's client to belay mcp.
func officialClient(t *testing.T, b *harness.Belay, transport string, flags ...string) useTool {
	script, err := testbed.MCPClient()
	if err != nil {
		t.Fatal(err)
	}
	belay := b.Command(append([]string{"mcp"}, flags...)...)
	server := belay.Args
	if transport == "http" {
		served := harness.ServeMCP(b, flags...)
		server = []string{served.URL, served.Token}
	}
	node := exec.Command("node", append([]string{script, transport}, server...)...)
	node.Dir, node.Env, node.Stderr = belay.Dir, belay.Env, os.Stderr
	input, _ := node.StdinPipe()
	output, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	calls, bytes, results := 0, 0, json.NewDecoder(output)
	t.Cleanup(func() {
		input.Close()
		t.Logf("%d calls, %d bytes of text", calls, bytes)
		if node.Wait() != nil {
			t.Error("the client did not end cleanly")
		}
	})
	var list json.RawMessage
	if err := results.Decode(&list); err != nil || len(list) > 6000 {
		t.Fatalf("the tool list has %d bytes: %v", len(list), err)
	}
	return func(want, tool string, args op.Args) op.Result {
		t.Helper()
		var result struct {
			Content           []struct{ Text, MIMEType string }
			StructuredContent op.Result
		}
		_ = json.NewEncoder(input).
			Encode(op.Args{"name": tool, "arguments": args})
			// a client that has ended gives no result
		if err := results.Decode(&result); err != nil {
			t.Fatal(err)
		}
		text := ""
		for _, content := range result.Content {
			text += content.Text + content.MIMEType
		}
		calls, bytes = calls+1, bytes+len(text)
		t.Logf("%s %.200v\n%.1500s", tool, args, text)
		if !strings.Contains(text, want) {
			t.Fatalf("the result lacks %q", want)
		}
		return result.StructuredContent
	}
}

func overBothTransports(t *testing.T, test func(t *testing.T, b *harness.Belay, transport string)) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			test(t, harness.New(t), transport)
		})
	}
}

func TestTheOfficialMCPClientDoesThePurchase(t *testing.T) {
	overBothTransports(t, func(t *testing.T, b *harness.Belay, transport string) {
		site := harness.NewPurchase(b)
		use := officialClient(t, b, transport, "--task", site.Task)
		use(demo.SecretName, "task", op.Args{"do": "task check"})
		use("goal", "task",
			op.Args{"do": "start", "task": "purchase.yaml", "input": op.Args{"quantity": 2, "ref": "A-1"}})
		use("ok", "act", op.Args{"do": "fill", "target": `textbox "Username"`, "text": demo.User})
		use("ok", "act", op.Args{"do": "fill", "target": `textbox "Password"`, "secret": demo.SecretName})
		use("Quantity", "act", op.Args{"do": "click", "target": `button "Sign in"`})
		use("ok", "act", op.Args{"do": "select", "target": `combobox "Item"`, "option": []string{"monitor-27"}})
		use("ok", "act", op.Args{"do": "fill", "target": `textbox "Quantity"`, "text": "2"})
		use("ok", "act", op.Args{"do": "fill", "target": `textbox "Reference"`, "text": "A-1"})
		held := use("waiting", "act", op.Args{"do": "click", "target": `button "Submit"`})
		if site.Received() != 0 {
			t.Fatal("the request left before it was approved")
		}
		b.Operator().OK("approve", held.Approval.ID)
		use("ok", "wait", op.Args{"approval": held.Approval.ID})
		done := use("done", "task", op.Args{"do": "finish"})
		if site.Received() != 1 || done.Receipt["number"] != site.State().Requests[0].Number {
			t.Errorf("the receipt is %v, after %d submissions", done.Receipt, site.Received())
		}
		use("click", "task", op.Args{"do": "trace show"})
		use("made", "code", op.Args{"do": "helper learn", "run": done.Run})
	})
}

func TestTheOfficialMCPClientDoesTheLab(t *testing.T) {
	overBothTransports(t, func(t *testing.T, b *harness.Belay, transport string) {
		serve := b.Command("lab", "--port", "0", "--json")
		output, _ := serve.StdoutPipe()
		if err := serve.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = serve.Process.Kill(), serve.Wait() })
		var served op.Result
		if err := json.NewDecoder(output).Decode(&served); err != nil || served.URL == "" {
			t.Fatal(err, served)
		}
		b = b.With("BELAY_WORKSPACE=workspace")
		b.Dir = filepath.Join(b.Dir, "belay-lab")
		use := officialClient(t, b, transport, "--allow", served.URL)
		use("export default helper", "help", op.Args{"topic": "helpers"})
		use(`button "Pickup"`, "open", op.Args{"url": served.URL})
		use("image/png", "look", op.Args{"do": "screenshot"})
		use("made", "code", op.Args{"do": "helper new", "name": "shipping"})
		use(served.URL, "file", op.Args{"do": "get", "path": "helpers/shipping.ts"})
		example, err := os.ReadFile("../../examples/workspace/helpers/shipping.ts")
		if err != nil {
			t.Fatal(err)
		}
		use(
			"wrote",
			"file",
			op.Args{
				"do":   "put",
				"path": "helpers/shipping.ts",
				"text": strings.ReplaceAll(string(example), "http://127.0.0.1:8765", served.URL),
			},
		)
		use("pickup", "code", op.Args{"do": "call", "name": "shipping", "input": op.Args{"label": "Pickup"}})
		use("invalid", "code", op.Args{"do": "call", "name": "shipping", "input": op.Args{"label": "Drone delivery"}})
		use("ok", "act", op.Args{"do": "click", "target": `button "Reset"`})
		proof := use(
			"PASS", "code",
			op.Args{"do": "helper prove", "name": "shipping", "options": op.Args{"out": "evidence/shipping"}},
		)
		if proof.Status != op.StatusOK {
			t.Fatal("the proof failed")
		}
		var report lab.Report
		b.OK("lab", "verify").Decode(&report)
		_, err = os.Stat(filepath.Join(b.Dir, "evidence/shipping/checklist.md"))
		if err != nil || report.Verdict != lab.Reuse {
			t.Errorf("the verdict is %s, and the evidence: %v", report.Verdict, err)
		}
	})
}
