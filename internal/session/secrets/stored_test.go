package secrets

import (
	"testing"

	"belay/internal/state/vault"
)

func TestValueMayGoWhereverItIsStoredFor(t *testing.T) {
	const a, b, c = "https://a.test", "https://b.test", "https://c.test"
	var known Known
	kept := vault.Open(t.TempDir(), nil)
	store := func(name, value string, origins ...string) {
		err := kept.SetSecret("t", vault.SecretInfo{Name: name, Origins: origins}, value)
		secrets, _ := kept.Secrets("t")
		if err != nil || !known.SetStored(secrets) {
			t.Fatal("nothing changed", err)
		}
	}
	want := func(text, origin, stopped string) {
		t.Helper()
		if name, _ := known.Misdirected(text, origin); name != stopped {
			t.Errorf("%s to %s is stopped as %q, want %q", text, origin, name, stopped)
		}
	}
	store("one", "Summer-2024", a)
	store("two", "Summer-2024", b)
	store("longer", "Summer-2024!!", c)
	want("Summer-2024", a, "")
	want("Summer-2024", b, "")
	want("Summer-2024", c, "one")
	want("Summer-2024!!", c, "")
	want("Summer-2024!!", a, "longer")

	store("one", "Winter-2025", a)
	want("Summer-2024", b, "")
	want("Summer-2024", a, "two")
}
