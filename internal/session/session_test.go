package session

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"belay/internal/guard/egress"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/state/vault"
)

// The proxy keeps the cause of an origin's latest fault only, so an earlier one comes without it.
func TestFaultWhoseCauseIsForgottenIsStillExplained(t *testing.T) {
	for kind, want := range map[egress.FaultKind]string{
		egress.FaultBadCertificate: "/a could not be loaded: bad certificate",
		egress.FaultBlocked:        "/a was blocked",
	} {
		if got := op.AsError(explainFault(&egress.Fault{Kind: kind}, "/a")).Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLoginThatCouldNotBeReadIsNotTakenForUsed(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "vault")
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s := &Session{vault: vault.Open(notAFolder, nil), config: Config{Tenant: "default"}}
	for try := range 2 {
		if err := s.UseAccount(t.Context(), "dana"); err == nil || len(s.Accounts()) > 0 {
			t.Errorf("try %d gave %v, and left the account %q", try+1, err, s.Accounts())
		}
	}
}

func TestWriteInDoubtIsToldWithTheReplyThatItGot(t *testing.T) {
	landings, _ := simplelru.NewLRU[string, landing](maxLandings, nil)
	st := &step{Session: &Session{landings: landings}}
	st.tellWrites(gate.Report{Writes: []op.Write{
		{Method: "POST", URL: "/failed", Outcome: "unknown", Status: 500},
		{Method: "POST", URL: "/lost", Outcome: "unknown"},
	}})
	if want := "sent POST /failed: 500\nsent POST /lost: no reply"; st.result.Text != want {
		t.Errorf("got %q, want %q", st.result.Text, want)
	}
}
