//go:build apps

package apps

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

// errand is an agent on a site that the policy lists as remote, with no rules and no task.
type errand struct{ *harness.Belay }

func newErrand(t *testing.T, origin string) errand {
	b := harness.New(t)
	b.Policy("version: 1\nremote: [" + origin + "]\n")
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "password", "--site", origin)
	return errand{b}
}

// passes runs commands that no person would expect to be asked about.
func (e errand) passes(commands ...[]string) {
	e.T.Helper()
	for _, command := range commands {
		e.OK(append(command, "--timeout", "2m")...).Lacks("not sent:")
	}
	e.wantHeld(0)
}

// asks runs a command that needs exactly one approval, for a write to path that carries shown, and gives it.
func (e errand) asks(path, shown string, command ...string) {
	e.T.Helper()
	held := e.Want(op.StatusWaiting, append(command, "--timeout", "2m")...).Approval
	address, _ := url.Parse(held.URL)
	if address.Path != path ||
		!slices.ContainsFunc(
			held.Fields, func(f op.Field) bool { return strings.Contains(f.Name+"="+f.Value, shown) },
		) {
		e.T.Fatalf("held %s with %v, want %s with %q", held.URL, held.Fields, path, shown)
	}
	e.wantHeld(1)
	e.Operator().OK("approve", held.ID, "--timeout", "2m")
	e.OK("wait", "--approval", held.ID, "--timeout", "2m")
	e.wantHeld(0)
}

func (e errand) wantHeld(count int) {
	e.T.Helper()
	var held []op.Approval
	e.Operator().OK("approvals").Decode(&held)
	if len(held) != count {
		e.T.Fatalf("%d approvals wait, want %d", len(held), count)
	}
}

func TestDefaultsOnGitea(t *testing.T) {
	t.Parallel()
	gitea := testbed.Use(t, testbed.StartGitea)
	e, repo := newErrand(t, gitea.URL), gitea.URL+testbed.GiteaRepo

	t.Log("1. Sign in and search: no approval")
	e.passes([]string{"open", gitea.URL + "/user/login"},
		[]string{"fill", `textbox "Username or Email Address"`, testbed.User},
		[]string{"fill", `textbox "Password"`, "--secret", "password"},
		[]string{"click", `button "Sign In"`, "--expect-text", "Repositories"},
		[]string{"open", gitea.URL + "/explore/repos"},
		[]string{"type", "css=input[name=q]", "handbook\n", "--expect-url", "**q=handbook**"})

	t.Log("2. Preview an issue, label it and file it: one")
	e.passes([]string{"open", repo + "/issues/new"}, []string{"fill", `textbox "Title"`, "Hours differ"},
		[]string{"fill", `textbox "Leave a comment"`, "See the **sign**"},
		[]string{"click", "text=Preview", "--expect-text", "See the sign"}, []string{"select", "text=Labels", "bug"})
	e.asks(testbed.GiteaRepo+"/issues/new", "title=Hours differ", "click", `button "Create Issue"`)

	t.Log("3. Comment, then close: one each")
	e.passes([]string{"wait", "--url", "**/issues/1"}, []string{"fill", `textbox "Leave a comment"`, "Mended"})
	e.asks(testbed.GiteaRepo+"/issues/1/comments", "content=Mended", "click", `button "Comment" exact`)
	e.passes([]string{"open", repo + "/issues/1"})
	e.asks(testbed.GiteaRepo+"/issues/1/comments", "status=close", "click", `button "Close Issue"`)
	want := []testbed.Issue{
		{
			Number:   1,
			Title:    "Hours differ",
			Body:     "See the **sign**",
			Closed:   true,
			Labels:   []string{"bug"},
			Comments: []string{"Mended"},
		},
	}
	if got, err := gitea.Issues(); !reflect.DeepEqual(got, want) {
		t.Fatalf("Gitea has %+v (%v), want %+v", got, err, want)
	}

	t.Log("4. Edit a file, preview it and its changes, and commit: one")
	e.passes(
		[]string{"open", repo + "/_edit/main/README.md"},
		[]string{"wait", `textbox "Editor content"`},
		[]string{"fill", `textbox "Editor content"`, "Open at ten."},
		[]string{"click", "css=a[data-tab=preview]", "--expect-response", "POST " + testbed.GiteaRepo + "/markup"},
		[]string{
			"click",
			"css=a[data-tab=diff]",
			"--expect-response",
			"POST " + testbed.GiteaRepo + "/_preview/main/README.md",
		},
	)
	e.asks(testbed.GiteaRepo+"/_edit/main/README.md", "content=Open at ten.", "click", `button "Commit Changes"`)
	if got, err := gitea.File("README.md"); got != "Open at ten." {
		t.Fatalf("README.md is %q (%v)", got, err)
	}

	t.Log("5. Delete the issue and sign out: one")
	e.passes([]string{"open", repo + "/issues/1"}, []string{"click", `button "Delete" exact`})
	e.asks(testbed.GiteaRepo+"/issues/1/delete", "", "click", `button "Yes"`)
	e.passes([]string{"click", "css=#navbar .dropdown:has(a[data-url$='/logout'])"},
		[]string{"click", "text=Sign Out", "--expect-text", "Sign In"})
	if got, err := gitea.Issues(); err != nil || len(got) != 0 {
		t.Fatalf("Gitea still has %+v (%v)", got, err)
	}
}

func TestDefaultsOnMediaWiki(t *testing.T) {
	t.Parallel()
	wiki := testbed.Use(t, testbed.StartMediaWiki)
	e := newErrand(t, wiki.URL)
	wantText := func(title, want string) {
		t.Helper()
		if got, err := wiki.Text(title); got != want {
			t.Fatalf("%s is %q (%v), want %q", title, got, err, want)
		}
	}

	t.Log("1. Sign in and search: no approval")
	e.passes([]string{"open", wiki.Page("Special:UserLogin")}, []string{"fill", `textbox "Username"`, testbed.User},
		[]string{"fill", `textbox "Password"`, "--secret", "password"},
		[]string{"click", `button "Log in"`, "--expect-text", "Preferences"},
		[]string{"type", "css=#searchInput", "office\n", "--expect-text", "Search results"})

	t.Log("2. Edit in the form, preview, compare and save: one")
	e.passes([]string{"open", wiki.Page(testbed.WikiPage) + "&action=edit"},
		[]string{"fill", "css=#wpTextbox1", "The office opens at ten."}, []string{"fill", "css=#wpSummary", "Later"},
		[]string{"click", `button "Show preview"`, "--expect-text", "only a preview"},
		[]string{"click", `button "Show changes"`, "--expect-text", "Your text"})
	e.asks("/index.php", "wpTextbox1=The office opens at ten.", "click", `button "Save changes"`)
	wantText(testbed.WikiPage, "The office opens at ten.")

	t.Log("3. Edit in the visual editor, review and save: one")
	e.passes([]string{"open", wiki.Page(testbed.WikiPage) + "&veaction=edit"},
		[]string{"wait", `button "Save changes"`}, []string{"fill", "textbox", "The office opens at noon."},
		[]string{"click", `button "Save changes"`}, []string{"click", `button "Review your changes"`},
		[]string{"click", `button "Return to save form"`})
	e.asks("/api.php", "paction=save", "click", `dialog > button "Save changes"`)
	wantText(testbed.WikiPage, "The office opens at noon.")

	t.Log("4. Move the page: one")
	e.passes([]string{"open", wiki.Page("Special:MovePage/" + testbed.WikiPage)}, []string{"wait", `combobox "(Main)"`},
		[]string{"fill", "css=input[name=wpNewTitleMain]", "Manual"})
	e.asks("/index.php", "wpNewTitleMain=Manual", "click", `button "Move page"`)
	wantText("Manual", "The office opens at noon.")

	t.Log("5. Delete it and sign out: one")
	e.passes([]string{"open", wiki.Page("Manual") + "&action=delete"})
	e.asks("/index.php", "action=delete", "click", `button "Delete page"`)
	e.passes([]string{"click", `link "Log out"`, "--expect-text", "You are now logged out"})
	if got, _ := wiki.Text("Manual"); got != "" {
		t.Fatalf("the page still has %q", got)
	}
}
