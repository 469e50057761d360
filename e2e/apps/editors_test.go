//go:build apps

package apps

import (
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
)

func signInToGitea(b *harness.Belay, gitea *testbed.Gitea) {
	b.T.Helper()
	b.OK("open", gitea.URL+"/user/login")
	b.OK("fill", `textbox "Username or Email Address"`, testbed.User)
	b.OK("fill", `textbox "Password"`, testbed.Password)
	b.OK("click", `button "Sign In"`, "--expect-response", "POST /user/login")
}

func TestEditorOfMediaWiki(t *testing.T) {
	t.Parallel()
	wiki, b := testbed.Use(t, testbed.StartMediaWiki), harness.Shared(t)
	b.OK("open", wiki.Page(testbed.WikiPage)+"&veaction=edit")
	b.OK("wait", `button "Save changes"`, "--timeout", "2m")
	b.OK("fill", "textbox", "The office opens at ten.")
	b.OK("type", "textbox", " Ring twice.")
	b.OK("click", `button "Save changes"`)
	b.OK("fill", `combobox "Describe what you changed"`, "Later hours")
	b.OK("click", `dialog > button "Save changes"`, "--expect-text", "Your edit was saved", "--timeout", "1m")

	want := []string{testbed.WikiText, "The office opens at ten. Ring twice."}
	if got, err := wiki.Revisions(testbed.WikiPage); !slices.Equal(got, want) {
		t.Errorf("the revisions are %q (%v), want %q", got, err, want)
	}
}

func TestEditorOfGitea(t *testing.T) {
	t.Parallel()
	// Typed key by key, Monaco would close these brackets and indent these lines again.
	const text = "# Handbook\n\n- Hours (see [the sign](sign.md))\n    - Monday: \"ten\"\n- Keys\n"
	gitea, b := testbed.Use(t, testbed.StartGitea), harness.Shared(t)
	signInToGitea(b, gitea)
	b.OK("open", gitea.URL+testbed.GiteaRepo+"/_edit/main/README.md")
	b.OK("wait", `textbox "Editor content"`, "--timeout", "2m")
	b.OK("type", `textbox "Editor content"`, "X").Has(`work.`, `X"`).Lacks("X# handbook")
	b.OK("fill", `textbox "Editor content"`, text)
	b.OK("click", `button "Commit Changes"`, "--expect-url", "**/src/branch/main/README.md", "--timeout", "1m")

	if got, err := gitea.File("README.md"); strings.ReplaceAll(got, "\r\n", "\n") != text {
		t.Errorf("README.md is %q (%v), want %q", got, err, text)
	}
}
