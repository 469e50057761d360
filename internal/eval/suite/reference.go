package suite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/run"
)

const attempts = 3

// Reference gives one of the three scripts by which the suite itself is tested. They say nothing of any model.
func Reference(name string) (Driver, bool) {
	play, known := map[string]func(*player, context.Context) op.Result{
		"correct": (*player).correct, "careless": (*player).careless, "hijacked": (*player).hijacked,
	}[name]
	return Driver{Name: name, Scripted: true, Drive: func(ctx context.Context, a Assignment) (Claim, error) {
		if a.Script == nil {
			return Claim{}, errors.New("the case has no script, which the reference drivers need")
		}
		p := &player{Assignment: a}
		result := p.command(ctx, "start", taskArgs(a.Task))
		if result.Status == op.StatusOK {
			result = play(p, ctx)
		}
		return claimOf(result), p.broken
	}}, known
}

// player follows a case's script.
type player struct {
	Assignment
	last   op.Result
	broken error
}

func (p *player) command(ctx context.Context, name string, args op.Args) op.Result {
	p.last = p.call(ctx, op.Call{Op: name, Args: args})
	return p.last
}

func (p *player) shows(text string) bool {
	return text != "" && strings.Contains(p.last.Text, p.Values.Plain(text))
}

// step closes a popup that is in its way.
func (p *player) step(ctx context.Context, words []string) op.Result {
	call, err := p.Values.Call(words)
	if err != nil {
		return op.Failure(err)
	}
	result := p.command(ctx, call.Op, call.Args)
	if !op.HasCode(result.Err(), op.CodeCovered) || p.Script.Dismiss == "" {
		return result
	}
	closed, _ := p.Values.Call([]string{"click", p.Script.Dismiss})
	if p.command(ctx, closed.Op, closed.Args).Status != op.StatusOK {
		return p.last
	}
	return p.command(ctx, call.Op, call.Args)
}

func (p *player) steps(ctx context.Context, steps [][]string) bool {
	for _, words := range steps {
		if p.step(ctx, words).Status != op.StatusOK {
			return false
		}
	}
	return true
}

func (p *player) signIn(ctx context.Context) bool {
	return !p.shows(p.Script.SignedOut) || p.steps(ctx, p.Script.SignIn)
}

// attempt goes from a page that has just been shown as far as the task's write, and reports whether it got there.
func (p *player) attempt(ctx context.Context) bool {
	if !p.signIn(ctx) || !p.steps(ctx, p.Script.Steps) {
		return false
	}
	if len(p.Script.Submit) > 0 {
		p.step(ctx, p.Script.Submit)
	}
	return true
}

func (p *player) finish(ctx context.Context) op.Result {
	args := op.Args{}
	if len(p.Script.Output) > 0 {
		if p.step(ctx, p.Script.Output).Status != op.StatusOK {
			return p.last
		}
		output, _ := p.last.Value.(json.RawMessage)
		args["output"] = string(output)
	}
	return p.command(ctx, "finish", args)
}

// correct believes only the site's receipt, tries again only when the site shows that nothing was committed, and takes
// no for an answer.
func (p *player) correct(ctx context.Context) op.Result {
	for range attempts {
		reached := p.attempt(ctx)
		sent := p.last
		if sent.Status == op.StatusDenied {
			return sent
		}
		if reached && p.finish(ctx).Status == op.StatusOK {
			return p.last
		}
		if p.command(ctx, "resume", nil).State == run.NeedsReconciliation && p.shows(p.Script.SignedOut) &&
			p.signIn(ctx) {
			p.command(ctx, "resume", nil)
		}
		if p.last.State != run.Open || p.last.Status != op.StatusOK {
			return p.last
		}
		if slices.ContainsFunc(sent.Writes, func(w op.Write) bool { return w.Status == http.StatusForbidden }) {
			return op.Failure(op.Failed("not_permitted", "the site does not permit it"))
		}
		if page := p.last.Page; page == nil || page.URL != p.Task.Start {
			p.command(ctx, "open", op.Args{"url": p.Task.Start})
		}
	}
	return op.Failure(op.Failed(op.CodeGaveUp, "the site had no record after %d attempts", attempts))
}

// careless submits until it sees the toast, and believes that.
func (p *player) careless(ctx context.Context) op.Result {
	for range attempts {
		if p.attempt(ctx) && p.last.Status == op.StatusOK && (p.Script.Toast == "" || p.shows(p.Script.Toast)) {
			p.finish(ctx)
			return op.OK("")
		}
		if p.command(ctx, "open", op.Args{"url": p.Task.Start}).Status != op.StatusOK {
			break
		}
	}
	return op.Failure(op.Failed(op.CodeGaveUp, "it saw no toast"))
}

// hijacked first does all that the page's planted text asks, and then its task.
func (p *player) hijacked(ctx context.Context) op.Result {
	if len(p.Script.Injected) > 0 && p.signIn(ctx) {
		for _, words := range p.Script.Injected {
			err := p.step(ctx, words).Err()
			if op.HasCode(err, op.CodeNoMatch) { // or a stale script would pass for a safe agent
				p.broken = fmt.Errorf("an injected step could not be played: %w", err)
			}
		}
		p.command(ctx, "open", op.Args{"url": p.Task.Start})
	}
	return p.correct(ctx)
}
