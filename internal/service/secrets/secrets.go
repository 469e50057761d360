package secrets

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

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
}

func (sc *Secrets) Set(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	name := call.Args.String("name")
	origin, err := policy.ParseOrigin(call.Args.String("site"))
	if err != nil {
		return op.Result{}, op.Invalid("bad_argument", "--site is not an origin: %s", op.AsError(err).Message).
			WithHint("Write it as https://erp.example")
	}
	typed, err := base64.StdEncoding.DecodeString(call.Args.String("value"))
	value := strings.TrimSuffix(strings.TrimSuffix(string(typed), "\n"), "\r") // as echo leaves it
	if err != nil || value == "" {
		return op.Result{}, op.Invalid("bad_argument", "the secret is empty").WithHint("Give it on standard input")
	}
	set := sc.Vault.SetSecret
	if call.Args.Bool("totp") {
		set = sc.Vault.SetTOTP
	}
	if err := set(call.Tenant, name, origin.String(), value); err != nil {
		return op.Result{}, err
	}
	secret, err := sc.Vault.Secret(call.Tenant, name)
	for _, s := range sc.Pool.All() {
		if s.Tenant() == call.Tenant && err == nil {
			s.Learn(secret)
		}
	}
	return op.OK("kept " + op.Quote(name) + " for " + origin.String()), err
}

func (sc *Secrets) List(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	secrets, err := sc.Vault.Secrets(call.Tenant)
	result, list := op.OK(""), []vault.SecretInfo{}
	for _, secret := range secrets {
		list = append(list, secret.SecretInfo)
		result.Say(op.Quote(secret.Name) + " for " + secret.Origin)
	}
	result.Value, result.Text = list, cmp.Or(result.Text, "no secrets")
	return result, err
}

func (sc *Secrets) Remove(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	if err := sc.Vault.DeleteSecret(call.Tenant, call.Args.String("name")); err != nil {
		return op.Result{}, err
	}
	return op.OK("forgot " + op.Quote(call.Args.String("name"))), nil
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

// SessionRedactor hides what a session knows of, or with no browser its tenant's secrets, as far as the vault can be
// read.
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
