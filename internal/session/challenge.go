package session

import (
	"net/http"

	"belay/internal/browser"
	"belay/internal/platform/contain"
	"belay/internal/rules/policy"
)

func (s *Session) answerChallenge(challenge *browser.Challenge) {
	defer contain.Panic("answering a challenge", nil)
	_ = s.learnSecrets() // a vault that cannot be read gives no password either
	s.httpAuth.Answer(challenge, func() { s.markSignedIn(challenge.URL) })
}

// continuing is r.Continue, less a password that Chrome remembers and the vault no longer has.
func (s *Session) continuing(r *browser.Request) func(http.Header, func(int, http.Header, string)) error {
	return func(extra http.Header, answered func(int, http.Header, string)) error {
		if r.Header.Get("Authorization") == "" && s.httpAuth.Withdrawn(policy.OriginOf(r.URL), s.secrets.Describe) {
			if extra = extra.Clone(); extra == nil {
				extra = http.Header{}
			}
			extra.Set("Authorization", "") // Chrome cannot be told to forget, but a header of ours wins
		}
		return r.Continue(extra, answered)
	}
}
