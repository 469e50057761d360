package login

import (
	"fmt"
	"slices"

	"belay/internal/browser"
)

// A site may replace a login's tokens as it is used. Only the values of what a login has already are
// replaced: a session can neither add to a saved login nor take from it.

func cookieID(cookie map[string]any) string {
	return fmt.Sprint(cookie["name"], " ", cookie["domain"], " ", cookie["path"], " ", cookie["partitionKey"])
}

func (s State) cookieLike(other map[string]any) map[string]any {
	id := cookieID(other)
	if i := slices.IndexFunc(s.Cookies, func(c map[string]any) bool { return cookieID(c) == id }); i >= 0 {
		return s.Cookies[i]
	}
	return nil
}

// filter copies the entries that keep accepts. The check stays.
func (s State) filter(
	keepCookie func(map[string]any) bool, keepItem func(origin, kind, name, value string) bool,
) State {
	kept := State{Sites: map[string]browser.Storage{}, Check: s.Check}
	for _, cookie := range s.Cookies {
		if keepCookie(cookie) {
			kept.Cookies = append(kept.Cookies, cookie)
		}
	}
	for origin, storage := range s.Sites {
		for kind, table := range storage {
			for name, value := range table {
				if keepItem(origin, kind, name, value) {
					kept.setItem(origin, kind, name, value)
				}
			}
		}
	}
	return kept
}

func (s State) setItem(origin, kind, name, value string) {
	if s.Sites[origin] == nil {
		s.Sites[origin] = browser.Storage{}
	}
	if s.Sites[origin][kind] == nil {
		s.Sites[origin][kind] = map[string]string{}
	}
	s.Sites[origin][kind][name] = value
}

// Agreeing is s without the entries to which other gives another value.
func (s State) Agreeing(other State) State {
	return s.filter(
		func(cookie map[string]any) bool {
			theirs := other.cookieLike(cookie)
			return theirs == nil || theirs["value"] == cookie["value"]
		},
		func(origin, kind, name, value string) bool {
			theirs, found := other.Sites[origin][kind][name]
			return !found || theirs == value
		})
}

// Renewed is those entries of now that s has too, with another value or expiry. One that was emptied is not renewed.
func (s State) Renewed(now State) State {
	return now.filter(
		func(cookie map[string]any) bool {
			old := s.cookieLike(cookie)
			return old != nil && cookie["value"] != "" &&
				(old["value"] != cookie["value"] || old["expires"] != cookie["expires"])
		},
		func(origin, kind, name, value string) bool {
			old, found := s.Sites[origin][kind][name]
			return found && value != "" && old != value
		})
}

// IsEmpty reports whether s has no entry.
func (s State) IsEmpty() bool { return len(s.Cookies)+len(s.Sites) == 0 }

// Rolled is s with the renewed values, wherever it still has those of base. Where it has not, another session has
// been given a newer token, and what this one was given may be that of a visitor who is signed out.
func (s State) Rolled(base, renewed State) State {
	next := s.Agreeing(State{})
	for i, cookie := range next.Cookies {
		now, old := renewed.cookieLike(cookie), base.cookieLike(cookie)
		if now != nil && old["value"] == cookie["value"] {
			next.Cookies[i] = now
		}
	}
	for origin, storage := range renewed.Sites {
		for kind, table := range storage {
			for name, value := range table {
				if have, found := s.Sites[origin][kind][name]; found && have == base.Sites[origin][kind][name] {
					next.setItem(origin, kind, name, value)
				}
			}
		}
	}
	return next
}
