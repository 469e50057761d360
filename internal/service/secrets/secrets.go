package secrets

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"sync"
	"unicode"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/state/vault"
)

// Secrets has the handlers of secret set, list and remove.
type Secrets struct {
	Vault *vault.Vault
	Pool  *pool.Pool

	telling sync.Mutex // or an older reading of the vault could overtake a newer
}

func (sc *Secrets) Set(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	info, err := infoOf(call.Args)
	if err != nil {
		return op.Result{}, err
	}
	typed, err := base64.StdEncoding.DecodeString(call.Args.String("value"))
	value := strings.TrimSuffix(strings.TrimSuffix(string(typed), "\n"), "\r") // as echo leaves it
	if err != nil || value == "" {
		return op.Result{}, op.Invalid("bad_argument", "the secret is empty").WithHint("Give it on standard input")
	}
	if err := sc.Vault.SetSecret(call.Tenant, info, value); err != nil {
		return op.Result{}, err
	}
	return op.OK("kept " + describe(info)), sc.tellSessions(call.Tenant)
}

func infoOf(args op.Args) (vault.SecretInfo, error) {
	info := vault.SecretInfo{Name: args.String("name"), TOTP: args.Bool("totp"), HTTPUser: args.String("http_user")}
	for _, site := range args.Strings("site") {
		origin, err := policy.ParseOrigin(site)
		if err != nil {
			return info, op.Invalid("bad_argument", "--site is not an origin: %s", op.AsError(err).Message).
				WithHint("Write it as https://erp.example")
		}
		info.Origins = append(info.Origins, origin.String())
	}
	unsendable := func(r rune) bool { return r == ':' || unicode.IsControl(r) }
	switch {
	case !args.Has("http_user"):
	case info.HTTPUser == "" || strings.ContainsFunc(info.HTTPUser, unsendable):
		return info, op.Invalid("bad_argument", "--http-user takes the user's name alone, with no colon").
			WithHint("Give the password on standard input")
	case info.TOTP:
		return info, op.Invalid("bad_argument", "--http-user is for a password, and --totp for a seed").
			WithHint("Store them as two secrets")
	}
	return info, nil
}

func describe(info vault.SecretInfo) string {
	text := op.Quote(info.Name) + " for " + strings.Join(info.Origins, ", ")
	if info.HTTPUser != "" {
		text += ", as the HTTP user " + op.Quote(info.HTTPUser)
	}
	for _, realm := range info.Refused {
		text += "; refused by " + realm.Origin
	}
	return text
}

func (sc *Secrets) List(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	secrets, err := sc.Vault.Secrets(call.Tenant)
	result, list := op.OK(""), []vault.SecretInfo{}
	for _, secret := range secrets {
		list = append(list, secret.SecretInfo)
		result.Say(describe(secret.SecretInfo))
	}
	result.Value, result.Text = list, cmp.Or(result.Text, "no secrets")
	return result, err
}

func (sc *Secrets) Remove(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	if err := sc.Vault.DeleteSecret(call.Tenant, call.Args.String("name")); err != nil {
		return op.Result{}, err
	}
	return op.OK("forgot " + op.Quote(call.Args.String("name"))), sc.tellSessions(call.Tenant)
}

// tellSessions has a tenant's open sessions go by what its vault holds now.
func (sc *Secrets) tellSessions(tenant string) error {
	sc.telling.Lock()
	defer sc.telling.Unlock()
	secrets, err := sc.Vault.Secrets(tenant)
	if err != nil {
		return err
	}
	for _, s := range sc.Pool.All() {
		if s.Tenant() == tenant {
			s.SetSecrets(secrets)
		}
	}
	return nil
}

// Follow tells the open sessions of the secrets that other processes have stored or removed.
func (sc *Secrets) Follow() (err error) {
	told := map[string]bool{}
	for _, s := range sc.Pool.All() {
		if !told[s.Tenant()] {
			told[s.Tenant()] = true
			err = errors.Join(err, sc.tellSessions(s.Tenant()))
		}
	}
	return err
}

// TenantRedactor knows each of a tenant's secrets, for text that has not been through a session.
func (sc *Secrets) TenantRedactor(tenant string) (*redact.Redactor, error) {
	secrets, err := sc.Vault.Secrets(tenant)
	redactor := &redact.Redactor{}
	for _, secret := range secrets {
		for _, value := range secret.Hidden() {
			redactor.Add(secret.Name, value)
		}
	}
	return redactor, err
}

// SessionRedactor hides what a session knows of, or with no browser its tenant's secrets,
// as far as the vault can be read.
func (sc *Secrets) SessionRedactor(call op.Call) *redact.Redactor {
	if s := sc.Pool.Live(call); s != nil {
		return s.Redactor()
	}
	redactor, _ := sc.TenantRedactor(call.Tenant)
	return redactor
}

// MayHold reports whether text has one of a tenant's secrets in it, or cannot be checked.
func (sc *Secrets) MayHold(tenant, text string) bool {
	known, err := sc.TenantRedactor(tenant)
	return err != nil || len(known.FindAll(text)) > 0
}
