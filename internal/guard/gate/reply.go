package gate

import (
	"context"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// maxSiteWords is the most that is kept of a site's words for an error.
const maxSiteWords = 300

// passRead lets a read go. Its reply is read only if the task takes names from it.
func (g *Gate) passRead(r *Request, ruling policy.Ruling) {
	var answered func(int, http.Header, string)
	if g.givesNames(r, ruling) {
		answered = func(status int, header http.Header, _ string) {
			defer contain.Panic("reading a reply", nil)
			g.learnFromReply(r, ruling, ruling.Call.Outcomes(g.readReply(r, status, header)))
		}
	}
	_ = r.Continue(nil, answered) // it can only fail for a request that has gone
}

// passGet is passRead for a request that no rule on writes has judged.
func (g *Gate) passGet(r *Request) {
	if len(g.nameSources()) == 0 || r.Kind != Fetch {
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

// readsReply reports whether the write's outcome depends on the body of its reply, or the task needs that.
func (f *inflightWrite) readsReply() bool {
	return f.ReplyBody != nil && (f.wanted || f.Kind == Fetch && f.Call.ReportsErrors())
}

// readOutcome finds the error inside a write's reply, and takes from the reply what the task needs.
func (f *inflightWrite) readOutcome(status int, header http.Header) (inside store.ErrorInside) {
	if !f.readsReply() {
		f.rememberReply(status, header)
		return inside
	}
	defer contain.Panic("reading a reply", func() { inside.Error = "belay could not read the reply" })
	g := f.gate
	outcomes := f.Call.Outcomes(g.readReply(f.Request, status, header))
	g.traffic.answered(g.traffic.takeUnanswered(f.write), outcomes)
	var ofWrites []operation.Outcome
	for i, o := range f.Operations {
		if (o.Verdict != policy.Read || f.onlyReads()) && !o.IsChallenge(outcomes[i].Error) {
			ofWrites = append(ofWrites, outcomes[i])
		}
	}
	words, refused := operation.Failure(ofWrites)
	g.learnFromReply(f.Request, f.Ruling, outcomes)
	if f.keeps() {
		f.keep(outcomes)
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
