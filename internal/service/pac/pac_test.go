package pac

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"belay/internal/helper/sandbox"
)

func TestMain(m *testing.M) {
	if sandbox.IsChild() {
		sandbox.Serve()
	}
	os.Exit(m.Run())
}

func TestFileChoosesProxies(t *testing.T) {
	t.Parallel()
	script, err := Load(`var main = "PROXY main.test:3128; SOCKS5 spare.test; DIRECT";
function FindProxyForURL(url, host) {
  lower = host.toLowerCase(); // no declaration, as in many such files
  if (isPlainHostName(lower) || localHostOrDomainIs(lower, "www.own.test")) return "DIRECT";
  if (dnsDomainIs(lower, ".old.test")) return "SOCKS4 old.test";
  if (shExpMatch(url, "https://*.b?nk.test*")) return "HTTPS safe.test:8443";
  if (isResolvable(host) && isInNet(dnsResolve(host), "192.0.2.128", "255.255.255.128")) return "PROXY near.test";
  if (host == "backtracks.test") /^(?=a)(a+)+$/.test("a".repeat(60) + "!");
  if (host == "clock.test") return "PROXY " + [weekdayRange("SUN", "SAT"), timeRange(0, 23, "GMT"),
    dateRange("JAN", "DEC"), dateRange(1, "JAN", 1995, 31, "DEC", 1996), dateRange(1995)].join("-");
  return main;
}`)
	if err != nil {
		t.Fatal(err)
	}
	script.Resolve = func(_ context.Context, host string) ([]netip.Addr, error) {
		return map[string][]netip.Addr{
			"near.test": {netip.MustParseAddr("192.0.2.200")}, "far.test": {netip.MustParseAddr("192.0.2.100")},
		}[host], nil
	}
	const usual = "[http://main.test:3128 socks5h://spare.test <nil>]"
	for host, want := range map[string]string{
		"intranet": "[<nil>]", "www.own.test": "[<nil>]", "my.bank.test": "[https://safe.test:8443]",
		"near.test": "[http://near.test]", "far.test": usual, "unknown.test": usual, `a"b.test`: usual,
		"clock.test": "[http://true-true-true-false-false]", "x.old.test": `it answered "SOCKS4 old.test"`,
		"backtracks.test": "the policy's pac failed",
	} {
		if got := fmt.Sprint(script.Proxies("https://"+host, host)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
}

func TestBadFileIsRefused(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"":                       "defines no function FindProxyForURL",
		"<html>Not found</html>": "SyntaxError",
		"function FindProxyForURL(){ return nothing() }":                "nothing is not defined",
		"function FindProxyForURL(){ return 'PROXY' }":                  `it answered "PROXY"`,
		"function FindProxyForURL(){ dnsResolve('n' + Math.random()) }": "more than 20 names",
		"function FindProxyForURL(){ open('http://localhost/') }":       "cannot use the browser",
	} {
		if _, err := Load(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("PROXY a:1; socks5 [::1]:2;; DIRECT; PROXY u:p@h/x")
	f.Fuzz(func(t *testing.T, text string) {
		proxies, _ := parse(text)
		for _, proxy := range proxies {
			if proxy != nil && (proxy.Hostname() == "" || proxy.User != nil || proxy.Path != "") {
				t.Errorf("%q gave %v", text, proxy)
			}
		}
	})
}
