package testbed

import (
	"context"
	_ "embed"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

//go:embed oidc/server.js
var oidcServer []byte

const oidcSeed = "twenty-bytes-of-seed"

// OIDC is a running OpenID Connect provider, npm's oidc-provider, and an application
// for notes that signs in through it. oidc/server.js says how. The account is User.
type OIDC struct {
	*server
	App, Issuer string
	Seed        string // of the one-time codes, in base32
}

// UseOIDC starts both for the length of a test.
func UseOIDC(t T) *OIDC {
	t.Helper()
	issuer := fmt.Sprint("http://localhost:", ReservePort(t))
	return Use(t, func(ctx context.Context) (*OIDC, error) {
		dir, err := installed("oidc")
		if err == nil {
			dir, err = prepared(dir, oidcServer,
				func(dir string) error { return os.WriteFile(filepath.Join(dir, "server.js"), oidcServer, 0o644) })
		}
		if err != nil {
			return nil, err
		}
		s, err := newServer("oidc", "")
		if err != nil {
			return nil, err
		}
		cmd := s.command("node", filepath.Join(dir, "server.js"))
		cmd.Env = append(cmd.Env, "APP="+s.origin(), "ISSUER="+issuer)
		cmd.Env = append(cmd.Env, "USER="+User, "PASSWORD="+Password, "SEED="+oidcSeed)
		if err := s.start(ctx, cmd, s.answers("/state")); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		return &OIDC{s, s.origin(), issuer, base32.StdEncoding.EncodeToString([]byte(oidcSeed))}, nil
	})
}

// OIDCState is what the provider and the application have seen.
type OIDCState struct {
	Passwords, SignIns int
	Notes, Tokens      []string
}

// State reads what they have seen.
func (o *OIDC) State(t T) OIDCState { return o.state(t, "") }

// ExpireAfter has every token end as soon as the application has this many notes.
func (o *OIDC) ExpireAfter(t T, notes int) { o.state(t, fmt.Sprint("?expireAfter=", notes)) }

func (o *OIDC) state(t T, query string) (state OIDCState) {
	t.Helper()
	response, err := http.Get(o.App + "/state" + query)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&state); err != nil {
		t.Fatal(err)
	}
	return state
}
