package egress

import (
	"context"
	"crypto/x509"
	"io"
	"net/http"
	"time"
)

const (
	issuerTimeout  = 10 * time.Second
	maxIssuerBytes = 64 << 10
	maxIssuers     = 100
)

// fetchIssuer gets the certificate that signed another, from the address in that one, or gives nil.
// The site chose that address, so it is judged like an image on the site's page.
func (p *Proxy) fetchIssuer(ctx context.Context, site Destination, of *x509.Certificate) *x509.Certificate {
	for _, address := range of.IssuingCertificateURL {
		d, ok := destinationOf(address)
		if !ok || d.Scheme != "http" {
			continue
		}
		if issuer, known := p.issuers.Get(address); known {
			return issuer
		}
		issuer, err := x509.ParseCertificate(p.download(ctx, site, d, address))
		if err != nil {
			return nil
		}
		p.issuers.Add(address, issuer)
		return issuer
	}
	return nil
}

func (p *Proxy) download(ctx context.Context, site, d Destination, address string) []byte {
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || p.judgeSender(d, r.Method, site.Origin()) != nil {
		return nil
	}
	response, _ := p.exchange(ctx, r, d, nil, false)
	if response == nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxIssuerBytes)) // a part is no certificate
	return data
}
