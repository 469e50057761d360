package vault

import (
	"crypto/tls"
	"fmt"
	"strings"

	"belay/internal/op"
)

// Certificate reads the secret as a client certificate: PEM, with the certificate, its chain and its key.
func (s Secret) Certificate() (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(s.value), []byte(s.value))
	if err == nil {
		return &pair, nil
	}
	why := strings.TrimPrefix(err.Error(), "tls: ")
	switch {
	case !strings.Contains(s.value, "-----BEGIN "):
		why = "it is not PEM"
	case strings.Contains(s.value, "ENCRYPTED"):
		why = "its key is locked with a password"
	case !strings.Contains(s.value, "PRIVATE KEY-----"):
		why = "it has no private key"
	case !strings.Contains(s.value, "BEGIN CERTIFICATE-----"):
		why = "it has no certificate"
	}
	return nil, op.Failed("bad_client_cert", "the secret %s is no client certificate: %s", op.Quote(s.Name), why).
		WithHint("%s", HowToStoreCertificate(s.Name, s.Origin))
}

// HowToStoreCertificate is the next step when a client certificate is missing or bad.
func HowToStoreCertificate(name, origin string) string {
	return fmt.Sprintf("The operator stores it with: cat cert.pem key.pem | belay secret set %s --site %s. "+
		"openssl pkcs12 -nodes -in FILE prints both from a .p12 or .pfx", name, origin)
}
