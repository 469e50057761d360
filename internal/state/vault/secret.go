package vault

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
)

// SecretInfo describes a secret without its value.
type SecretInfo struct {
	Name    string    `json:"name"`
	Origin  string    `json:"origin"` // the only one into which it may be typed
	TOTP    bool      `json:"totp,omitempty"`
	Updated time.Time `json:"updated"`
}

// Secret has no exported value, and prints and marshals without it.
type Secret struct {
	SecretInfo
	value string
	totp  *totp
}

type storedSecret struct {
	Origin  string    `json:"origin"`
	Value   []byte    `json:"value"` // bytes, since JSON would alter text that is not UTF-8
	TOTP    bool      `json:"totp,omitempty"`
	Updated time.Time `json:"updated"`
}

// Text is what to type at the time given: the value, or the one-time code.
func (s Secret) Text(now time.Time) string {
	if s.totp != nil {
		return s.totp.code(now)
	}
	return s.value
}

// Hidden lists what a redactor must know. Each code from Text comes on top.
func (s Secret) Hidden() []string {
	if s.totp != nil && s.totp.seed != s.value {
		return []string{s.value, s.totp.seed}
	}
	return []string{s.value}
}

// Format keeps the value out of every fmt verb.
func (s Secret) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "secret %s for %s", s.Name, s.Origin)
}

// SetSecret stores or replaces a secret. An otpauth:// URI is stored as by SetTOTP.
func (v *Vault) SetSecret(tenant, name, origin, value string) error {
	return v.setSecret(tenant, name, origin, value, isOTPAuth(value))
}

// SetTOTP stores a base32 seed or an otpauth:// URI, from which Text makes codes.
func (v *Vault) SetTOTP(tenant, name, origin, seed string) error {
	return v.setSecret(tenant, name, origin, seed, true)
}

func (v *Vault) setSecret(tenant, name, origin, value string, isTOTP bool) error {
	if err := checkName("secret", name); err != nil {
		return err
	}
	origin, err := cleanOrigin(origin)
	if err != nil {
		return err
	}
	if value == "" {
		return op.Invalid("empty_secret", "the secret's value is empty").WithHint("Give the value on standard input")
	}
	stored := storedSecret{Origin: origin, Value: []byte(value), TOTP: isTOTP, Updated: time.Now().UTC()}
	if _, err := stored.open(name); err != nil {
		return err
	}
	return v.update(tenant, func(c *contents) error {
		c.Secrets[name] = stored
		return nil
	})
}

func (s storedSecret) open(name string) (secret Secret, err error) {
	secret = Secret{
		SecretInfo: SecretInfo{Name: name, Origin: s.Origin, TOTP: s.TOTP, Updated: s.Updated},
		value:      string(s.Value),
	}
	if s.TOTP {
		secret.totp, err = parseTOTP(secret.value)
	}
	return secret, err
}

// Secret returns one secret, or an error with the code no_secret.
func (v *Vault) Secret(tenant, name string) (Secret, error) {
	c, err := v.read(tenant)
	if err != nil {
		return Secret{}, err
	}
	stored, ok := c.Secrets[name]
	if !ok {
		return Secret{}, noSecret(name)
	}
	return stored.open(name)
}

// Secrets returns a tenant's secrets by name. Printed or marshalled, they are a
// listing with no values.
func (v *Vault) Secrets(tenant string) ([]Secret, error) {
	c, err := v.read(tenant)
	if err != nil {
		return nil, err
	}
	secrets := make([]Secret, len(c.Secrets))
	for i, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		secrets[i], err = c.Secrets[name].open(name)
		if err != nil {
			return nil, err
		}
	}
	return secrets, nil
}

// DeleteSecret removes a secret.
func (v *Vault) DeleteSecret(tenant, name string) error {
	return v.update(tenant, func(c *contents) error {
		if _, ok := c.Secrets[name]; !ok {
			return noSecret(name)
		}
		delete(c.Secrets, name)
		return nil
	})
}

func noSecret(name string) error {
	return op.Failed("no_secret", "there is no secret named %s", op.Quote(name)).
		WithHint("The operator stores one with: belay secret set NAME --site ORIGIN")
}

// cleanOrigin spells an origin as a browser does, so that the two compare equal.
func cleanOrigin(origin string) (string, error) {
	u, err := url.Parse(origin)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil ||
		strings.Contains(u.Host, "*") || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", op.Invalid("bad_origin", "the site must be one origin: a scheme and a host, with a port if it has one").
			WithHint("Write it like https://erp.example.com")
	}
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort), nil
}
