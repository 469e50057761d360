//go:build apps

package apps

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"belay/e2e/harness"
)

// startScreen gives the DISPLAY of a screen that nobody sees.
func startScreen(t *testing.T) string {
	screen := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp")
	said, _ := screen.StdoutPipe()
	if err := screen.Start(); err != nil {
		t.Fatalf("%v. Run scripts/install-testbeds screen", err)
	}
	t.Cleanup(func() {
		screen.Process.Signal(os.Interrupt)
		screen.Wait()
	})
	number, err := bufio.NewReader(said).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return "DISPLAY=:" + strings.TrimSpace(number)
}

func TestAPersonSignsInAtARealWindowAndClosesIt(t *testing.T) {
	t.Parallel()
	events := make(chan string, 100)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, signedOut := r.Cookie("sid")
		switch {
		case r.URL.Path == "/event":
			events <- r.URL.RawQuery
		case r.FormValue("password") == "opensesame":
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "1", HttpOnly: true})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case signedOut == nil:
			fmt.Fprint(w,
				`<!doctype html><button>Sign out</button><script>localStorage.seen ??= "in the window"; document.write(localStorage.seen); fetch("/event?in")</script>`)
		default:
			fmt.Fprint(
				w,
				`<!doctype html><form method=post><input type=password name=password style="width: 100vw; height: 100vh" onclick="fetch('/event?clicked')"></form>
				<script>requestAnimationFrame(() => requestAnimationFrame(() => fetch("/event?drawn")))</script>`,
			)
		}
	}))
	t.Cleanup(site.Close)
	display := startScreen(t)
	b := harness.New(t).With(display)

	var output strings.Builder
	login := b.Operator().Command("login", "erp", site.URL, "--timeout", "2m")
	login.Stdout = &output
	if err := login.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- login.Wait() }()
	person := func(after string, does ...string) {
		t.Helper()
		for event := ""; event != after; {
			select {
			case event = <-events:
			case err := <-ended:
				t.Fatalf("login ended before %q, with %v: %s", after, err, &output)
			}
		}
		hands := exec.Command("xdotool", does...)
		hands.Env = append(os.Environ(), display)
		if said, err := hands.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	person("drawn", "mousemove", "600", "500", "click", "1")
	person("clicked", "type", "opensesame\n")
	person("in", "key", "ctrl+w")
	if err := <-ended; err != nil {
		t.Fatalf("login ended with %v: %s", err, &output)
	}
	b.OK("open", site.URL, "--account", "erp").Has("Sign out", "in the window")
}
