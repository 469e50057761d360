package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/policyfile"
	"belay/internal/state/store"
)

// Tokens makes, checks and revokes the tokens of one database.
type Tokens struct {
	Store  *store.Store
	Policy *policyfile.File
	// OperatorSecret is the token of the machine's own operator.
	OperatorSecret string
}

const (
	// secretPrefix lets a scanner of leaks know a token.
	secretPrefix    = "belay_"
	day             = 24 * time.Hour
	defaultLifetime = 30 * day
	maxLifetime     = 3650 * day
)

// hashOf needs no salt or stretching, as a secret has 256 random bits.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Bearer is the caller who holds a secret.
func (tk *Tokens) Bearer(ctx context.Context, secret string) (Caller, error) {
	if subtle.ConstantTimeCompare([]byte(secret), []byte(tk.OperatorSecret)) == 1 {
		return Caller{Operator: true}, nil
	}
	return holderOf(tk.Store.TokenByHash(ctx, hashOf(secret)))
}

// HolderByID is the caller who holds a token, for as long as it lasts.
func (tk *Tokens) HolderByID(ctx context.Context, id string) (Caller, error) {
	return holderOf(tk.Store.Token(ctx, id))
}

// holderOf is the caller who holds a token that the store has been asked for.
func holderOf(t store.Token, err error) (Caller, error) {
	const hint = "Unset BELAY_TOKEN, or ask the operator for one"
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Caller{}, op.Denied(op.CodeBadToken, "the token is not one of this daemon's").WithHint(hint)
	case err != nil:
		return Caller{}, err
	case t.Revoked:
		return Caller{}, op.Denied(op.CodeBadToken,
			"the token has been revoked").WithHint("Ask the operator for another")
	case !time.Now().Before(t.Expires):
		return Caller{}, op.Denied(op.CodeBadToken, "the token expired at %s", t.Expires.Format(time.RFC3339)).
			WithHint("Ask the operator for another")
	}
	return Caller{
		Principal: t.Name,
		Token:     t.ID,
		Tenant:    t.Tenant,
		Operator:  t.Role == op.RoleOperator,
		Approver:  t.Role == op.RoleApprover,
	}, nil
}

func checkTokenName(name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.@", r)
	})
	_, notAnID := strconv.Atoi(strings.TrimPrefix(name, "t"))
	switch lower := strings.ToLower(name); {
	case odd || name == "" || len(name) > 64:
		return op.Invalid(op.CodeBadName, "%s cannot name a token", op.Quote(op.Clip(name, 80))).
			WithHint("Use up to 64 ASCII letters, digits and -_.@")
	case IsLocalOperator(lower), lower == "belay", name[0] == 't' && notAnID == nil:
		return op.Invalid(op.CodeBadName, "%s has a meaning of its own in belay's records", op.Quote(name)).
			WithHint("Name the person or the program that will hold it")
	}
	return nil
}

func parseLifetime(text string) (time.Duration, error) {
	lifetime, err := time.ParseDuration(text)
	digits, inDays := strings.CutSuffix(text, "d")
	if days, notDays := strconv.ParseUint(digits, 10, 16); inDays && notDays == nil {
		lifetime, err = time.Duration(days)*day, nil
	}
	if err != nil || lifetime <= 0 || lifetime > maxLifetime {
		return 0, op.Invalid("bad_argument", "--expires cannot be %s", op.Quote(op.Clip(text, 40))).
			WithHint("Give a time such as 12h or 90d, up to %dd", maxLifetime/day)
	}
	return lifetime, nil
}

func (tk *Tokens) Create(ctx context.Context, _ Caller, call op.Call) (op.Result, error) {
	name, lifetime := call.Args.String("name"), defaultLifetime
	err := checkTokenName(name)
	if err == nil && call.Args.Has("expires") {
		lifetime, err = parseLifetime(call.Args.String("expires"))
	}
	if rules := tk.Policy.Current(); err == nil && rules != nil {
		err = rules.CheckTenant(call.Tenant)
	}
	if err != nil {
		return op.Result{}, err
	}
	secret := secretPrefix + rand.Text() + rand.Text()
	made, err := tk.Store.CreateToken(ctx,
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

func (tk *Tokens) List(ctx context.Context, _ Caller, _ op.Call) (op.Result, error) {
	list, err := tk.Store.Tokens(ctx)
	result := op.OK("")
	for _, t := range list {
		result.Say(describeToken(t))
	}
	result.Value, result.Text = append([]store.Token{}, list...), cmp.Or(result.Text, "no tokens")
	return result, err
}

// Revoke's call has no default tenant: a name is looked for in all, unless one is given.
func (tk *Tokens) Revoke(ctx context.Context, _ Caller, call op.Call) (op.Result, error) {
	which := call.Args.String("token")
	list, err := tk.Store.Tokens(ctx)
	list = slices.DeleteFunc(list, func(t store.Token) bool {
		return t.ID != which && !strings.EqualFold(t.Name, which) || call.Tenant != "" && t.Tenant != call.Tenant
	})
	switch {
	case err != nil:
		return op.Result{}, err
	case len(list) == 0: // which is not repeated, as it may be a secret
		return op.Result{}, op.Invalid("no_token", "no token has that id or name").WithHint("See belay token list")
	case slices.ContainsFunc(list, func(t store.Token) bool { return t.Tenant != list[0].Tenant }):
		return op.Result{}, op.Invalid(op.CodeAmbiguous, "several tenants have a token named %s", op.Quote(which)).
			WithHint("Give --tenant, or an id from belay token list")
	}
	result := op.OK("")
	for _, t := range list {
		if err := tk.Store.RevokeToken(ctx, t.ID); err != nil {
			return result, err
		}
		t.Revoked = true
		result.Say(describeToken(t))
	}
	return result, nil
}

// OperatorToken reads the home's token, making it the first time.
func OperatorToken(dir home.Dir) (string, error) {
	data, err := os.ReadFile(dir.Token())
	if token := strings.TrimSpace(string(data)); token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, err
	}
	token := rand.Text() + rand.Text()
	return token, os.WriteFile(dir.Token(), []byte(token+"\n"), 0o600)
}
