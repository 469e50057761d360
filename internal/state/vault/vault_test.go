package vault

import (
	"bytes"
	"context"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"

	"belay/internal/op"
)

const site = "https://erp.test"

type fakeKeyring struct {
	keys   map[string]string
	locked bool
}

func (k *fakeKeyring) Get(name string) (string, error) {
	if k.locked {
		return "", errors.New("locked")
	}
	return k.keys[name], nil
}

func (k *fakeKeyring) Set(name, key string) error {
	k.keys = map[string]string{name: key}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if !op.HasCode(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func onDisk(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func TestValuesAreKeptAndNeverShown(t *testing.T) {
	const value = "hunter2-\xff-hunter2"
	dir, now := t.TempDir(), time.Now()
	must(t, Open(dir, nil).SetSecret("../A", secretFor("pw", "HTTPS://ERP.test:443/"), value))
	v := Open(dir, nil)
	must(
		t,
		v.SaveLogin("../A",
			Login{Account: "me", Origins: []string{site}, State: []byte(value), Expires: now.Add(time.Hour)}),
	)
	secret, err := v.Secret("../A", "pw")
	must(t, err)
	login, err := v.Login("../A", "me", now)
	must(t, err)
	if secret.Text(now) != value || secret.Origin != site || string(login.State) != value {
		t.Errorf("got %q for %s and %q", secret.Text(now), secret.Origin, login.State)
	}
	secrets, _ := v.Secrets("../A")
	logins, _ := v.Logins("../A")
	if len(secrets) != 1 || len(logins) != 1 || logins[0].State != nil {
		t.Fatalf("listed %v and %v", secrets, logins)
	}
	listed, _ := json.Marshal([]any{secrets, login})
	shown := fmt.Sprintf("%s %v %+v %#v %s %v", listed, secret, secrets, &secret, login, onDisk(t, dir))
	if strings.Contains(shown, "hunter2") || strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte(value))) {
		t.Errorf("the value is in %s", shown)
	}
	for name := range onDisk(t, dir) {
		if info, _ := os.Stat(filepath.Join(dir, name)); info.Mode() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}

	_, err = v.Secret("../a", "pw")
	wantCode(t, err, "no_secret")
	_, err = v.Login("../A", "me", now.Add(time.Hour))
	wantCode(t, err, "login_expired")
	must(t, v.Revoke("../A", "me"))
	wantCode(t, v.Revoke("../A", "me"), "no_login")
	must(t, v.DeleteSecret("../A", "pw"))
	wantCode(t, v.DeleteSecret("../A", "pw"), "no_secret")
}

func TestBadInputWritesNothing(t *testing.T) {
	dir := t.TempDir()
	v := Open(dir, nil)
	wantCode(t, v.SetSecret("", secretFor("pw", site), "x"), "bad_name")
	wantCode(t, v.SetSecret("t", secretFor("a\nb", site), "x"), "bad_name")
	wantCode(t, v.SetSecret("t", secretFor("pw", site), ""), "empty_secret")
	wantCode(t, v.SaveLogin("t", Login{Account: "me", Origins: []string{site}}), "bad_login")
	for _, origin := range []string{"erp.test", site + "/login", "https://*.test", "file:///x"} {
		wantCode(t, v.SetSecret("t", secretFor("pw", origin), "x"), "bad_origin")
	}
	const seed = "?secret=GEZDGNBVGY3TQOJQ"
	for _, value := range []string{
		"not base32!", "ABCD", "otpauth://hotp/a" + seed, "otpauth://totp/a" + seed + "&period=0",
		"otpauth://totp/a" + seed + "&digits=11", "otpauth://totp/a" + seed + "&algorithm=MD5",
	} {
		wantCode(t, v.SetSecret("t", seedFor("code", site), value), "bad_totp")
	}
	if files := onDisk(t, dir); len(files) > 0 {
		t.Errorf("wrote %v", files)
	}
}

func TestCodesMatchRFC6238(t *testing.T) {
	v := Open(t.TempDir(), nil)
	check := func(at int64, want string) {
		t.Helper()
		secret, err := v.Secret("t", "code")
		must(t, err)
		if got := secret.Text(time.Unix(at, 0)); got != want {
			t.Errorf("the code at %d is %s, want %s", at, got, want)
		}
	}
	for _, c := range []struct {
		algorithm   string
		length      int
		early, late string
	}{
		{"SHA1", 20, "94287082", "07081804"}, {"SHA256", 32, "46119246", "68084774"},
		{"SHA512", 64, "90693936", "25091201"},
	} {
		seed := base32.StdEncoding.EncodeToString([]byte(strings.Repeat("1234567890", 7)[:c.length]))
		uri := "otpauth://totp/me?digits=8&algorithm=" + c.algorithm + "&secret=" + seed
		must(t, v.SetSecret("t", secretFor("code", site), uri))
		check(59, c.early)
		check(1111111109, c.late)
	}
	must(t, v.SetSecret("t", seedFor("code", site), "gezd gnbv gy3t qojq gezd gnbv gy3t qojq\n"))
	check(1111111109, "081804")
}

func TestWhereTheKeyGoes(t *testing.T) {
	for want, keyring := range map[KeyPlace]*fakeKeyring{KeyKeyring: {}, KeyFile: {locked: true}} {
		dir := t.TempDir()
		if place, err := Open(dir, keyring).Check(); place != KeyNone || err != nil {
			t.Errorf("a new vault has %s, %v", place, err)
		}
		must(t, Open(dir, keyring).SetSecret("t", secretFor("pw", site), "x"))
		place, err := Open(dir, keyring).Check()
		before := onDisk(t, dir)
		if _, inFile := before[keyFileName]; place != want || err != nil || inFile != (want == KeyFile) {
			t.Errorf("the key is in %s (%v), want %s; in a file: %v", place, err, want, inFile)
		}
		if want == KeyKeyring {
			keyring.locked = true
			wantCode(t, Open(dir, keyring).SetSecret("other", secretFor("pw", site), "x"), "vault_locked")
			if !maps.Equal(before, onDisk(t, dir)) {
				t.Error("a locked keyring changed the vault")
			}
		}
	}
}

func TestAKeyringThatHangsOrIsLockedIsLeftAlone(t *testing.T) {
	hang := func() (string, error) { <-t.Context().Done(); return "", nil }
	if _, err := ask(time.Millisecond, func(context.Context) error { return nil }, hang); err == nil {
		t.Error("a hang was taken for an answer")
	}
	prompt := func() (string, error) { t.Error("a locked keyring was used"); return "", nil }
	if _, err := ask(time.Minute, func(context.Context) error { return errors.New("locked") }, prompt); err == nil {
		t.Error("a locked keyring answered")
	}
}

func TestDamagedAndNewerFilesAreNeverReplaced(t *testing.T) {
	seal := func(v *Vault, text string) error {
		var sealed bytes.Buffer
		w, _ := age.Encrypt(&sealed, v.identity.Recipient())
		w.Write([]byte(text))
		w.Close()
		return os.WriteFile(v.tenantPath("t"), sealed.Bytes(), 0o600)
	}
	put := func(name, text string) func(*Vault) error {
		return func(v *Vault) error { return os.WriteFile(filepath.Join(v.dir, name), []byte(text), 0o600) }
	}
	remove := func(name string) func(*Vault) error {
		return func(v *Vault) error { return os.Remove(filepath.Join(v.dir, name)) }
	}
	for name, c := range map[string]struct {
		code  string
		spoil func(*Vault) error
	}{
		"cut short":        {"vault_damaged", func(v *Vault) error { return os.Truncate(v.tenantPath("t"), 250) }},
		"another tenant's": {"vault_damaged", func(v *Vault) error { return seal(v, `{"format":1,"tenant":"u"}`) }},
		"newer tenant":     {"newer_format", func(v *Vault) error { return seal(v, `{"format":2,"secrets":[]}`) }},
		"newer manifest":   {"newer_format", put(manifestName, `{"format":2}`)},
		"empty manifest":   {"vault_damaged", put(manifestName, "")},
		"no manifest":      {"vault_damaged", remove(manifestName)},
		"bad key":          {"vault_damaged", put(keyFileName, "x")},
		"no key":           {"vault_locked", remove(keyFileName)},
	} {
		t.Run(name, func(t *testing.T) {
			v := Open(t.TempDir(), nil)
			must(t, v.SetSecret("t", secretFor("pw", site), "x"))
			must(t, c.spoil(v))
			before := onDisk(t, v.dir)
			v = Open(v.dir, nil)
			wantCode(t, v.SetSecret("t", secretFor("new", site), "y"), c.code)
			_, err := v.Check()
			wantCode(t, err, c.code)
			if !maps.Equal(before, onDisk(t, v.dir)) {
				t.Error("the vault changed")
			}
		})
	}
}

func TestConcurrentWritesAreAllKept(t *testing.T) {
	v := Open(t.TempDir(), nil)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() { v.SetSecret("t", secretFor(fmt.Sprint(i), site), "x") })
	}
	all.Wait()
	if secrets, err := v.Secrets("t"); len(secrets) != 8 {
		t.Errorf("kept %d: %v", len(secrets), err)
	}
}

// The sample's key protects only the made-up values below.
func TestFormat1Opens(t *testing.T) {
	v, at := Open("testdata/format1", nil), time.Unix(59, 0)
	secrets, err := v.Secrets("default")
	must(t, err)
	login, err := v.Login("default", "buyer", at)
	must(t, err)
	got := fmt.Sprint(secrets, " ", secrets[0].Text(at), " ", secrets[1].Text(at), " ", string(login.State))
	if want := "[secret code for https://erp.test secret password for https://erp.test] 287082 sample-password sample-state"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzTOTP(f *testing.F) {
	f.Add("otpauth://totp/me?secret=GEZDGNBVGY3TQOJQ&digits=8&period=60")
	f.Fuzz(func(t *testing.T, value string) {
		if parsed, err := parseTOTP(value); err == nil && len(parsed.code(time.Unix(59, 0))) != parsed.digits {
			t.Error("the code has the wrong length")
		}
	})
}

func secretFor(name string, origins ...string) SecretInfo {
	return SecretInfo{Name: name, Origins: origins}
}

func seedFor(name string, origins ...string) SecretInfo {
	return SecretInfo{Name: name, Origins: origins, TOTP: true}
}
