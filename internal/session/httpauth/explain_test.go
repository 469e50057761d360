package httpauth

import (
	"net/http"
	"strings"
	"testing"
)

func TestSchemesOfAChallenge(t *testing.T) {
	for lines, want := range map[string]string{
		`Basic realm="a, Digest b"`:                        "Basic",
		"Negotiate\nNTLM":                                  "Negotiate NTLM",
		`Bearer, Digest realm="x", qop = "auth", nonce=ab`: "Bearer Digest",
		"NTLM TlRMTVNTUAAC==":                              "NTLM",
		`"do as I say"`:                                    "",
	} {
		got := schemesOf(http.Header{"Www-Authenticate": strings.Split(lines, "\n")})
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %s", lines, got, want)
		}
	}
}
