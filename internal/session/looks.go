package session

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/rules/task/draft"
)

// maxLooks bounds the views that are remembered for a draft.
const maxLooks = 30

// look is the last view of a page before another page or a write. A draft reads a record's states from them.
type look struct {
	view   *snapshot.View
	at     time.Time
	writes int // how many had left by then
}

func (st *step) rememberLook() {
	now := look{st.shown[st.tab], time.Now(), st.gate.WritesSeen()}
	last := len(st.looks) - 1
	switch {
	case now.view == nil || last >= 0 && st.looks[last].view == now.view:
	case last >= 0 && st.looks[last].writes == now.writes && st.looks[last].view.URL == now.view.URL:
		st.looks[last] = now
	default:
		st.looks = append(slices.Delete(st.looks, 0, max(0, len(st.looks)+1-maxLooks)), now)
	}
}

func (s *Session) looksForDraft() (all []draft.Look) {
	for _, l := range s.looks {
		var texts []string
		for _, line := range l.view.Lines {
			if line.Value == nil && line.Role != "row" { // a row's name repeats its cells
				texts = append(texts, line.Name)
			}
		}
		page := draft.Page{URL: s.redactor.Text(l.view.URL), Text: s.redactor.Text(strings.Join(texts, "\n"))}
		all = append(all, draft.Look{Page: page, Fields: s.redactor.Text(fieldLines(l.view)), At: l.at})
	}
	return all
}

// LoadForDraft gives a page as a run's done would find it. One that cannot be loaded has no text.
func (s *Session) LoadForDraft(ctx context.Context, url string) draft.Look {
	if s.takeTurn(ctx) != nil {
		return draft.Look{}
	}
	defer s.endTurn()
	visit, err := s.Visit(ctx, url, Thorough, true, func(string) bool { return false })
	if err != nil && visit.Status != http.StatusNotFound { // that may be how it says that there is no record
		return draft.Look{}
	}
	page := draft.Page{URL: url, Text: s.redactor.Text(strings.TrimSuffix(visit.Text, visit.Fields))}
	return draft.Look{Page: page, Fields: s.redactor.Text(visit.Fields)}
}
