package gate

import (
	"context"
	"crypto/tls"

	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

func (g *Gate) tlsTerms(to egress.Destination) egress.TLSTerms {
	origin, _ := policy.NewOrigin(to.Scheme, to.Host, to.Port) // one that is none matches no site
	site := g.Scope().Terms(origin)
	terms := egress.TLSTerms{Blind: !site.TerminateTLS}
	if read := g.config.ClientCertificate; site.ClientCert != "" && read != nil {
		terms.Certificate = func() (*tls.Certificate, error) { return read(site.ClientCert, origin.String()) }
	}
	return terms
}

// terminateTLS has the proxy see an origin's requests, and reports whether it does.
func (g *Gate) terminateTLS(url string) bool { return g.proxy.Sees(url) || g.proxy.TerminateTLS(url) }

// checkHandshake refuses what the proxy could not send, though Chrome may have loaded the site.
// It comes before anyone is asked or anything is claimed, and leaves the site loading as it did.
func (g *Gate) checkHandshake(ctx context.Context, what, url string) error {
	fault := g.proxy.TryHandshake(ctx, url)
	if fault == nil {
		return nil
	}
	why := fault.Explain()
	return op.Failed(why.Code, "%s was not sent: belay guards it by making the TLS connection itself, and met %s",
		what, why.Message).WithHint("%s", why.Hint)
}
