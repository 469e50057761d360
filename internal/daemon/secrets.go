package daemon

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/state/vault"
)

func (d *Daemon) setSecret(_ context.Context, _ caller, call op.Call) (op.Result, error) {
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
	set := d.Vault.SetSecret
	if call.Args.Bool("totp") {
		set = d.Vault.SetTOTP
	}
	if err := set(call.Tenant, name, origin.String(), value); err != nil {
		return op.Result{}, err
	}
	secret, err := d.Vault.Secret(call.Tenant, name)
	for _, s := range d.liveSessions() {
		if s.Tenant() == call.Tenant && err == nil {
			s.Learn(secret)
		}
	}
	return op.OK("kept " + op.Quote(name) + " for " + origin.String()), err
}

func (d *Daemon) listSecrets(_ context.Context, _ caller, call op.Call) (op.Result, error) {
	secrets, err := d.Vault.Secrets(call.Tenant)
	result, list := op.OK(""), []vault.SecretInfo{}
	for _, secret := range secrets {
		list = append(list, secret.SecretInfo)
		result.Say(op.Quote(secret.Name) + " for " + secret.Origin)
	}
	result.Value, result.Text = list, cmp.Or(result.Text, "no secrets")
	return result, err
}

func (d *Daemon) removeSecret(_ context.Context, _ caller, call op.Call) (op.Result, error) {
	if err := d.Vault.DeleteSecret(call.Tenant, call.Args.String("name")); err != nil {
		return op.Result{}, err
	}
	return op.OK("forgot " + op.Quote(call.Args.String("name"))), nil
}

// redactorOf knows each of a tenant's secrets, for text that has not been through a session.
func (d *Daemon) redactorOf(tenant string) (*redact.Redactor, error) {
	secrets, err := d.Vault.Secrets(tenant)
	redactor := &redact.Redactor{}
	for _, secret := range secrets {
		for _, value := range secret.Hidden() {
			redactor.Add(secret.Name, value)
		}
	}
	return redactor, err
}

// redactorFor hides what a session knows of, or with no browser its tenant's secrets, as far as the vault can be read.
func (d *Daemon) redactorFor(call op.Call) *redact.Redactor {
	if s := d.live(call); s != nil {
		return s.Redactor()
	}
	redactor, _ := d.redactorOf(call.Tenant)
	return redactor
}

// mayHoldSecret reports whether text has one of a tenant's secrets in it, or cannot be checked.
func (d *Daemon) mayHoldSecret(tenant, text string) bool {
	known, err := d.redactorOf(tenant)
	return err != nil || len(known.FindAll(text)) > 0
}
