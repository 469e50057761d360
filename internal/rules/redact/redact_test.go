package redact

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func knowing(value string) *Redactor {
	r := new(Redactor)
	r.Add("pw", value)
	return r
}

func escapers() []func(string) string {
	each := func(format string) func(string) string {
		return func(s string) (out string) {
			for _, c := range s {
				out += fmt.Sprintf(format, c)
			}
			return out
		}
	}
	return []func(string) string{
		func(s string) string { return s },
		url.QueryEscape, url.PathEscape, html.EscapeString, each("&#%d;"), each("&#x%X;"),
		func(s string) string { return strings.ReplaceAll(fmt.Sprintf(" % x", s), " ", "%") },
		func(s string) string { b, _ := json.Marshal(s); return string(b[1 : len(b)-1]) },
		func(s string) string { q := strconv.QuoteToASCII(s); return q[1 : len(q)-1] },
	}
}

func secrets() *rapid.Generator[string] {
	return rapid.StringMatching(`[a-z][a-zA-Z0-9 "'<>&%+/\\=é東😀]{7,24}[a-z]`)
}

func TestASecretIsRemovedUnderAnyTwoEscapes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret, escaper := secrets().Draw(t, "secret"), rapid.SampledFrom(escapers())
		for range 20 {
			text := "( " + escaper.Draw(t, "outer")(escaper.Draw(t, "inner")(secret)) + " )"
			r := knowing(secret)
			if _, found := r.Find(text); !found || r.Text(text) != "( [redacted pw] )" {
				t.Fatalf("%q became %q; found: %v", text, r.Text(text), found)
			}
		}
	})
}

func TestASecretIsRemovedFromBase64AtAnyOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := secrets().Draw(t, "secret")
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for _, before := range []string{"", "u", "u:", "me:"} {
				text := url.QueryEscape(encoding.EncodeToString([]byte(before + secret + "!")))
				got := knowing(secret).Text(text)
				if left, right, ok := strings.Cut(
					got, "[redacted pw]",
				); !ok || len(left) > 4 ||
					len(strings.ReplaceAll(right, "%3D", "")) > 4 {
					t.Fatalf("%q became %q", text, got)
				}
			}
		}
	})
}

func TestText(t *testing.T) {
	r := new(Redactor)
	for name, value := range map[string]string{
		"long": "correct-horse-battery-staple", "short": "1234", "one": "1", "word": "password123", "emoji": "key/😀/key", `a"b`: "staple-and-more",
	} {
		r.Add(name, value)
	}
	for text, want := range map[string]string{
		`value "correct-horse-…"`:               `value "[redacted long]…"`,
		"correct-horse-battery and so on":       "[redacted long] and so on",
		"ends at correct-h":                     "ends at [redacted long]",
		"correct-horse-battery-staple-and-more": "[redacted long]",
		"staple-and-more":                       "[redacted ab]",
		"pin 1234, order 912345, page 1":        "pin [redacted short], order 912345, page 1",
		"x=a%201234":                            "x=a%20[redacted short]",
		"Forgot your password? Try again":       "",
		`"key\/\ud83d\ude00\/key"`:              `"[redacted emoji]"`,

		"4111 1111 1111 1111 12 30":    "**** **** **** 1111 12 30",
		"n=5555555555554444&x":         "n=************4444&x",
		`a\n3782-822463-10005.`:        `a\n****-******-*0005.`,
		"2024 4111 1111 1111 1111":     "2024 **** **** **** 1111",
		"4111 1111 1111 1112":          "",
		"9111111111111110":             "",
		"0.4111111111111111":           "",
		"id4111111111111111":           "",
		"41 11 11 11 11 11 11 11":      "",
		"41111111111111110000000":      "",
		"/cb?code=US&page_token=7&q=a": "",

		`"https://a.test/?q=1&access_token=abc#x"`: `"https://a.test/?q=1&access_token=[redacted]#x"`,
		"/in?user%5Bpassword%5D=abc next":          "/in?user%5Bpassword%5D=[redacted] next",
		"/cb?code=0123456789abcdef&state=1":        "/cb?code=[redacted]&state=1",
		"http://me:p@ss@a.test:8/ http://a.test:8": "http://me:[redacted]@a.test:8/ http://a.test:8",
		"/?token=password123":                      "/?token=[redacted word]",
	} {
		if want == "" {
			want = text
		}
		if got := r.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if name, found := r.Find("correct-horse-battery"); found {
		t.Errorf("a part of %s would trip the wire", name)
	}
	if got := r.FindAll("1234 password123 1234"); !reflect.DeepEqual(got, []string{"short", "word"}) {
		t.Errorf("found %q", got)
	}
}

func TestOrdinaryCookiesAreNotSecrets(t *testing.T) {
	for value, want := range map[string]bool{
		"1": false, "true": false, "en-US": false, "Europe/London": false, "2026-01-31": false, "1735689600": false,
		"/issues/new/0123abcd": false, "9f86d081884c7d65": true, "123e4567-e89b-12d3-a456-426614174000": true,
	} {
		if got := new(Redactor).AddToken("cookie", value); got != want {
			t.Errorf("AddToken(%q) is %v", value, got)
		}
	}
}

func TestValueAndHeader(t *testing.T) {
	r := knowing("hunter2hunter2")
	in := map[string]any{
		"hunter2hunter2": []any{1.5, true, nil, 4111111111111111.0},
		"form":           map[string][]string{"new_password": {"x"}, "note": {"is hunter2hunter2"}},
		"pin":            42,
		"odd":            func() {},
	}
	got, _ := json.Marshal(r.Value(in))
	want := `{"[redacted pw]":[1.5,true,null,"************1111"],"form":{"new_password":["[redacted]"],"note":["is [redacted pw]"]},"odd":"[redacted]","pin":"[redacted]"}`
	if string(got) != want || in["pin"] != 42 {
		t.Errorf("got %s, and the input is now %v", got, in)
	}
	for name, want := range map[string]string{"Set-Cookie": Mask, "Proxy-Authorization": Mask, "X-Api-Key": Mask,
		"X-CSRF-Token": Mask, "Author": "v"} {
		if got := r.Header(name, "v"); got != want {
			t.Errorf("%s is shown as %q", name, got)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	r := new(Redactor)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			value := fmt.Sprint("secret-value-", i)
			r.Add("", value)
			if got := r.Text(value); got != Mask {
				t.Errorf("got %q", got)
			}
		})
	}
	all.Wait()
}

func FuzzText(f *testing.F) {
	f.Add(`%2\u12&amp;?token=://a:b@4111 1111\ud83d\u`, "pass東京word")
	f.Fuzz(func(t *testing.T, text, secret string) {
		r := knowing(secret)
		got := r.Text(text + " " + secret + " ")
		if utf8.ValidString(text) && utf8.ValidString(secret) && !utf8.ValidString(got) {
			t.Errorf("%q is not UTF-8", got)
		}
		if _, found := r.Find(text + " " + secret + " "); !found && len(secret) >= MinLength {
			t.Error("the secret was not found")
		}
	})
}

func BenchmarkText8KB(b *testing.B) {
	r := new(Redactor)
	for i := range 50 {
		r.Add("cookie", fmt.Sprintf("%x-9f86d081884c7d65", i*7919+4096))
	}
	for name, line := range map[string]string{
		"plain":   "row \"Monitor 27 inch\" 640.00 > link \"Details\" @e12 /items?id=1234&page=2\n",
		"escaped": "row \"Monitor 27\\\" &amp; stand\" > link \"Details\" @e12 /items?q=a%20b&page=2\n",
	} {
		text := strings.Repeat(line, 8192/len(line))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.Text(text)
			}
		})
	}
}
