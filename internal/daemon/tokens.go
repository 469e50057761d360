package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"belay/internal/op"
	"belay/internal/state/store"
)

const (
	// secretPrefix lets a scanner of leaks know a token.
	secretPrefix = "belay_"
	day          = 24 * time.Hour
	tokenFor     = 30 * day
	longestToken = 3650 * day
)

// hashOf needs no salt or stretching, as a secret has 256 random bits.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// bearerOf is the caller who holds a secret.
func (d *Daemon) bearerOf(ctx context.Context, secret string) (caller, error) {
	if subtle.ConstantTimeCompare([]byte(secret), []byte(d.token)) == 1 {
		return caller{operator: true}, nil
	}
	return holderOf(d.Store.TokenByHash(ctx, hashOf(secret)))
}

// holderOf is the caller who holds a token that the store has been asked for.
func holderOf(t store.Token, err error) (caller, error) {
	const hint = "Unset BELAY_TOKEN, or ask the operator for one"
	switch {
	case errors.Is(err, store.ErrNotFound):
		return caller{}, op.Denied("bad_token", "the token is not one of this daemon's").WithHint(hint)
	case err != nil:
		return caller{}, err
	case t.Revoked:
		return caller{}, op.Denied("bad_token", "the token has been revoked").WithHint("Ask the operator for another")
	case !time.Now().Before(t.Expires):
		return caller{}, op.Denied("bad_token", "the token expired at %s", t.Expires.Format(time.RFC3339)).
			WithHint("Ask the operator for another")
	}
	return caller{
		principal: t.Name,
		token:     t.ID,
		tenant:    t.Tenant,
		operator:  t.Role == op.RoleOperator,
		approver:  t.Role == op.RoleApprover,
	}, nil
}

func checkTokenName(name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.@", r)
	})
	_, notAnID := strconv.Atoi(strings.TrimPrefix(name, "t"))
	switch lower := strings.ToLower(name); {
	case odd || name == "" || len(name) > 64:
		return op.Invalid("bad_name", "%s cannot name a token", op.Quote(op.Clip(name, 80))).
			WithHint("Use up to 64 ASCII letters, digits and -_.@")
	case isHomes(lower), lower == "belay", name[0] == 't' && notAnID == nil:
		return op.Invalid("bad_name", "%s has a meaning of its own in belay's records", op.Quote(name)).
			WithHint("Name the person or the program that will hold it")
	}
	return nil
}

func parseLifetime(text string) (time.Duration, error) {
	lifetime, err := time.ParseDuration(text)
	if days, notDays := strconv.ParseUint(
		strings.TrimSuffix(text, "d"), 10, 16,
	); notDays == nil &&
		strings.HasSuffix(text, "d") {
		lifetime, err = time.Duration(days)*day, nil
	}
	if err != nil || lifetime <= 0 || lifetime > longestToken {
		return 0, op.Invalid("bad_argument", "--expires cannot be %s", op.Quote(op.Clip(text, 40))).
			WithHint("Give a time such as 12h or 90d, up to %dd", longestToken/day)
	}
	return lifetime, nil
}

func (d *Daemon) createToken(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	name, lifetime := call.Args.String("name"), tokenFor
	err := checkTokenName(name)
	if err == nil && call.Args.Has("expires") {
		lifetime, err = parseLifetime(call.Args.String("expires"))
	}
	if rules := d.policy.current(); err == nil && rules != nil {
		err = rules.CheckTenant(call.Tenant)
	}
	if err != nil {
		return op.Result{}, err
	}
	secret := secretPrefix + rand.Text() + rand.Text()
	made, err := d.Store.CreateToken(ctx,
		store.Token{Name: name, Tenant: call.Tenant, Role: call.Args.String("role"), Expires: time.Now().Add(lifetime)},
		hashOf(secret))
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK(secret + "\n" + describeToken(made) + ". It is not shown again")
	result.Value = struct {
		store.Token
		Secret string `json:"token"`
	}{made, secret}
	return result, nil
}

func describeToken(t store.Token) string {
	standing := "until " + t.Expires.Format("2006-01-02 15:04Z")
	if t.Revoked {
		standing = "revoked"
	} else if !time.Now().Before(t.Expires) {
		standing = "expired"
	}
	return fmt.Sprintf("%s %s, %s of tenant %s, %s", t.ID, t.Name, t.Role, t.Tenant, standing)
}

func (d *Daemon) listTokens(ctx context.Context, _ caller, _ op.Call) (op.Result, error) {
	list, err := d.Store.Tokens(ctx)
	result := op.OK("")
	for _, t := range list {
		result.Say(describeToken(t))
	}
	result.Value, result.Text = append([]store.Token{}, list...), cmp.Or(result.Text, "no tokens")
	return result, err
}

// revokeToken's call has no default tenant: a name is looked for in all, unless one is given.
func (d *Daemon) revokeToken(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	which := call.Args.String("token")
	list, err := d.Store.Tokens(ctx)
	list = slices.DeleteFunc(list, func(t store.Token) bool {
		return t.ID != which && !strings.EqualFold(t.Name, which) || call.Tenant != "" && t.Tenant != call.Tenant
	})
	switch {
	case err != nil:
		return op.Result{}, err
	case len(list) == 0: // which is not repeated, as it may be a secret
		return op.Result{}, op.Invalid("no_token", "no token has that id or name").WithHint("See belay token list")
	case slices.ContainsFunc(list, func(t store.Token) bool { return t.Tenant != list[0].Tenant }):
		return op.Result{}, op.Invalid("ambiguous", "several tenants have a token named %s", op.Quote(which)).
			WithHint("Give --tenant, or an id from belay token list")
	}
	result := op.OK("")
	for _, t := range list {
		if err := d.Store.RevokeToken(ctx, t.ID); err != nil {
			return result, err
		}
		t.Revoked = true
		result.Say(describeToken(t))
	}
	return result, nil
}
