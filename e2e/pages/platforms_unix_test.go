//go:build unix

package pages

import (
	"os"
	"path/filepath"
	"testing"

	"belay/e2e/harness"
	"belay/internal/browser/chrome"
)

// writeProgram writes a shell script, in which $chrome is the real browser.
func writeProgram(b *harness.Belay, name, script string) string {
	browser, err := chrome.Find(os.Getenv("BELAY_CHROME"), false)
	path := b.Write(name, "#!/bin/sh\nchrome='"+browser+"'\n"+script)
	if err != nil || os.Chmod(path, 0o755) != nil {
		b.T.Fatal("no program was made: ", err)
	}
	return path
}

// Chrome here binds nothing to Meta, as Chrome on a Mac does not.
func TestKeysEditInABrowserThatIsAMacs(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	b = b.With("BELAY_CHROME=" + writeProgram(b, "chrome-headless-shell",
		`exec "$chrome" "$@" --user-agent='Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Chrome/156.0.0.0'`))
	b.OK("open", site.Page("/", `<div contenteditable role=textbox aria-label=Note>First</div>`))
	holds := func(want string) {
		t.Helper()
		if got := b.OK("js", `document.querySelector("div").textContent`).Value; got != want {
			t.Errorf("the field holds %q, want %q", got, want)
		}
	}
	b.OK("type", "label=Note", "X")
	holds("FirstX")
	b.OK("press", "Meta+z")
	holds("First")
	b.OK("press", "Meta+Shift+z")
	holds("FirstX")
	b.OK("fill", "label=Note", "Other")
	holds("Other")
}

func TestASnapComesLastAndDoctorLaunchesAsOpenDoes(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	user := t.TempDir()
	confined := `case "$*" in
		*--user-data-dir=$HOME/snap/chromium/common/*) PATH=/usr/bin:/bin exec "$chrome" "$@" ;;
		esac; echo "Failed to create a ProcessSingleton" >&2; exit 1`
	writeProgram(b, "snap/bin/chromium", confined)
	writeProgram(b, "bin/chromium", `exec `+b.Dir+`/snap/bin/chromium "$@"`)
	b = b.With("BELAY_CHROME=", "HOME="+user, "PATH="+filepath.Join(b.Dir, "bin"))
	snap := b.With("BELAY_CHROME=chromium")
	snap.OK("doctor").Has("a snap", "downloads and uploads fail")
	snap.OK("open", site.URL).Has("Received")

	// This one can write any folder but belay's.
	writeProgram(b, "bin/google-chrome",
		`case "$*" in *$BELAY_HOME*) exit 1 ;; esac; PATH=/usr/bin:/bin exec "$chrome" "$@"`)
	b.Fails("doctor", "doctor").Has("FAIL browser", "bin/google-chrome exited")
}
