package policy

import (
	"fmt"
	"net/netip"
	"testing"

	"pgregory.net/rapid"
)

func origin(t testing.TB, url string) Origin {
	t.Helper()
	o, err := ParseOrigin(url)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	return o
}

func patterns(t testing.TB, texts ...string) Patterns {
	t.Helper()
	list, err := ParsePatterns(texts...)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestParseOrigin(t *testing.T) {
	for url, want := range map[string]string{
		"HTTPS://Shop.Example.:443/a?b#c": "https://shop.example", "wss://a.example:8443": "https://a.example:8443",
		"ws://a.example:80":               "http://a.example",
		"https://bücher.example":          "https://xn--bcher-kva.example",
		"https://a.example:pw@b.example/": "https://b.example",
		`https://a.example\@b.example/`:   "https://a.example", "https://a.example#@b.example": "https://a.example", "http://r3---x_y.example": "http://r3---x_y.example",
		"http://１２７。０。０。１": "http://127.0.0.1", "http://%31%32%37.1": "http://127.0.0.1",
		"http://[::ffff:7f00:1]:81": "http://127.0.0.1:81",
		"http://[0:0::1]":           "http://[::1]", " ht\ttp:a.example": "http://a.example",
		"a.example": "", "http://": "", "http://a b": "", "http://a..b": "", "http://a:0": "", "http://a:65536": "",
		"http://1.2.3.4.5": "",
		"http://256.1.1.1": "", "http://a.09": "", "http://[fe80::1%25eth0]": "", "ftp://a.example": "",
	} {
		if got, err := ParseOrigin(url); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", url, got, err, want)
		}
	}
}

func TestClasses(t *testing.T) {
	for class, hosts := range map[Class][]string{
		Loopback: {"localhost", "LOCALHOST.", "a.localhost", "127.1", "2130706433", "0x7f.0.0.2", "0177.0.0.1",
			"[::1]", "[::ffff:127.0.0.1]"},
		Private: {"10.0.0.1", "172.31.0.1", "0xc0a80001", "100.64.0.1", "198.18.0.1", "[fd00::1]", "[fec0::1]",
			"[64:ff9b::10.0.0.1]", "[2002:c0a8:1::]", "[64:ff9b:1::808:808]"},
		LinkLocal: {"169.254.1.1", "[fe80::1]", "[::ffff:169.254.1.1]"},
		Metadata: {"169.254.169.254", "2852039166", "0251.0376.0251.0376", "[64:ff9b::a9fe:a9fe]",
			"[2002:a9fe:a9fe::]", "[::a9fe:a9fe]", "[2001::5601:5601]",
			"[fd00:ec2::254]", "100.100.100.200", "Metadata.Google.Internal."},
		Reserved: {"0", "0.0.0.0", "0.1.2.3", "[::]", "224.0.0.1", "255.255.255.255", "[ff02::1]",
			"[64:ff9b::127.0.0.1]"},
		Public: {"a.example", "localhost.example", "172.32.0.1", "100.128.0.1", "[2001:db8::1]",
			"[64:ff9b::203.0.113.1]"},
	} {
		for _, host := range hosts {
			if got := origin(t, "http://"+host).Class(); got != class {
				t.Errorf("%s: got %s, want %s", host, got, class)
			}
		}
	}
}

func TestEverySpellingOfAnAddressIsOneOrigin(t *testing.T) {
	spellings := rapid.Custom(func(t *rapid.T) [2]string {
		n := rapid.Uint32().Draw(t, "address")
		host, parts := "", rapid.IntRange(1, 4).Draw(t, "parts")
		spell := func(v uint32) string {
			return fmt.Sprintf(rapid.SampledFrom([]string{"%d", "0%o", "0x%x", "0X00%X"}).Draw(t, "base"), v)
		}
		for i := range parts - 1 {
			host += spell(n>>(24-8*i)&0xff) + "."
		}
		host += spell(n << (8 * (parts - 1)) >> (8 * (parts - 1)))
		return [2]string{host, netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()}
	})
	for seed := range 300 {
		if c := spellings.Example(seed); origin(t, "http://"+c[0]).Host != c[1] {
			t.Errorf("%s is not read as %s", c[0], c[1])
		}
	}
}

func TestPatterns(t *testing.T) {
	for c, want := range map[[2]string]bool{
		{"https://*.a.example", "wss://x.y.a.example"}: true, {"http://localhost:*", "http://localhost:9"}: true,
		{"http://[::1]:*", "http://[::1]:9"}:             true,
		{"https://A.example/", "https://a.example.:443"}: true, {"public", "http://a.example:81"}: true,
		{"loopback", "https://127.0.0.2"}:            true,
		{"https://*.a.example", "https://a.example"}: false, {"https://*.a.example", "https://xa.example"}: false,
		{"https://a.example", "http://a.example"}:      false,
		{"https://a.example", "https://a.example:444"}: false, {"http://localhost:*", "http://127.0.0.1"}: false,
		{"public", "http://10.0.0.1"}: false,
	} {
		list := patterns(t, c[0])
		if list.Match(origin(t, c[1])) != want || patterns(t, list.String())[0] != list[0] {
			t.Errorf("%q: want %t, and the same pattern from %s", c, want, list)
		}
	}
	for _, bad := range []string{"", "*", "a.example", "https://*", "https://a.*.example", "https://a.example/x",
		"https://u:p@a.example", "file:///", "http://*.10.0.0.1"} {
		if _, err := ParsePatterns(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzParseOrigin(f *testing.F) {
	for _, seed := range []string{"https://u@Bücher.example.:8/x", "ws://0x7f.1", "http://[::ffff:1.2.3.4]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		if o, err := ParseOrigin(url); err == nil && origin(t, o.String()) != o {
			t.Fatalf("%q does not survive as %s", url, o)
		}
	})
}
