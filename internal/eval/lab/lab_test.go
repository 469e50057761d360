package lab

import (
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"belay/internal/browser/chrome"
)

func TestDebugPortWarning(t *testing.T) {
	for _, c := range []struct {
		setting, listener string
		warned            bool
	}{
		{"9222", "127.0.0.1:9222", false},
		{"http://localhost:9222", "[::1]:9222", false},
		{"ws://[::1]:9222/devtools/browser", "0.0.0.0:22", false},
		{"9222", "0.0.0.0:9222", true},
		{"http://127.0.0.1:9222", "[::]:9222", true},
		{"http://192.0.2.7:9222", "127.0.0.1:1", true},
		{"0.0.0.0:9222", "127.0.0.1:1", true},
		{"http://127.0.0.1.example:9222", "127.0.0.1:1", true},
	} {
		endpoint, err := chrome.Endpoint(c.setting)
		if err != nil {
			t.Fatal(err)
		}
		if got := warnOf(endpoint, []netip.AddrPort{netip.MustParseAddrPort(c.listener)}); (got != "") != c.warned {
			t.Errorf("%s, listening on %s: %q", c.setting, c.listener, got)
		}
	}
	if got := DebugPortWarning(""); got != "" {
		t.Errorf("with no browser attached: %q", got)
	}
}

const tcpTable = `  sl  local_address rem_address   st
   0: 0100007F:2406 00000000:0000 0A
   1: 00000000:0016 00000000:0000 0A
   2: 070200C0:2406 080200C0:9999 01
   0: 00000000000000000000000001000000:2406 00000000000000000000000000000000:0000 0A
`

func TestListenersAreReadFromTheKernelsTable(t *testing.T) {
	want := []netip.AddrPort{
		netip.MustParseAddrPort("127.0.0.1:9222"),
		netip.MustParseAddrPort("0.0.0.0:22"),
		netip.MustParseAddrPort("[::1]:9222"),
	}
	if got := listenersIn(tcpTable); !slices.Equal(got, want) {
		t.Errorf("on %s: got %v, want %v", runtime.GOARCH, got, want)
	}
}

func FuzzListenersIn(f *testing.F) {
	f.Add(tcpTable)
	f.Fuzz(func(t *testing.T, table string) {
		for _, listener := range listenersIn(table) {
			if !listener.IsValid() {
				t.Errorf("%q gave an invalid address", table)
			}
		}
	})
}

func TestLeads(t *testing.T) {
	for line, suspect := range map[string]bool{
		`const { status } = result.dataset;`:        false,
		`return result.dataset.status === "empty"`:  false,
		`mouse.click(area.x + 4, area.y + 4)`:       false,
		`click('button "Reset"')`:                   false,
		`result.dataset.status = "pickup"`:          true,
		`result.dataset["events"]++`:                true,
		`Object.assign(result.dataset, { status })`: true,
		`picker.dispatchEvent(event)`:               true,
		`js("1", { inPage: true })`:                 true,
		`mouse.click(310, 200)`:                     true,
	} {
		leads := leadsIn(map[string]string{"helpers/a.ts": "\n" + line})
		if (len(leads) > 0) != suspect ||
			suspect && !strings.HasPrefix(leads[0], strconv.Quote("helpers/a.ts")+" line 2") {
			t.Errorf("%s gave %q", line, leads)
		}
	}
}
