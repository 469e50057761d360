package gate

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// call makes a JSON-RPC call to which the site gives reply.
func (b *browser) call(method, reply string) *sent {
	return b.request(Request{
		Method: http.MethodPost, URL: "/rpc", Kind: Fetch, Body: []byte(`{"jsonrpc":"2.0","method":"` + method + `"}`),
		ReplyBody: func(context.Context, int) ([]byte, bool) { return []byte(reply), true },
	})
}

func TestAnUnknownRowWithNoOperationBansEveryWrite(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(Config{})
	row := must(w.store.Claim(t.Context(), store.Write{Owner: b.owner, Target: "POST " + w.site.URL + "/rpc"}))
	check(t, w.store.Resolve(t.Context(), row.ID, store.Outcome{State: store.Unknown}))
	for method, want := range map[string]op.Status{"note.create": op.StatusDenied, "order.search": op.StatusOK} {
		if got := b.during(b.pressing("Go"), func() { <-b.call(method, "").ended }); got.Status != want {
			t.Errorf("%s is %s, want %s", method, got.Status, want)
		}
	}
	w.wantCommits(`/rpc {"jsonrpc":"2.0","method":"order.search"}`)
}

func TestNamesComeOnlyFromTheRepliesThatTheTaskNames(t *testing.T) {
	w := newWorld(t, "")
	config := w.task("", `{operation: "*", then: read}`)
	config.Scope.Task.Names = policy.NameSources{
		{Kind: "party", Operation: policy.Globs{"party.*"}, Items: "result", ID: "id", Name: "party..name"},
	}
	b := w.open(config)
	<-b.call("note.read", `{"result": [{"id": 1, "party.": {"name": "Note"}}]}`).ended
	<-b.call("party.read", `{"result": [{"id": 2, "party.": {"name": "Acme"}}, {"id": 3, "party.": {"name": "A"}}]}`).ended
	<-b.call("party.search", `{"result": [{"id": 2, "party.": {"name": "Acme"}}, {"id": 3, "party.": {"name": "B"}}]}`).ended
	for id, want := range map[string]string{"1": "has not told", "2": "Acme", "3": `both "A" and "B"`} {
		if name, err := b.names.lookUp("party", id); !strings.Contains(fmt.Sprint(name, err), want) {
			t.Errorf("party %s is %q, %v; want %q", id, name, err, want)
		}
	}
}
