package vault

import (
	"context"
	"errors"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	keyringService = "belay"
	keyringWait    = 2 * time.Second
)

// Keyring keeps vault keys by name.
type Keyring interface {
	Get(name string) (string, error)
	Set(name, key string) error
}

// SystemKeyring is the OS keyring. It fails within two seconds where the keyring
// is locked, absent or slow.
type SystemKeyring struct{}

// Get returns the named key.
func (SystemKeyring) Get(name string) (string, error) {
	return ask(keyringWait, keyringUnlocked, func() (string, error) { return keyring.Get(keyringService, name) })
}

// Set stores the named key.
func (SystemKeyring) Set(name, key string) error {
	_, err := ask(keyringWait, keyringUnlocked,
		func() (string, error) { return "", keyring.Set(keyringService, name, key) })
	return err
}

// ask abandons a call that takes too long, since the library cannot cancel one.
func ask(wait time.Duration, unlocked func(context.Context) error, call func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	type answer struct {
		text string
		err  error
	}
	answers := make(chan answer, 1)
	go func() {
		var a answer
		a.err = unlocked(ctx)
		if a.err == nil {
			a.text, a.err = call()
		}
		answers <- a
	}()
	select {
	case a := <-answers:
		return a.text, a.err
	case <-ctx.Done():
		return "", errors.New("the keyring did not answer")
	}
}
