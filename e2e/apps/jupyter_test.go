//go:build apps

package apps

import (
	"context"
	"strings"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

// JupyterLab sends each edit over a WebSocket and the server saves it, so no request can be held.
func TestControlRulesHoldWhatJupyterLabSendsBySocket(t *testing.T) {
	t.Parallel()
	jupyter, b := testbed.Use(t, testbed.StartJupyter), harness.New(t)
	const editor = "css=.jp-FileEditor .cm-content"
	b.Policy(`version: 1
sites:
  - origin: ` + jupyter.URL + `
    writes:
      - {control: 'key "Control+s"', then: deny}
      - {control: css=.jp-FileEditor, then: approve}
`)
	b.OK("open", jupyter.Page(testbed.JupyterFile), "--timeout", "2m")
	b.OK("wait", "--text", "First line.", "--timeout", "2m")

	rejected := b.Want(op.StatusWaiting, "fill", editor, "Wiped.").Approval.ID
	b.Operator().OK("reject", rejected)
	b.Want(op.StatusWaiting, "press", "x", "--on", editor)
	b.Want(op.StatusDenied, "press", "Control+s")
	approved := b.Want(op.StatusWaiting, "type", editor, "Second line.").Approval.ID
	b.Operator().OK("approvals").Has(`text = "Second line."`)
	if got, err := jupyter.File(testbed.JupyterFile); got != testbed.JupyterText {
		t.Fatalf("before any approval the file is %q (%v)", got, err)
	}

	b.Operator().OK("approve", approved, "--timeout", "2m").Lacks("PUT /api/contents")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := jupyter.AwaitFile(ctx, testbed.JupyterFile, "Second line."); err != nil {
		t.Fatal(err)
	}
	// Edits arrive in order, so any that had slipped through would be here too.
	got, err := jupyter.File(testbed.JupyterFile)
	if strings.Replace(got, "Second line.", "", 1) != testbed.JupyterText {
		t.Fatalf("the file is %q (%v)", got, err)
	}
}
