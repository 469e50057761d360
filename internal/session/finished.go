package session

import (
	"context"
	"strings"
	"time"
	"unicode"

	"belay/internal/browser"
)

// Patience says how long a page has to finish, before what it does not show is believed.
type Patience struct {
	Quiet time.Duration // how long it must have been unchanged, with no request open
	Limit time.Duration // how long its requests may take
}

var (
	// Brief is for a question on which no write depends yet.
	Brief = Patience{Limit: 5 * time.Second}
	// Thorough is for one whose answer may let a write go again. It outlasts a list that a timer begins to load.
	Thorough = Patience{Quiet: 2 * time.Second, Limit: 30 * time.Second}
)

// drawTime is how long a page has to draw what a request has brought.
const drawTime = 200 * time.Millisecond

// awaitFinished reads a tab's text until enough is content with it, or the page has finished: its own
// requests have ended, none failed, and it has stopped changing. unfinished says which of those is not so.
func (s *Session) awaitFinished(
	ctx context.Context, tab *browser.Tab, patience Patience, enough func(text string) bool,
) (text, unfinished string, err error) {
	began := time.Now()
	limit := share(ctx, patience.Limit)
	quiet, calmSince, last := patience.Quiet, began, ""
	for {
		open, failed := s.requestsOf(tab)
		text, err = tab.Text(ctx)
		if err != nil || enough(text) {
			return text, "", err
		}
		busy, err := tab.LooksBusy(ctx)
		if err != nil {
			return text, "", err
		}
		if busy {
			limit = max(limit, min(Thorough.Limit, time.Since(began)+share(ctx, Thorough.Limit)))
			open = "it still shows that it is loading"
		}
		if open != "" {
			quiet = max(quiet, drawTime)
		}
		// A clock or a counter does not say what is listed.
		words := strings.Map(dropDigit, text)
		if words != last || open != "" && !s.onlyPolls(tab, busy) {
			calmSince, last = time.Now(), words
		}
		switch {
		case open == "" && time.Since(calmSince) >= quiet:
			if failed == "" {
				failed = s.errorInside(ctx, tab)
			}
			return text, failed, nil
		case time.Since(began) < limit:
		case open != "":
			return text, open, nil
		default:
			return text, "it has not stopped changing", nil
		}
		if err := tab.NextChange(ctx); err != nil {
			return text, "", err
		}
	}
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// finishPage has a session that is asked about a write wait for each page to finish.
func (st *step) finishPage(ctx context.Context) error {
	if st.config.Patience == (Patience{}) || st.isBlocked() {
		return nil
	}
	_, unfinished, err := st.awaitFinished(ctx, st.tab, st.config.Patience, func(string) bool { return false })
	st.unfinished.Store(&unfinished)
	return err
}

// Unfinished says why the last page of a session with Config.Patience had not finished, or is "".
func (s *Session) Unfinished() string {
	if why := s.unfinished.Load(); why != nil {
		return *why
	}
	return ""
}
