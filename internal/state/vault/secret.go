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
	Name    string   `json:"name"`
	Origin  string   `json:"origin"`  // the first of Origins
	Origins []string `json:"origins"` // the only ones to which it may go
	TOTP    bool     `json:"totp,omitempty"`
	// HTTPUser is set if the value is this user's password for HTTP authentication.
	HTTPUser string `json:"http_user,omitempty"`
	// Refused lists where that password was found to be wrong.
	Refused []Realm   `json:"refused,omitempty"`
	Updated time.Time `json:"updated"`
}

// Realm is a part of a site that has one set of HTTP passwords.
type Realm struct {
	Origin string `json:"origin"`
	Name   string `json:"realm"`
}

// Secret has no exported value, and prints and marshals without it.
type Secret struct {
	SecretInfo
	value string
	totp  *totp
}

type storedSecret struct {
	Origin   string    `json:"origin"`
	Also     []string  `json:"also,omitempty"` // further origins
	Value    []byte    `json:"value"`          // bytes, since JSON would alter text that is not UTF-8
	TOTP     bool      `json:"totp,omitempty"`
	HTTPUser string    `json:"http_user,omitempty"`
	Refused  []Realm   `json:"refused,omitempty"`
	Updated  time.Time `json:"updated"`
}

// IsFor reports whether the secret is stored for an origin.
func (s SecretInfo) IsFor(origin string) bool { return slices.Contains(s.Origins, origin) }

// SameValue reports whether two secrets are one under two names.
func (s Secret) SameValue(other Secret) bool { return s.value == other.value }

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
	if s.HTTPUser != "" { // as Basic sends it, which hides even a short password
		return []string{s.value, s.HTTPUser + ":" + s.value}
	}
	return []string{s.value}
}

// Format keeps the value out of every fmt verb.
func (s Secret) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "secret %s for %s", s.Name, strings.Join(s.Origins, ", "))
}

// SetSecret stores or replaces the secret that info names. With TOTP set, the value is a base32 seed,
// from which Text makes codes. An otpauth:// URI needs no such mark.
func (v *Vault) SetSecret(tenant string, info SecretInfo, value string) error {
	if err := checkName("secret", info.Name); err != nil {
		return err
	}
	origins, err := cleanOrigins(info.Origins)
	if err != nil {
		return err
	}
	if value == "" {
		return op.Invalid("empty_secret", "the secret's value is empty").WithHint("Give the value on standard input")
	}
	stored := storedSecret{
		Origin: origins[0], Also: origins[1:], Value: []byte(value), TOTP: info.TOTP || isOTPAuth(value),
		HTTPUser: info.HTTPUser, Updated: time.Now().UTC(),
	}
	if _, err := stored.open(info.Name); err != nil {
		return err
	}
	return v.update(tenant, func(c *contents) error {
		c.Secrets[info.Name] = stored
		return nil
	})
}

// MarkRefused notes that a realm has refused a password, unless that has been replaced since it was read.
func (v *Vault) MarkRefused(tenant string, secret SecretInfo, by Realm) error {
	return v.update(tenant, func(c *contents) error {
		stored, ok := c.Secrets[secret.Name]
		if ok && stored.Updated.Equal(secret.Updated) && !slices.Contains(stored.Refused, by) {
			stored.Refused = append(stored.Refused, by)
			c.Secrets[secret.Name] = stored
		}
		return nil
	})
}

func (s storedSecret) open(name string) (secret Secret, err error) {
	secret = Secret{value: string(s.Value), SecretInfo: SecretInfo{
		Name: name, Origin: s.Origin, Origins: append([]string{s.Origin}, s.Also...), TOTP: s.TOTP,
		HTTPUser: s.HTTPUser, Refused: s.Refused, Updated: s.Updated,
	}}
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

func cleanOrigins(given []string) (origins []string, err error) {
	if len(given) == 0 {
		return nil, op.Invalid("bad_origin", "no site is named").WithHint("Add --site https://erp.example.com")
	}
	for _, text := range given {
		origin, err := cleanOrigin(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins, nil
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
