//go:build apps

package apps

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

const giteaIssueBody = "The second step says 9:00 & the sign says 10:00."

// giteaExample is a Gitea with examples/gitea/task.yaml and its password in place.
type giteaExample struct {
	*testbed.Gitea
	b    *harness.Belay
	task string // the task file's path
}

// newGiteaExample serves Gitea for b, which must come from harness.New.
func newGiteaExample(t *testing.T, b *harness.Belay) *giteaExample {
	t.Helper()
	gitea := testbed.Use(t, testbed.StartGitea)
	example, err := os.ReadFile("../../examples/gitea/task.yaml")
	if err != nil {
		t.Fatal(err)
	}
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "gitea_password", "--site", gitea.URL)
	return &giteaExample{
		gitea,
		b,
		b.Write("gitea.yaml", strings.ReplaceAll(string(example), "http://127.0.0.1:3000", gitea.URL)),
	}
}

// fillIn takes a new run as far as the button that files the issue.
func (g *giteaExample) fillIn(title string) {
	g.b.T.Helper()
	g.b.OK("start", g.task, "--input", "title="+title, "--input", "body="+giteaIssueBody)
	g.b.OK("fill", `textbox "Username or Email Address"`, testbed.User)
	g.b.OK("fill", `textbox "Password"`, "--secret", "gitea_password")
	g.b.OK("click", `button "Sign In"`, "--expect-url", "**/issues/new")
	g.b.OK("fill", `textbox "Title"`, title)
	g.b.OK("fill", `textbox "Leave a comment"`, giteaIssueBody)
	g.b.OK("click", "text=Labels")
	g.b.OK("click", `link "bug"`)
	g.b.OK("press", "Escape")
}

func (g *giteaExample) submit(want op.Status) harness.Result {
	g.b.T.Helper()
	return g.b.Want(want, "click", `button "Create Issue"`)
}

// wantIssues requires Gitea's database to have exactly the issues with these titles.
func (g *giteaExample) wantIssues(titles ...string) {
	g.b.T.Helper()
	var want []testbed.Issue
	for i, title := range titles {
		want = append(want, testbed.Issue{Number: i + 1, Title: title, Body: giteaIssueBody, Labels: []string{"bug"}})
	}
	if got, err := g.Issues(); err != nil || len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		g.b.T.Fatalf("Gitea has the issues %+v (%v), want %+v", got, err, want)
	}
}

func TestGiteaIssueIsFiledOnceWhenApproved(t *testing.T) {
	t.Parallel()
	const title = "Opening hours differ"
	b := harness.New(t)
	gitea := newGiteaExample(t, b)
	gitea.fillIn(title)
	held := gitea.submit(op.StatusWaiting).Approval.ID
	b.Operator().OK("approvals").Has(held, title, giteaIssueBody, "label_ids")
	gitea.wantIssues()

	b.Operator().OK("approve", held)
	b.OK("wait", "--approval", held)
	gitea.wantIssues(title)
	if finished := b.OK("finish"); finished.State != "done" || finished.Receipt["number"] != "1" {
		t.Errorf("the run is %s with the receipt %v, want done with the number 1", finished.State, finished.Receipt)
	}

	again := b.In("again").Run("start", gitea.task, "--input", "title="+title, "--input", "body="+giteaIssueBody)
	if again.Page != nil {
		t.Error("a second run with the same key was given a page to work on")
	}
	gitea.wantIssues(title)
}

func TestGiteaIssueIsNotFiledWhenRejected(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	gitea := newGiteaExample(t, b)
	gitea.fillIn("Opening hours differ")

	b.OK("fill", `textbox "Title"`, "Something else")
	gitea.submit(op.StatusDenied).Has("title")
	gitea.wantIssues()

	b.OK("fill", `textbox "Title"`, "Opening hours differ")
	held := gitea.submit(op.StatusWaiting).Approval.ID
	b.Operator().OK("reject", held)
	b.Want(op.StatusDenied, "wait", "--approval", held)
	if finished := b.Run("finish"); finished.Status == op.StatusOK || finished.Receipt != nil {
		t.Error("a rejected run was finished with a receipt")
	}
	b.OK("close") // closing must not release what was held
	gitea.wantIssues()
}

func TestGiteaLabelIsChosenBySelect(t *testing.T) {
	t.Parallel()
	gitea, b := testbed.Use(t, testbed.StartGitea), harness.Shared(t)
	signInToGitea(b, gitea)
	b.OK("open", gitea.URL+testbed.GiteaRepo+"/issues/new")
	b.OK("fill", `textbox "Title"`, "Opening hours differ")
	b.OK("select", "text=Labels", "question")
	b.OK("click", `button "Create Issue"`, "--expect-url", "**/issues/1")
	if got, err := gitea.Issues(); len(got) != 1 || !reflect.DeepEqual(got[0].Labels, []string{"question"}) {
		t.Errorf("Gitea has the issues %+v (%v), want one with the label question", got, err)
	}
}
