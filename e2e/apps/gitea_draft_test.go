//go:build apps

package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

// The walk-throughs of docs/tasks.md and docs/helpers.md, whose one edit is the line that names the helper.
func TestOneGiteaTicketGivesATaskAndAProvenHelper(t *testing.T) {
	t.Parallel()
	gitea, b := testbed.Use(t, testbed.StartGitea), harness.New(t)
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "gitea_password", "--site", gitea.URL)
	fileAndClose := func(title string, file func()) {
		b.OK("fill", `textbox "Username or Email Address"`, testbed.User)
		b.OK("fill", `textbox "Password"`, "--secret", "gitea_password")
		b.OK("click", `button "Sign In"`)
		b.OK("fill", `textbox "Title"`, title)
		b.OK("fill", `textbox "Leave a comment"`, "By phone.")
		file()
		b.OK("fill", `textbox "Leave a comment"`, "Mended.")
		b.OK("click", `button "Close with Comment"`)
	}
	task := func(verb, title, content string) []string {
		return []string{verb, "ticket.yaml", "--input", "title=" + title, "--input", "content=" + content,
			"--input", "content_2=Mended."}
	}

	b.OK("open", gitea.URL+testbed.GiteaRepo+"/issues/new")
	fileAndClose("Paper jam", func() { b.OK("click", `button "Create Issue"`) })
	b.OK("task", "new", "ticket", "--out", "ticket.yaml")
	b.OK("close")
	b.OK("task", "check", "ticket.yaml").Has("path[3] == kept.id", "It goes on after the step new")

	run := b.OK(task("start", "No signal", "By phone.")...).Run
	fileAndClose("No signal", func() {
		b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", `button "Create Issue"`))
	})
	b.OK("finish").Has(`number="2"`)
	b.OK("helper", "learn", run)
	draft, err := os.ReadFile(filepath.Join(b.Dir, "ticket.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	b.Write("ticket.yaml", string(draft)+"helper: ticket\n")
	b.OK("helper", "prove", "ticket", "--task", "ticket.yaml")

	held := b.Want(op.StatusWaiting, task("run", "Closed door (3)", "Two\nlines")...)
	b.Operator().OK("approve", held.Approval.ID)
	b.OK("wait", "--approval", held.Approval.ID).Has(`receipt number="3"`)
	issues, err := gitea.Issues()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, issue := range issues {
		got = append(got, fmt.Sprint(issue.Title, " ", issue.Closed))
	}
	if fmt.Sprint(got) != "[Paper jam true No signal true Closed door (3) true]" {
		t.Errorf("Gitea has the issues %+v", issues)
	}
}
