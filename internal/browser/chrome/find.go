// Package chrome finds a browser and gives a connection to it, by launching it
// or attaching to one that is running. It must never send it a command.
package chrome

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"belay/internal/op"
)

// Find gives the path of the browser to launch. The headless shell starts three
// times as fast as the full browser, so it comes first unless a window is wanted.
func Find(setting string, window bool) (string, error) {
	if setting != "" {
		path, err := exec.LookPath(setting)
		if err != nil {
			return "", op.Failed("no_chrome", "BELAY_CHROME is %s, which is not a program", op.Quote(setting)).
				WithHint("Point it at Chrome or Chromium, or unset it")
		}
		return path, nil
	}
	for _, candidate := range candidates(window) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", op.Failed("no_chrome", "no Chrome or Chromium was found").
		WithHint("%s, or set BELAY_CHROME to its path", installAdvice())
}

// IsShell reports whether a program's name is that of the headless shell.
func IsShell(path string) bool {
	return strings.Contains(strings.ReplaceAll(filepath.Base(path), "_", "-"), "headless-shell")
}

func candidates(window bool) []string {
	var names []string
	if !window {
		names = []string{"chromium-headless-shell", "chrome-headless-shell"}
	}
	names = append(names, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
		"microsoft-edge")
	switch runtime.GOOS {
	case "darwin":
		for _, folder := range []string{"/Applications", filepath.Join(os.Getenv("HOME"), "Applications")} {
			for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
				names = append(names, filepath.Join(folder, app+".app", "Contents", "MacOS", app))
			}
		}
	case "windows":
		for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
			for _, app := range []string{
				`Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`,
			} {
				names = append(names, filepath.Join(os.Getenv(variable), app))
			}
		}
	default:
		names = append(names, "/opt/google/chrome/chrome")
	}
	return names
}

func installAdvice() string {
	switch runtime.GOOS {
	case "darwin":
		return "Install it with: brew install --cask google-chrome"
	case "windows":
		return "Install it with: winget install Google.Chrome"
	default:
		return "Install it (on Debian: sudo apt-get install chromium chromium-headless-shell)"
	}
}
