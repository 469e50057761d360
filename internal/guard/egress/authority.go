package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net"
	"time"
)

// Authority is the daemon-wide key with which proxies terminate TLS. It exists only
// in memory, and only a Chrome launched with its hash trusts it.
type Authority struct {
	key  *ecdsa.PrivateKey
	hash string
}

// NewAuthority makes a new key.
func NewAuthority() (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make the proxy's key: %w", err)
	}
	info, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, fmt.Errorf("encode the proxy's key: %w", err)
	}
	sum := sha256.Sum256(info)
	return &Authority{key: key, hash: base64.StdEncoding.EncodeToString(sum[:])}, nil
}

// SPKIHash is the value for Chrome's --ignore-certificate-errors-spki-list.
func (a *Authority) SPKIHash() string { return a.hash }

// certificate is self-signed: Chrome trusts the key, so it needs no chain.
func (a *Authority) certificate(host string) (*tls.Certificate, error) {
	now := time.Now()
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"belay"}},
		NotBefore:   now.Add(-time.Hour),
		NotAfter:    now.AddDate(0, 0, 30),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &a.key.PublicKey, a.key)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate for %s: %w", host, err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}, nil
}
