package session

import (
	"cmp"
	"slices"
	"time"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/state/vault"
)

// learnSecrets tells the redactor all of the tenant's secrets: a page may echo one that was never typed here.
func (s *Session) learnSecrets() error {
	secrets, err := s.vault.Secrets(s.Tenant())
	for _, secret := range secrets {
		s.Learn(secret)
	}
	return err
}

// Learn keeps a secret out of the session's output, and from any origin but its own.
func (s *Session) Learn(secret vault.Secret) { s.secrets.Learn(secret) }

// secretFor gives the text of a stored secret, if it may be typed into element.
func (s *Session) secretFor(name string, element *browser.Element) (text, origin string, err error) {
	if task := s.config.Task; task != nil && !slices.Contains(task.Secrets, name) {
		return "", "", op.Denied("secret_not_in_task", "the task may not type the secret %s", op.Quote(name)).
			WithHint("It would have to list it under secrets")
	}
	secret, err := s.vault.Secret(s.Tenant(), name)
	if err != nil {
		return "", "", err
	}
	if element.Origin() != secret.Origin {
		return "", "", errWrongOrigin(name, secret.Origin, element.Origin())
	}
	s.Learn(secret)
	text = secret.Text(time.Now())
	s.redactor.Add(name, text)
	return text, secret.Origin, nil
}

func errWrongOrigin(name, own, actual string) error {
	return op.Denied(op.CodeSecretWrongOrigin, "the secret %s belongs to %s, and this field is on %s", op.Quote(name),
		own,
		cmp.Or(actual, "no site")).
		WithHint("Nothing was typed. Only the operator can store a secret for another site")
}
