package chrome

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEachPlatformIsSearchedInItsOwnPlaces(t *testing.T) {
	env := map[string]string{"HOME": "/home/u", "LocalAppData": `C:\u`}
	for goos, want := range map[string][2]string{
		"darwin":  {"/home/u/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "brew"},
		"windows": {`C:\u\Google\Chrome\Application\chrome.exe`, "winget"},
		"linux":   {"/var/lib/flatpak/exports/bin/org.chromium.Chromium", "apt-get"},
	} {
		list := candidates(goos, true, func(name string) string { return env[name] })
		if !slices.Contains(list, want[0]) || slices.ContainsFunc(list, IsShell) ||
			!strings.Contains(installAdvice(goos), want[1]) {
			t.Errorf("%s: %q, and %s", goos, list, installAdvice(goos))
		}
	}
}

func TestSnapsAndFlatpaksAreKnownByTheirWrappers(t *testing.T) {
	const sh = "#!/bin/sh\n"
	for _, test := range []struct{ path, target, head, want string }{
		{"/snap/bin/chromium", "/usr/bin/snap", "\x7fELF", "&{snap chromium}"},
		{"/usr/bin/chromium-browser", "", sh + "true\nexec /snap/bin/chromium \"$@\"", "&{snap chromium}"},
		{"/x/org.chromium.Chromium", "", sh + "exec flatpak run --branch=stable org.chromium.Chromium \"$@\"",
			"&{Flatpak org.chromium.Chromium}"},
		{"/usr/bin/chromium", "", sh + "# exec /snap/bin/chromium\nexec /usr/lib/chromium/chromium", "<nil>"},
		{"/opt/chrome", "/opt/chrome", "\x7fELF exec /snap/bin/chromium", "<nil>"},
	} {
		if got := fmt.Sprint(confinementOf(test.path, test.target, test.head)); got != test.want {
			t.Errorf("%s is %s", test.path, got)
		}
	}
	snap := Confinement{"snap", "chromium"}
	for home, limited := range map[string]bool{"/home/u/.config/belay": true, "/srv/b": true, "/home/u/b": false} {
		if limit := snap.Limit("/home/u", home); (limit != "") != limited {
			t.Errorf("%s gave %q", home, limit)
		}
	}
}
