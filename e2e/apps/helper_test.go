//go:build apps

package apps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestGiteaIssueIsFiledByALearnedHelper(t *testing.T) {
	t.Parallel()
	const first, second = "Opening hours differ", `The "map" is upside down`
	b := harness.New(t)
	gitea := newGiteaExample(t, b)
	approve := func(b *harness.Belay, held harness.Result) harness.Result {
		b.Operator().OK("approve", held.Approval.ID)
		return b.OK("wait", "--approval", held.Approval.ID)
	}
	gitea.fillIn(first)
	approve(b, gitea.submit(op.StatusWaiting))
	b.OK("helper", "learn", b.OK("finish").Run)
	contract, _ := os.ReadFile(gitea.task)
	b.Write(gitea.task, string(contract)+"helper: gitea-issue\n")
	b.OK("helper", "prove", "gitea-issue", "--task", gitea.task)
	gitea.wantIssues(first)

	other := b.In("other")
	held := other.Want(op.StatusWaiting, "run", gitea.task, "--input", "title="+second, "--input",
		"body="+giteaIssueBody)
	gitea.wantIssues(first)
	if done := approve(other, held); done.State != "done" || done.Receipt["number"] != "2" {
		t.Errorf("the run is %s with the receipt %v", done.State, done.Receipt)
	}
	gitea.wantIssues(first, second)

	// The site changes under the helper: in German, its controls have other names.
	source, _ := os.ReadFile(filepath.Join(b.Dir, "belay-workspace/helpers/gitea-issue.ts"))
	t.Logf("%s", source)
	german := b.In("german")
	german.OK("open", gitea.URL+"/?lang=de-DE")
	changed := german.Fails("no_match", "run", gitea.task, "--input", "title=Third", "--input", "body="+giteaIssueBody)
	changed.Has("helpers/gitea-issue.ts:", "Passwort")
	if changed.State != "failed" || len(changed.Writes) > 0 || strings.Contains(string(source), "@e") {
		t.Errorf("the run is %s, and sent %v", changed.State, changed.Writes)
	}
	gitea.wantIssues(first, second)
}
