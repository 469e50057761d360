package testbed

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Identity is a certificate and its key, made for one test.
type Identity struct {
	Certificate *x509.Certificate
	key         crypto.Signer
}

// NewAuthority makes a root that nothing trusts.
func NewAuthority(t T, name string) Identity { return Identity{}.Authority(t, name) }

// Authority makes an intermediate.
func (issuer Identity) Authority(t T, name string) Identity {
	return issuer.sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, false)
}

// Server makes a certificate for loopback, with an RSA key. It says that its issuer is to be had at issuerURLs.
func (issuer Identity) Server(t T, issuerURLs ...string) Identity {
	return issuer.sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IssuingCertificateURL: issuerURLs,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, true)
}

// Client makes a client certificate.
func (issuer Identity) Client(t T, name string) Identity {
	return issuer.sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, false)
}

func (issuer Identity) sign(t T, template *x509.Certificate, withRSA bool) (made Identity) {
	t.Helper()
	var err error
	if withRSA {
		made.key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		made.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		t.Fatal(err)
	}
	if issuer.key == nil {
		issuer = Identity{template, made.key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, made.key.Public(), issuer.key)
	if err == nil {
		made.Certificate, err = x509.ParseCertificate(der)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// TLS is the identity with no chain.
func (i Identity) TLS() tls.Certificate {
	return tls.Certificate{Certificate: [][]byte{i.Certificate.Raw}, PrivateKey: i.key, Leaf: i.Certificate}
}

// PEM is the certificate.
func (i Identity) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate.Raw}))
}

// KeyPEM is the private key.
func (i Identity) KeyPEM() string {
	der, _ := x509.MarshalPKCS8PrivateKey(i.key) // it takes both kinds of key
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
