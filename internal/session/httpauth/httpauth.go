// Package httpauth answers a server's Basic, Digest or NTLM challenge from the vault. It must never give
// a password to an origin that it is not stored for, nor try one again that the server has found wrong.
package httpauth

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/browser"
	"belay/internal/rules/policy"
	"belay/internal/state/vault"
)

const (
	// verdictTimeout is how long a server has to say what it makes of a password.
	verdictTimeout = 30 * time.Second
	// provenWait is how long a password that works waits for another request's slow reply.
	provenWait = time.Second
	// maxRealms bounds what a server that invents realms can make a session keep.
	maxRealms = 100
)

// Answerer answers one session's challenges. It is safe for concurrent use.
type Answerer struct {
	Vault    *vault.Vault
	Tenant   string
	Attempts *Attempts

	mu sync.Mutex
	// given has the realms whose password Chrome now remembers, and sends by itself.
	given map[vault.Realm]grant
	// refusedBy has the secret that each origin has last refused.
	refusedBy map[string]vault.SecretInfo
}

type grant struct {
	version  time.Time // of the secret
	accepted time.Time // zero unless the server took it
}

// Answer gives the server the password that is stored for it, if any may be tried. sending is called just before.
func (a *Answerer) Answer(challenge *browser.Challenge, sending func()) {
	realm := vault.Realm{Origin: policy.OriginOf(challenge.Origin), Name: challenge.Realm}
	page, _, _ := strings.Cut(challenge.URL, "?")
	secret, ok := a.secretFor(realm)
	if !ok {
		return
	}
	record := a.Attempts.of(a.Tenant, secret.SecretInfo, realm)
	wait := verdictTimeout
	if accepted, _ := record.state(page); accepted {
		wait = provenWait
	}
	select {
	case record.turn <- struct{}{}:
		defer func() { <-record.turn }()
	case <-time.After(wait):
		if accepted, _ := record.state(page); !accepted {
			return
		}
	}
	// Another try may have ended meanwhile.
	if now, ok := a.secretFor(realm); !ok || !now.Updated.Equal(secret.Updated) {
		return
	}
	accepted, shut := record.state(page)
	if shut {
		a.noteRefusal(realm, secret.SecretInfo)
		return
	}
	if !accepted {
		defer challenge.Isolate()()
	}
	switch a.try(challenge, realm, secret, sending) {
	case browser.Accepted:
		record.accept()
		a.noteGrant(realm, grant{version: secret.Updated, accepted: time.Now()})
	case browser.Refused:
		a.noteRefusal(realm, secret.SecretInfo)
		if !record.refuse(page) {
			return
		}
		if err := a.Vault.MarkRefused(a.Tenant, secret.SecretInfo, realm); err != nil {
			slog.Error("a wrong password could not be marked", "secret", secret.Name, "error", err)
		}
	case browser.Unanswered:
	}
}

func (a *Answerer) try(
	challenge *browser.Challenge, realm vault.Realm, secret vault.Secret, sending func(),
) browser.Verdict {
	before, room := a.noteGrant(realm, grant{version: secret.Updated})
	if !room {
		return browser.Unanswered
	}
	// Chrome asks for a password that it remembers only when it has tried that one in vain.
	if before.version.Equal(secret.Updated) && !before.accepted.IsZero() && challenge.Began.After(before.accepted) {
		return browser.Refused
	}
	ctx, cancel := context.WithTimeout(context.Background(), verdictTimeout)
	defer cancel()
	sending()
	return challenge.Answer(ctx, secret.HTTPUser, secret.Text(time.Now()))
}

// secretFor picks the latest of the passwords that are stored for a realm's origin, unless that realm has refused it.
func (a *Answerer) secretFor(realm vault.Realm) (secret vault.Secret, ok bool) {
	secrets, _ := a.Vault.Secrets(a.Tenant) // each command reports a vault that cannot be read
	secrets = slices.DeleteFunc(secrets, func(s vault.Secret) bool { return !answers(s.SecretInfo, realm.Origin) })
	if len(secrets) == 0 {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.refusedBy, realm.Origin)
		return secret, false
	}
	secret = slices.MaxFunc(secrets, func(a, b vault.Secret) int { return a.Updated.Compare(b.Updated) })
	// A server that renames its realm must not get endless tries.
	if slices.Contains(secret.Refused, realm) || countRefusals(secret.SecretInfo, realm.Origin) > 1 {
		a.noteRefusal(realm, secret.SecretInfo)
		return secret, false
	}
	return secret, true
}

func answers(secret vault.SecretInfo, origin string) bool {
	return secret.HTTPUser != "" && secret.IsFor(origin)
}

func countRefusals(secret vault.SecretInfo, origin string) (count int) {
	for _, realm := range secret.Refused {
		if realm.Origin == origin {
			count++
		}
	}
	return count
}

func (a *Answerer) noteGrant(realm vault.Realm, now grant) (before grant, room bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before, known := a.given[realm]
	if !known && len(a.given) >= maxRealms {
		return before, false
	}
	if a.given == nil {
		a.given = map[vault.Realm]grant{}
	}
	a.given[realm] = now
	delete(a.refusedBy, realm.Origin)
	return before, true
}

func (a *Answerer) noteRefusal(realm vault.Realm, secret vault.SecretInfo) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refusedBy == nil {
		a.refusedBy = map[string]vault.SecretInfo{}
	}
	a.refusedBy[realm.Origin] = secret
}

// Withdrawn reports whether Chrome was given a password for origin, and none of the stored secrets is one any more.
func (a *Answerer) Withdrawn(origin string, stored func() []vault.SecretInfo) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for realm := range a.given {
		if realm.Origin == origin {
			return !slices.ContainsFunc(stored(), func(s vault.SecretInfo) bool { return answers(s, origin) })
		}
	}
	return false
}
