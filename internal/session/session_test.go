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

func TestOperationIsNamedOnlyBeyondItsPath(t *testing.T) {
	for _, c := range [][3]string{
		{"/?route=%2Fv2%2Fposts%2F7%2Fdrafts", "POST v2/posts/drafts", ""},
		{"/?route=%2Fv2%2Fposts%2F7", "POST v2/posts, DELETE v2/posts", "DELETE"},
		{"/v2/batch", "POST v2/posts", "POST v2/posts"},
		{"/rpc", "note.create", "note.create"},
	} {
		if got := operationsBeyond(op.Write{Method: "POST", URL: c[0], Operation: c[1]}); got != c[2] {
			t.Errorf("%s (%s): got %q, want %q", c[0], c[1], got, c[2])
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
