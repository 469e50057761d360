package secrets

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/service/servicetest"
	"belay/internal/state/vault"
)

func TestSecretIsHiddenForItsOwnTenant(t *testing.T) {
	secrets := Secrets{Vault: vault.Open(t.TempDir(), nil), Pool: new(pool.Pool)}
	for _, c := range []struct{ site, value, want string }{
		{"erp.example", "correct-horse", "bad_argument"},
		{"https://erp.example", "\n", "bad_argument"},
		{"https://erp.example", "correct-horse\r\n", ""},
	} {
		value := base64.StdEncoding.EncodeToString([]byte(c.value))
		args := op.Args{"name": "erp", "site": []string{c.site}, "value": value}
		_, err := secrets.Set(t.Context(), auth.Caller{}, op.Call{Tenant: "acme", Args: args})
		if servicetest.CodeOf(err) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	for tenant, want := range map[string]bool{"acme": true, "other": false} {
		if got := secrets.MayHold(tenant, "it is correct-horse."); got != want {
			t.Errorf("%s: got %t", tenant, got)
		}
	}
	listed, err := secrets.List(t.Context(), auth.Caller{}, op.Call{Tenant: "acme"})
	if all := fmt.Sprint(listed.Text, listed.Value); err != nil || !strings.Contains(all, "erp") ||
		strings.Contains(all, "horse") {
		t.Errorf("the list is %s, %v", all, err)
	}
}
