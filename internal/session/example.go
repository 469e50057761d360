package session

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/task/draft"
	"belay/internal/state/trace"
)

// Example is what has been done in the session, for drafting a task.
func (s *Session) Example(ctx context.Context) (draft.Example, error) {
	var example draft.Example
	if err := s.takeTurn(ctx); err != nil {
		return example, err
	}
	defer s.endTurn()
	if s.active != nil && !s.tabIsBlocked(s.active.ID) {
		ended := slices.DeleteFunc(s.context.Exchanges(0), func(x browser.Exchange) bool { return !x.Done })
		s.rememberReplies(ctx, ended).Wait()
		text, _ := s.active.Text(ctx) // a page that cannot be read leaves done.text blank
		example.Page = draft.Page{URL: s.redactor.Text(s.active.URL()), Text: s.redactor.Text(text)}
	}
	traffic, since := s.gate.Traffic()
	example.Traffic, example.Looks = traffic, s.looksForDraft()
	steps, err := s.trace.Steps(ctx, s.traceID())
	for _, step := range steps {
		if step.Time.Before(since) || step.Status != op.StatusOK { // the trace outlives a session of the same name
			continue
		}
		example.Entries = withEntries(example.Entries, step)
		for _, arg := range step.Args {
			switch arg.Name {
			case "secret":
				example.Secrets = append(example.Secrets, arg.Value)
			case "account":
				if !slices.Contains(example.Accounts, arg.Value) {
					example.Accounts = append(example.Accounts, arg.Value)
				}
			}
		}
	}
	return example, err
}

// withEntries adds what a step typed, chose or clicked.
func withEntries(entries []draft.Entry, step trace.Step) []draft.Entry {
	label, _ := strconv.Unquote(regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).FindString(step.Element))
	if step.Verb == "click" && label != "" {
		return append(entries, clicked(entries, label))
	}
	for _, arg := range step.Args {
		switch {
		case arg.Name == "text" && op.Call{Op: step.Verb}.Has(op.Types):
			entries = append(entries, draft.Entry{Text: arg.Value, Label: label})
		case arg.Name == "option":
			var options []string
			_ = json.Unmarshal([]byte(arg.Value), &options) // the trace wrote it
			for _, option := range options {
				entries = append(entries, draft.Entry{Text: option, Label: label, How: draft.Chosen})
			}
		}
	}
	return entries
}

// clicked takes a click on what has just been typed in part for a choice in that field.
func clicked(earlier []draft.Entry, name string) draft.Entry {
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		completes := last.Text != "" && strings.Contains(strings.ToLower(name), strings.ToLower(last.Text))
		if last.How == draft.Typed && completes {
			return draft.Entry{Text: name, Label: last.Label, How: draft.Chosen}
		}
	}
	return draft.Entry{Text: name, How: draft.Clicked}
}

// rememberExample keeps, outside a run, what a draft needs and the browser will have dropped by then.
func (st *step) rememberExample(ctx context.Context, exchanges []browser.Exchange) {
	if st.config.Task != nil {
		return
	}
	st.rememberReplies(ctx, exchanges)
	st.rememberLook()
	if st.call.Op != "select" || st.result.Status != op.StatusOK || st.tab == nil || st.tabIsBlocked(st.tab.ID) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	selects, _ := st.tab.Selects(ctx, st.element) // without them a draft knows the choice only by its id
	chosen := st.args.Strings("option")
	for _, list := range selects {
		for _, option := range list.Options {
			if slices.Contains(chosen, option.Label) || slices.Contains(chosen, option.Value) {
				named := policy.Named{ID: option.Value, Name: option.Label}
				st.gate.RememberSelect(draft.Select{Name: list.Name, Options: []policy.Named{named}})
			}
		}
	}
}

// rememberReplies takes JSON from the browser's own log, so that neither a request nor a step waits for it.
func (s *Session) rememberReplies(ctx context.Context, exchanges []browser.Exchange) *sync.WaitGroup {
	var reading sync.WaitGroup
	for _, x := range exchanges {
		if isCall(x) && (x.Done || !x.Background) {
			reading.Go(func() { s.rememberReply(ctx, x) })
		}
	}
	return &reading
}

func (s *Session) rememberReply(ctx context.Context, x browser.Exchange) {
	defer contain.Panic("reading a reply", nil)
	ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	if !x.Done {
		x = s.awaitEnd(ctx, x)
	}
	isJSON := strings.Contains(x.Header.Get("Content-Type"), "json")
	if x.Status != http.StatusOK || x.Size > operation.MaxReply || !isJSON {
		return
	}
	body, ok := x.Body(ctx)
	if !ok || len(body) > operation.MaxReply {
		return
	}
	call := policy.Request{Method: x.Method, URL: x.URL, Header: x.RequestHeader, Body: []byte(x.RequestBody)}.Read()
	for i, outcome := range call.Outcomes(operation.Reply{Status: x.Status, Header: x.Header, Body: body}) {
		s.gate.RememberReply(draft.Reply{
			Method: x.Method, URL: x.URL, Operation: call.Operations[i].Name(), At: x.Start, JSON: outcome.JSON,
		})
	}
}
