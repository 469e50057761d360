package auth

import (
	"testing"
)

func FuzzTokenLifetime(f *testing.F) {
	for _, seed := range []string{"12h", "90d", "65535d", "-1h", "0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if lifetime, err := parseLifetime(text); err == nil && (lifetime <= 0 || lifetime > maxLifetime) {
			t.Fatalf("%q is taken for %v", text, lifetime)
		}
	})
}
