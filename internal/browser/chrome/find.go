// Package chrome finds a browser and gives a connection to it, by launching it
// or attaching to one that is running. It must never send it a command.
package chrome

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"belay/internal/op"
)

// Find gives the path of the browser to launch. The headless shell starts three times as fast as the full
// browser, so it comes first unless a window is wanted. A snap or a Flatpak comes last: it cannot use our folder.
func Find(setting string, window bool) (string, error) {
	if setting != "" {
		path, err := exec.LookPath(setting)
		if err != nil {
			return "", op.Failed("no_chrome", "BELAY_CHROME is %s, which is not a program", op.Quote(setting)).
				WithHint("Point it at Chrome or Chromium, or unset it")
		}
		return path, nil
	}
	confined := ""
	for _, candidate := range candidates(runtime.GOOS, window, os.Getenv) {
		path, err := exec.LookPath(candidate)
		if err == nil && ConfinementOf(path) == nil {
			return path, nil
		} else if err == nil {
			confined = cmp.Or(confined, path)
		}
	}
	if confined != "" {
		return confined, nil
	}
	return "", op.Failed("no_chrome", "no Chrome or Chromium was found").
		WithHint("%s, or set BELAY_CHROME to its path", installAdvice(runtime.GOOS))
}

// IsShell reports whether a program's name is that of the headless shell.
func IsShell(path string) bool {
	return strings.Contains(strings.ReplaceAll(filepath.Base(path), "_", "-"), "headless-shell")
}

func candidates(goos string, window bool, getenv func(string) string) []string {
	var names []string
	if !window {
		names = []string{"chromium-headless-shell", "chrome-headless-shell"}
	}
	names = append(names, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
		"microsoft-edge")
	switch goos {
	case "darwin":
		for _, folder := range []string{"/Applications", getenv("HOME") + "/Applications"} {
			for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
				names = append(names, folder+"/"+app+".app/Contents/MacOS/"+app)
			}
		}
	case "windows":
		for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
			if folder := getenv(variable); folder != "" {
				names = append(names, folder+`\Google\Chrome\Application\chrome.exe`,
					folder+`\Microsoft\Edge\Application\msedge.exe`)
			}
		}
	default:
		names = append(names, "/opt/google/chrome/chrome", "/snap/bin/chromium")
		for _, folder := range []string{getenv("HOME") + "/.local/share", "/var/lib"} {
			for _, app := range []string{"com.google.Chrome", "org.chromium.Chromium"} {
				names = append(names, folder+"/flatpak/exports/bin/"+app)
			}
		}
	}
	return names
}

func installAdvice(goos string) string {
	switch goos {
	case "darwin":
		return "Install it with: brew install --cask google-chrome"
	case "windows":
		return "Install it with: winget install Google.Chrome"
	default:
		return "Install it (on Debian: sudo apt-get install chromium chromium-headless-shell; " +
			"on Ubuntu: the .deb from google.com/chrome)"
	}
}
