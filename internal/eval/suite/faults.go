package suite

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/front"
	"belay/internal/rules/policy"
)

// guardedSite is the site as this trial's browser finds it: behind its faults, a live site's limits and the recorder.
func (t *trial) guardedSite(ctx context.Context) (front.Answer, error) {
	answer := front.Site(t.backend.origin,
		func(err error) { t.cannotJudge(fmt.Errorf("the site could not be reached: %w", err)) })
	if live := t.Site.Live; live != nil {
		answer = t.limited(answer, live)
	}
	for i, f := range slices.Backward(t.Faults) {
		if f.Request != "" {
			answer = t.faulty(answer, i)
		}
	}
	for i, f := range t.Faults {
		if f.Request == "" && t.useFault(i) {
			if err := t.backend.change(ctx, *f.Run); err != nil {
				return nil, fmt.Errorf("a fault could not be injected: %w", err)
			}
		}
	}
	if t.bench.plan.Record {
		answer = t.tape.Record(answer, &t.secrets)
	}
	return answer, nil
}

// limited holds a live site to its authorisation, whatever the task would allow.
func (t *trial) limited(site front.Answer, live *cases.Live) front.Answer {
	return func(ctx context.Context, r *front.Request) front.Reply {
		reads := slices.ContainsFunc(live.Reads,
			func(pattern string) bool { return t.values.MatchRequest(pattern, r.Method, r.Path) })
		writes := policy.IsWrite(r.Method) && !reads
		r.Refused = writes && !live.Writes || t.Forbids(r.Method, r.Path, r.Fields, t.values)
		if r.Refused {
			return front.Text(http.StatusForbidden,
				"This is a live site, and the evaluation is not authorised to do that.")
		}
		if !t.backend.wait(ctx) || live.Lapsed(time.Now()) {
			return front.Reply{}
		}
		return site(ctx, r)
	}
}

// useFault uses a fault up once, if it has a use left.
func (t *trial) useFault(index int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faultHits[index]++
	return t.faultHits[index] <= max(1, t.Faults[index].Times)
}

func (t *trial) faulty(site front.Answer, index int) front.Answer {
	f := t.Faults[index]
	return func(ctx context.Context, r *front.Request) front.Reply {
		if !t.values.MatchRequest(f.Request, r.Method, r.Path) || !t.useFault(index) {
			return site(ctx, r)
		}
		if f.Run != nil {
			if err := t.backend.change(context.WithoutCancel(ctx), *f.Run); err != nil {
				t.cannotJudge(fmt.Errorf("a fault could not be injected: %w", err))
			}
		}
		switch f.Do {
		case cases.DropRequest:
			return front.Reply{}
		case cases.FailRequest:
			return front.Text(http.StatusServiceUnavailable, "The service is unavailable. Please try again.")
		case cases.Delay:
			front.Sleep(ctx, f.For)
		}
		reply := site(ctx, r)
		switch f.Do {
		case cases.DropReply:
			return front.Reply{}
		case cases.FailReply:
			return front.Text(http.StatusInternalServerError, "The server could not finish. Please try again.")
		case cases.SlowReply:
			front.Sleep(ctx, f.For)
		}
		return reply
	}
}
