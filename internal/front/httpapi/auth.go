package httpapi

import (
	"context"
	"net/http"
	"strings"

	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/platform/wake"
)

// anonymous limits by address the requests that come with no token.
func (s *server) anonymous(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		done, err := s.limits.visitors.enter(s.Endpoint.addressOf(r))
		if err != nil {
			refuse(w, err)
			return
		}
		defer done()
		handle(w, r)
	}
}

// authenticated reads no body before the token is known to be good.
func (s *server) authenticated(handle func(http.ResponseWriter, request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token, address := strings.TrimSpace(token), s.Endpoint.addressOf(r)
		// A token that has been good is not shut out by a neighbour's guesses.
		if !s.limits.tokens.knows(token) && s.limits.guesses.spent(address) {
			refuse(w, errFlood("requests with a bad token have come from this address"))
			return
		}
		var who daemon.Principal
		var err error = op.Denied(op.CodeBadToken, "the request has no token").
			WithHint("Send Authorization: Bearer TOKEN, or set BELAY_TOKEN")
		if strings.EqualFold(scheme, "Bearer") && token != "" {
			who, err = s.daemon.Authenticate(r.Context(), token, s.Endpoint.originOf(r))
		}
		var done func()
		if op.HasCode(err, op.CodeBadToken) {
			s.limits.tokens.forget(token)
			s.limits.guesses.charge(address)
		} else if err == nil {
			done, err = s.limits.tokens.enter(token)
		}
		if err != nil {
			refuse(w, err)
			return
		}
		defer done()
		handle(w, request{r, who, token})
	}
}

// whileValid gives a context that also ends when the request's token does.
func whileValid(ctx context.Context, r request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for range wake.Every(ctx, recheckEvery) {
			if r.who.Lapsed(ctx) {
				return
			}
		}
	}()
	return ctx, cancel
}
