package egress

import (
	"strings"
	"testing"
)

func TestHintForAClientCertificateFitsTheBrowser(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(*Config)
		hint   string
	}{
		"launched": {func(*Config) {}, "names it as the site's client_cert"},
		"attached": {func(c *Config) { c.Authority = nil }, "client_cert does not work on an attached Chrome"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.adjust)
			for _, failure := range []string{"ERR_SSL_CLIENT_AUTH_CERT_NEEDED", "ERR_BAD_SSL_CLIENT_AUTH_CERT"} {
				why := r.FaultBehind("https://site.test/", "net::"+failure).Explain()
				if why.Code != string(FaultTLS) || !strings.Contains(why.Hint, c.hint) {
					t.Errorf("%s gave %s, with the hint %q", failure, why.Code, why.Hint)
				}
			}
		})
	}
}
