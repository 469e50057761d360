package gate

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"belay/internal/op"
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

func TestAHookIsGivenTheRepliesThatItAsksFor(t *testing.T) {
	replies := make(chan Exchange, 3)
	b := newWorld(t, "").open(Config{
		WantsReply: func(x Exchange) bool { return strings.HasPrefix(x.Ruling.Call.Operations[0].Name(), "order.") },
		Replied:    func(x Exchange) { replies <- x },
	})
	for _, method := range []string{"note.search", "order.search", "order.create"} {
		<-b.call(method, `{"result":"`+method+`"}`).ended
	}
	read, write := <-replies, <-replies
	if string(read.Outcomes[0].JSON) != `{"result":"order.search"}` || read.Write != "" {
		t.Errorf("the read is %+v", read)
	}
	if string(write.Outcomes[0].JSON) != `{"result":"order.create"}` || write.Write == "" {
		t.Errorf("the write is %+v", write)
	}
}
