package egress

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"belay/e2e/testbed"
)

func TestHandshakeAcceptsWhatChromeDoesAndNoMore(t *testing.T) {
	root := testbed.NewAuthority(t, "root")
	middle, stranger := root.Authority(t, "middle"), testbed.NewAuthority(t, "stranger")
	var fetches atomic.Int32
	publish := func(issuer testbed.Identity) string {
		return newSite(t, "http", func(w http.ResponseWriter, _ *http.Request) {
			fetches.Add(1)
			w.Write(issuer.Certificate.Raw)
		}).URL
	}
	direct, incomplete := root.Server(t).TLS(), middle.Server(t, publish(middle)).TLS()
	clients := x509.NewCertPool()
	clients.AddCert(root.Certificate)
	certified := &tls.Config{
		Certificates: []tls.Certificate{direct}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	}
	presenting := func(client testbed.Identity) func(*Config) {
		return func(c *Config) {
			c.TLS = func(Destination) TLSTerms {
				return TLSTerms{Certificate: func() (*tls.Certificate, error) { return new(client.TLS()), nil }}
			}
		}
	}
	httpsOnly := func(c *Config) {
		c.Judge = func(d Destination) (Access, error) { return map[string]Access{"https": Open}[d.Scheme], nil }
	}
	serving := func(certificate tls.Certificate) *tls.Config {
		return &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	old := serving(direct)
	old.MaxVersion, old.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}
	ancient := serving(direct)
	ancient.MinVersion, ancient.MaxVersion = tls.VersionTLS10, tls.VersionTLS11

	for name, c := range map[string]struct {
		server  *tls.Config
		adjust  func(*Config)
		host    string
		fault   FaultKind
		hint    string
		fetches int32
	}{
		"RSA key exchange":     {server: old},
		"missing intermediate": {server: serving(incomplete), fetches: 1},
		"issuer out of bounds": {server: serving(incomplete), adjust: httpsOnly, fault: FaultBadCertificate, hint: "trust_ca"},
		"a root that is fetched": {
			server: serving(stranger.Server(t, publish(stranger)).TLS()), fault: FaultBadCertificate, hint: "end_tls",
			fetches: 1,
		},
		"another name":         {server: serving(direct), host: "other.localhost", fault: FaultBadCertificate},
		"TLS 1.1":              {server: ancient, fault: FaultTLS, hint: "end_tls"},
		"a client certificate": {server: certified, adjust: presenting(root.Client(t, "clerk"))},
		"none of those":        {server: certified, fault: FaultTLS, hint: "client_cert"},
		"a stranger's":         {server: certified, adjust: presenting(stranger.Client(t, "x")), fault: FaultTLS},
	} {
		t.Run(name, func(t *testing.T) {
			fetches.Store(0)
			site := httptest.NewUnstartedServer(http.HandlerFunc(hello))
			site.TLS = c.server.Clone()
			startSite(t, site, "https")
			r := newRig(t, func(config *Config) {
				if config.ExtraRoots = []*x509.Certificate{root.Certificate}; c.adjust != nil {
					c.adjust(config)
				}
			})
			target := strings.Replace(site.URL, "127.0.0.1", cmp.Or(c.host, "127.0.0.1"), 1)
			fault := r.TryHandshake(t.Context(), target)
			switch {
			case c.fault == "" && fault == nil:
				equal(t, "the write's reply", r.send("POST", target, nil).text, "hello")
			case fault == nil || fault.Kind != c.fault || !strings.Contains(fault.Explain().Hint, c.hint):
				t.Errorf("the trial gave %v, want %q with a hint of %s", fault, c.fault, c.hint)
			}
			equal(t, "fetches of an issuer", fetches.Load(), c.fetches)
		})
	}
}

func TestBlindSiteStaysBlindBesideExtraRoots(t *testing.T) {
	site := newSite(t, "https", hello)
	var blind atomic.Bool
	blind.Store(true)
	r := newRig(t, trusting(site), func(c *Config) {
		c.TLS = func(Destination) TLSTerms { return TLSTerms{Blind: blind.Load()} }
	})
	equal(t, "TerminateTLS", r.TerminateTLS(site.URL), false)
	tunnel, _ := r.raw("CONNECT", hostOf(site), "")
	conn := tls.Client(tunnel, &tls.Config{InsecureSkipVerify: true})
	must(t, conn.Handshake())
	equal(t, "the site's own certificate", conn.ConnectionState().PeerCertificates[0].Equal(site.Certificate()), true)

	blind.Store(false)
	equal(t, "seen while a blind tunnel is left", r.Sees(site.URL), false)
	equal(t, "TerminateTLS", r.TerminateTLS(site.URL), true)
	io.Copy(io.Discard, conn)
}
