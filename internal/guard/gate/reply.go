package gate

import (
	"context"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// maxSiteWords is the most that is kept of a site's words for an error.
const maxSiteWords = 300

// Exchange is a request that was sent, for the hooks that read replies. It holds secrets in the clear.
type Exchange struct {
	Method, URL string
	// Ruling is the policy's. A GET has only its Call.
	Ruling policy.Ruling
	// Write is its id in the ledger, or "" for a read.
	Write string
	// Outcomes has one for each of Ruling.Call.Operations, once the reply has come.
	Outcomes []operation.Outcome
}

func (g *Gate) wantsReply(x Exchange) bool {
	return g.config.WantsReply != nil && g.config.WantsReply(x)
}

// passRead lets a read go. Its reply is read only if a hook asks for it.
func (g *Gate) passRead(r *Request, ruling policy.Ruling) {
	x := Exchange{Method: r.Method, URL: r.URL, Ruling: ruling}
	var answered func(int, http.Header, string)
	if g.wantsReply(x) {
		answered = func(status int, header http.Header, _ string) {
			if status != 0 {
				x.Outcomes = ruling.Call.Outcomes(g.readReply(r, status, header))
				g.config.Replied(x)
			}
		}
	}
	_ = r.Continue(nil, answered) // it can only fail for a request that has gone
}

// passGet is passRead for a request that no rule on writes has judged.
func (g *Gate) passGet(r *Request) {
	if g.config.WantsReply == nil || r.Kind != Fetch {
		_ = r.Continue(nil, nil) // it can only fail for a request that has gone
		return
	}
	g.passRead(r, policy.Ruling{Verdict: policy.Read, Call: policyRequest(r, Action{}).Read()})
}

// readReply has a body only for a 2xx that is whole, in one piece, and within operation.MaxReply.
func (g *Gate) readReply(r *Request, status int, header http.Header) operation.Reply {
	reply := operation.Reply{Status: status, Header: header}
	if r.ReplyBody == nil || status/100 != 2 || status == http.StatusNoContent || !isOnePiece(r, header) {
		return reply
	}
	ctx, cancel := context.WithCancel(g.ctx)
	defer cancel()
	go func() {
		select {
		case <-r.Gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	if body, ok := r.ReplyBody(ctx, operation.MaxReply); ok {
		reply.Body = body
	}
	return reply
}

// isOnePiece reports whether a reply is data that the page will read to its end. Reading a stream would stall it.
func isOnePiece(r *Request, header http.Header) bool {
	size, _ := strconv.Atoi(header.Get("Content-Length"))
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	switch {
	case size > operation.MaxReply, r.Kind != Fetch:
		return false
	case size > 0:
		return true
	case kind == "multipart/mixed": // a batch is answered so, and so is a GraphQL query that comes in instalments
		return strings.HasPrefix(r.Header.Get("Content-Type"), kind)
	}
	return kind == "" || kind == "text/plain" || kind == "text/html" || strings.HasSuffix(kind, "xml") ||
		strings.HasSuffix(kind, "/json") || strings.HasSuffix(kind, "+json")
}

// readsReply reports whether the write's outcome depends on the body of its reply, or a hook wants that.
func (f *inflightWrite) readsReply() bool {
	return f.ReplyBody != nil && (f.wanted || f.Kind == Fetch && f.Call.ReportsErrors())
}

// readOutcome finds the error inside a write's reply, and gives the reply to the hook that asked for it.
func (f *inflightWrite) readOutcome(status int, header http.Header) (inside store.ErrorInside) {
	if !f.readsReply() {
		return inside
	}
	g, x := f.gate, f.sent
	x.Outcomes = f.Call.Outcomes(g.readReply(f.Request, status, header))
	var ofWrites []operation.Outcome
	for i, o := range f.Operations {
		if (o.Verdict != policy.Read || f.onlyReads()) && !o.IsChallenge(x.Outcomes[i].Error) {
			ofWrites = append(ofWrites, x.Outcomes[i])
		}
	}
	words, refused := operation.Failure(ofWrites)
	if f.wanted {
		g.config.Replied(x)
	}
	words = strings.Map(printable, op.Clip(g.redact(words), maxSiteWords))
	return store.ErrorInside{Error: words, Refused: refused}
}

func printable(r rune) rune {
	if op.Unprintable(r) {
		return unicode.ReplacementChar
	}
	return r
}
