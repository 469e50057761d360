package session

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/state/vault"
)

// learnSecrets tells the redactor all of the tenant's secrets: a page may echo one that was never typed here.
func (s *Session) learnSecrets() error {
	secrets, err := s.vault.Secrets(s.Tenant())
	if err == nil {
		s.SetSecrets(secrets)
	}
	return err
}

// SetSecrets tells the session what its tenant's vault holds now.
func (s *Session) SetSecrets(secrets []vault.Secret) {
	if s.secrets.SetStored(secrets) && s.gate != nil {
		s.gate.Proxy().CutCertified()
	}
}

// secretFor gives the text of a stored secret, if it may be typed into element.
func (s *Session) secretFor(name string, element *browser.Element) (text, origin string, err error) {
	if task := s.config.Task; task != nil && !slices.Contains(task.Secrets, name) {
		return "", "", op.Denied("secret_not_in_task", "the task may not type the secret %s", op.Quote(name)).
			WithHint("It would have to list it under secrets")
	}
	if err := s.mocks.checkTypesSecret(); err != nil {
		return "", "", err
	}
	secret, err := s.vault.Secret(s.Tenant(), name)
	if err == nil {
		err = s.learnSecrets()
	}
	if err != nil {
		return "", "", err
	}
	if s.Scope().IsClientCert(name) {
		return "", "", op.Denied("secret_is_key", "the secret %s is a client certificate's key, which is never typed",
			op.Quote(name)).WithHint("belay presents it to the site by itself")
	}
	if origins := s.secrets.Origins(secret); !slices.Contains(origins, element.Origin()) {
		return "", "", errWrongOrigin(name, strings.Join(origins, ", "), element.Origin())
	}
	text = secret.Text(time.Now())
	s.secrets.Typed(secret, text)
	return text, element.Origin(), nil
}

func errWrongOrigin(name, own, actual string) error {
	return op.Denied(op.CodeSecretWrongOrigin, "the secret %s belongs to %s, and this field is on %s",
		op.Quote(name), own, cmp.Or(actual, "no site")).
		WithHint("Nothing was typed. Only the operator can store a secret for another site")
}

// clientCertificate reads the certificate that the policy names for an origin.
func (s *Session) clientCertificate(name, origin string) (*tls.Certificate, error) {
	unusable := func(why string) error {
		return op.Failed("bad_client_cert", "the client certificate %s %s", op.Quote(name), why).
			WithHint("%s", vault.HowToStoreCertificate(name, origin))
	}
	secret, err := s.vault.Secret(s.Tenant(), name)
	if op.HasCode(err, "no_secret") || err == nil && !secret.IsFor(origin) {
		return nil, unusable("is not stored for " + origin)
	} else if err != nil {
		return nil, err
	}
	certificate, err := secret.Certificate()
	if err != nil {
		return nil, err
	}
	if end := certificate.Leaf.NotAfter; time.Now().After(end) {
		return nil, unusable("expired on " + end.Format(time.DateOnly))
	}
	s.markSignedIn(origin)
	return certificate, nil
}
