package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// TLSTerms is what the policy says of one destination's TLS.
type TLSTerms struct {
	// Blind leaves it to the browser, unless the destination is ReadOnly.
	Blind bool
	// Certificate, if set, reads the client certificate. Only the proxy can present it, so TLS is always terminated.
	// Unlike the functions of Config, it may block.
	Certificate func() (*tls.Certificate, error)
}

func (p *Proxy) tlsTerms(d Destination) TLSTerms {
	if p.config.TLS == nil {
		return TLSTerms{}
	}
	return p.config.TLS(d)
}

// browserSuites are the TLS 1.2 suites that Chrome offers. Go leaves out the last four unless it is told.
func browserSuites() []uint16 {
	return []uint16{
		tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
		tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
		tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA,
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
}

func (p *Proxy) newRoots() *x509.CertPool {
	if len(p.config.ExtraRoots) == 0 {
		return nil // the system's
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, root := range p.config.ExtraRoots {
		roots.AddCert(root)
	}
	return roots
}

// dialTLS connects to a site as Chrome would. asked reports whether the site wanted a client certificate.
func (p *Proxy) dialTLS(ctx context.Context, c course) (conn *tls.Conn, asked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	config := &tls.Config{
		ServerName:    c.to.Host,
		NextProtos:    []string{"h2", "http/1.1"},
		CipherSuites:  browserSuites(),
		Renegotiation: tls.RenegotiateFreelyAsClient,
		// Go's own check cannot be given an intermediate that the site leaves out, so verify takes its place.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return p.verify(ctx, c.to, state) },
		ClientSessionCache: p.tlsSessions,
	}
	certificate := &tls.Certificate{}
	read := p.tlsTerms(c.to).Certificate
	if read != nil {
		if certificate, err = read(); err != nil {
			return nil, false, newFault(FaultTLS, c.to, err)
		}
		config.ClientSessionCache = nil // a session that is resumed would outlive the secret
	}
	if read != nil || c.http1 { // HTTP/2 has no renegotiation
		config.NextProtos = []string{"http/1.1"}
	}
	var wanted atomic.Bool // a renegotiation may set it later
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		wanted.Store(true)
		return certificate, nil
	}
	raw, err := p.dialCourse(ctx, c)
	if err != nil {
		return nil, false, err
	}
	raw.certified.Store(read != nil)
	conn = tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		if wanted.Load() {
			err = fmt.Errorf("%w: %w", errCertificateWanted, err)
		}
		return nil, false, classify(err, c.to, FaultTLS)
	}
	if read != nil || !wanted.Load() {
		p.handshaken.Add(c.to, true)
	}
	return conn, wanted.Load(), nil
}

// dialSecure is the transport's way to an https site, or to the user's proxy if that speaks TLS.
func (p *Proxy) dialSecure(ctx context.Context, _, _ string) (net.Conn, error) {
	c := courseOf(ctx)
	if c.via == nil {
		conn, _, err := p.dialTLS(ctx, c)
		if err != nil {
			return nil, err
		}
		return conn, nil
	}
	raw, err := p.dialCourse(ctx, c)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, &tls.Config{ServerName: c.via.Hostname(), RootCAs: p.roots()})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, newFault(FaultUpstreamProxy, c.to, err)
	}
	return conn, nil
}

// verify checks a site's certificate as crypto/tls does, and fetches the intermediates that it names as Chrome does.
func (p *Proxy) verify(ctx context.Context, d Destination, state tls.ConnectionState) error {
	const maxFetched = 3
	chain := state.PeerCertificates
	options := x509.VerifyOptions{DNSName: d.Host, Roots: p.roots(), Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	for last, fetched := endOf(chain), 0; fetched < maxFetched; fetched++ {
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
			break
		}
		if last = p.fetchIssuer(ctx, d, last); last == nil {
			break
		}
		options.Intermediates.AddCert(last)
		_, err = chain[0].Verify(options)
	}
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// endOf follows a chain from its leaf for as long as each certificate is the issuer of the one before.
func endOf(chain []*x509.Certificate) *x509.Certificate {
	for len(chain) > 1 && slices.Equal(chain[0].RawIssuer, chain[1].RawSubject) {
		chain = chain[1:]
	}
	return chain[0]
}

// TryHandshake says why the proxy could not terminate TLS for a URL's origin, without doing so or sending a request.
// It gives nil if TLS would not be terminated, and for a site that is merely down.
func (p *Proxy) TryHandshake(ctx context.Context, rawURL string) *Fault {
	d, ok := destinationOf(rawURL)
	if !ok || !p.mayTerminate(d) || p.handshaken.Contains(d) {
		return nil
	}
	if access, _ := p.judge(d); access != Open {
		return nil
	}
	conn, asked, err := p.dialTLS(ctx, course{to: d, method: http.MethodConnect})
	if err == nil {
		defer func() { _ = conn.Close() }()
		err = awaitRefusal(conn, asked)
	}
	if err == nil {
		p.handshaken.Add(d, true)
		return nil
	}
	p.handshaken.Remove(d)
	if fault := classify(err, d, FaultUnreachable); fault.Kind == FaultTLS || fault.Kind == FaultBadCertificate {
		return fault
	}
	return nil
}

// awaitRefusal listens for a moment to a site that wanted a client certificate. In TLS 1.3 it refuses one only
// after the handshake.
func awaitRefusal(conn *tls.Conn, asked bool) error {
	const moment = 500 * time.Millisecond
	if !asked || conn.ConnectionState().Version < tls.VersionTLS13 {
		return nil
	}
	_ = conn.SetReadDeadline(time.Now().Add(moment)) // the read fails too, if this does
	if _, err := conn.Read(make([]byte, 1)); refusesCertificate(err) {
		return err
	}
	return nil
}

// refusesCertificate reports whether err is a server's alert about the client's certificate.
func refusesCertificate(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}

// CutCertified closes the connections that were made with a client certificate, which may have changed.
func (p *Proxy) CutCertified() {
	p.handshaken.Purge()
	p.cut(func(l *link) bool { return l.certified.Load() })
}
