package confine

import (
	"os"
	"path/filepath"
	"strings"
)

// privateFolders are where belay's default state, browsers' profiles and the keyring are kept.
func privateFolders() (folders []string) {
	if config, err := os.UserConfigDir(); err == nil {
		for _, name := range []string{
			"belay", "google-chrome", "google-chrome-beta", "google-chrome-unstable", "google-chrome-for-testing",
			"chromium", "microsoft-edge", "BraveSoftware",
		} {
			folders = append(folders, filepath.Join(config, name))
		}
	}
	if user, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{
			".local/share/keyrings", ".local/share/kwalletd", "snap/chromium", ".var/app/com.google.Chrome",
			".var/app/org.chromium.Chromium",
		} {
			folders = append(folders, filepath.Join(user, name))
		}
	}
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		line, _ := os.ReadFile(path) // a process that has ended has no profile
		if profile := debuggedProfile(string(line)); filepath.IsAbs(profile) {
			folders = append(folders, profile)
		} else if profile != "" {
			folders = append(folders, filepath.Join(Resolve(filepath.Join(filepath.Dir(path), "cwd")), profile))
		}
	}
	return folders
}

// debuggedProfile is the profile in the command line of a browser that belay could attach to, or "".
func debuggedProfile(line string) (profile string) {
	words := strings.Split(strings.TrimRight(line, "\x00"), "\x00")
	if len(words) == 1 { // Chrome joins its arguments with spaces
		words = strings.Split(strings.ReplaceAll(words[0], " --", "\x00--"), "\x00")
		last := &words[len(words)-1]
		for _, start := range []string{" about:", " http:", " https:", " chrome:"} {
			*last, _, _ = strings.Cut(*last, start)
		}
	}
	debugged := false
	for _, word := range words {
		debugged = debugged || strings.HasPrefix(word, "--remote-debugging-port")
		if value, ok := strings.CutPrefix(word, "--user-data-dir="); ok {
			profile = value
		}
	}
	if !debugged {
		return ""
	}
	return profile
}
