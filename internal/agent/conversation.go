package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"belay/internal/agent/model"
	"belay/internal/front/tools"
	"belay/internal/op"
)

const (
	// DefaultContext is the number of tokens beyond which a conversation is begun afresh.
	DefaultContext = 30_000
	defaultTurns   = 100
	// A reply may have usualReply tokens, and up to longestReply after one was cut off.
	shortestReply, usualReply, longestReply = 256, 4096, 16384
	// maxRetries is how many replies in a row may be cut off or not fit.
	maxRetries = 3
	// pictureTokens is more than either API counts for a screenshot.
	pictureTokens = 5000
	// maxPictures is as many as Anthropic's API takes in one request before it refuses any with a side over 2,000
	// pixels.
	maxPictures = 20
)

// conversation is the model's part of a job.
type conversation struct {
	*driver
	request      model.Request
	counted      int // the tokens up to the end of the last reply, as the endpoint counted them
	room         int // the most tokens for the next reply
	uncapped     int // the most reasoning in one reply that its limit on tokens did not bound
	loopDetector loopDetector

	pictures int // that were asked for since the conversation began afresh
	retries  int
	idle     bool // its last reply had no call
	blind    bool // the endpoint takes no pictures
	warned   bool // of a prompt that was cut
}

// converse asks the model and carries out its calls until the run ends or is held.
// Calls are made under ctx, so that a limit never cuts a write short, and the model is asked under work.
func (c *conversation) converse(ctx, work context.Context, news string, showsPage bool) (last op.Result, err error) {
	c.room, c.request = usualReply, model.Request{System: systemPrompt, Tools: toolList()}
	c.restart(ctx, news, !showsPage, 1)
	for {
		reply, err := c.ask(work)
		if err != nil || reply.Stop != model.Complete {
			err = c.prepareRetry(ctx, reply, err)
			if err != nil {
				return last, err
			}
			continue
		}
		c.retries = 0
		if reply.Text != "" {
			c.say("model: %s", op.Quote(op.Clip(reply.Text, 200)))
			c.remember("you noted " + op.Quote(op.Clip(reply.Text, 2000)))
		}
		if len(reply.Calls) == 0 {
			last, err = c.checkClaim(ctx, reply)
		} else {
			last, err = c.runCalls(ctx, work, reply)
		}
		if err != nil || isHeld(last) || c.ended(last) {
			return last, err
		}
		long := len(c.request.Messages) > 3 && c.counted+c.uncounted()/4 > cmp.Or(c.Context, DefaultContext)
		if (long || c.pictures > maxPictures) && !c.latestHasPicture() {
			c.restart(ctx, c.latestResults(), true, 1)
		}
	}
}

func toolList() (list []model.Tool) {
	for _, tool := range tools.List() {
		schema, _ := json.Marshal(tool.Schema) // it holds only text
		list = append(list, model.Tool{Name: tool.Name, About: tool.Description, Schema: schema})
	}
	return list
}

// ask gets the next reply, if the limits leave room for one, and puts it in the trace.
func (c *conversation) ask(ctx context.Context) (*model.Reply, error) {
	limits, turns := c.Task.Limits, defaultTurns
	if limits.Steps > 0 { // the daemon counts only actions, and looking costs money too
		turns = 3*limits.Steps + 5
	}
	if c.Usage.Turns >= turns {
		return nil, op.Failed(op.CodeLimit, "it reached its limit of %s of the model", op.Count(turns, "turn")).
			WithHint("Raise steps under the task's limits")
	}
	c.request.MaxTokens = c.room
	if limits.Cost > 0 {
		left := limits.Cost - c.Usage.Spent() - c.Model.Prices.Of(op.Usage{Output: c.uncapped})
		c.request.MaxTokens = c.Model.Prices.Afford(left, c.counted+c.uncounted(), c.room)
		if c.request.MaxTokens < shortestReply {
			return nil, op.Failed(op.CodeLimit, "another turn could pass its cost limit of $%g, with $%.4f spent",
				limits.Cost, c.Usage.Spent()).
				WithHint("Raise cost under the task's limits")
		}
	}
	began := time.Now()
	reply, err := c.Model.Ask(ctx, c.request)
	if err != nil {
		return nil, err
	}
	c.Usage.Add(reply.Usage)
	c.uncapped = max(c.uncapped, reply.Uncapped)
	if reply.PromptCut && !c.warned {
		c.warned = true
		c.say("warning: the endpoint counted only %d tokens of the prompt, so it seems to have cut it. %s",
			reply.Usage.Prompt(), model.LargerContext)
	}
	usage, _ := json.Marshal(reply.Usage) // it holds only finite numbers
	noted := c.Do(context.WithoutCancel(ctx), c.Base.With("run note", op.Args{
		"run": c.Run, "model": c.Model.Name, "why": reply.Text, "stop": string(reply.Stop), "usage": string(usage),
		"ms": int(min(time.Since(began).Milliseconds(), math.MaxInt32)),
	}))
	if limits.Cost > 0 && !reply.Metered {
		return nil, op.Failed("cost_unknown", "the endpoint does not report its tokens, so the cost limit cannot be kept").
			WithHint("Use another endpoint, or take cost out of limits")
	}
	return reply, noted.Err()
}

// prepareRetry readies another try after anything but a whole reply, or says why there is none.
// Nothing of such a reply is carried out or kept: its last call may be half written.
func (c *conversation) prepareRetry(ctx context.Context, reply *model.Reply, err error) error {
	c.retries++
	switch full := op.HasCode(err, model.CodeFull) || err == nil && reply.Stop == model.Full; {
	case full && c.retries > maxRetries:
		return op.Failed(model.CodeFull, "even a shortened conversation does not fit the model's context").
			WithHint(model.LargerContext)
	case full:
		c.say("the model's context is full, so the conversation is shortened")
		c.restart(ctx, c.latestResults(), true, 1<<c.retries)
	case op.HasCode(err, model.CodeRejected) && !c.blind && c.latestHasPicture():
		c.blind = true
		c.restart(ctx, noPictures, true, 1)
	case err != nil:
		return err
	case reply.Stop == model.Refused:
		return op.Failed("model_refused", "the model refused: %s", op.Quote(op.Clip(reply.Text, 300)))
	case c.retries > maxRetries:
		return op.Failed("cut_off", "%d replies of the model in a row were cut off", c.retries)
	default:
		c.say("the model's reply was cut off, so it is asked again")
		c.room = min(2*c.room, longestReply)
		c.note("Your reply was cut off, and none of it was carried out. Reply again, more briefly.")
	}
	return nil
}

// checkClaim takes a reply with no call as a claim to be done, which only the site can confirm.
func (c *conversation) checkClaim(ctx context.Context, reply *model.Reply) (op.Result, error) {
	finished := c.finish(ctx)
	c.say("finish: %s", headline(finished))
	if c.ended(finished) || isHeld(finished) {
		return finished, nil
	}
	if c.idle {
		return finished, op.Failed(op.CodeGaveUp, "the model stopped before the task was done, saying %s",
			op.Quote(op.Clip(reply.Text, 300)))
	}
	c.idle = true
	if reply.Text != "" { // an empty reply cannot be sent back
		c.extend(reply, model.Message{})
	}
	c.note("The task is not done:\n" + finished.String() +
		"\nGo on with a tool. If it cannot be done, say why, with no call.")
	return finished, nil
}

// runCalls makes a reply's calls in order, as far as the first that is not ok.
func (c *conversation) runCalls(ctx, work context.Context, reply *model.Reply) (last op.Result, err error) {
	var answers model.Message
	c.idle, last = false, op.OK("")
	for _, call := range reply.Calls {
		if last.Status != op.StatusOK {
			answers.Results = append(answers.Results,
				model.Result{ID: call.ID, Failed: true, Text: "not carried out, as a call before it was not ok"})
			continue
		}
		if err := work.Err(); err != nil {
			return last, err
		}
		output := c.callTool(ctx, call, reply.Text)
		last = output.Result
		if isHeld(last) || c.ended(last) {
			return last, nil
		}
		answer := model.Result{ID: call.ID, Text: op.Clip(output.Text, 4*op.Budget), Failed: output.IsError()}
		if len(output.Images) > 0 && c.blind {
			answer.Text, answer.Failed = noPictures, true
		} else if len(output.Images) > 0 {
			c.pictures++
			if c.pictures > maxPictures {
				answer.Text, answer.Failed = "There was no room for this picture. Ask for it again, alone.", true
			} else {
				answer.PNG = output.Images[0].Data
			}
		}
		answers.Results = append(answers.Results, answer)
		switch c.loopDetector.add(call, output.Text) {
		case warnAfter:
			answers.Notes = append(answers.Notes,
				"You are going round in circles: these calls gave these results before. Try another way, or say why it cannot be done.")
		case stopAfter:
			return last, op.Failed("circles",
				"the model went round in circles: %d calls in a row had been made before, with the same results",
				stopAfter)
		}
	}
	c.extend(reply, answers)
	return last, nil
}

// callTool makes one of the model's calls. An action that gives no reason gets the words that came with it.
func (c *conversation) callTool(ctx context.Context, call model.Call, reason string) tools.Output {
	c.box.Do = func(ctx context.Context, call op.Call) op.Result {
		if call.Op == "start" || call.Op == "run" { // a second run would begin its limits again
			return op.Failure(
				op.Invalid(op.CodeRunOpen, "run %s of this task is under way", c.Run).
					WithHint("Go on with it, and end it with finish"),
			)
		}
		spec, _ := op.Lookup(call.Op)
		if reason != "" && !call.Args.Has("why") &&
			slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.Name == "why" }) {
			call.Args["why"] = reason
		}
		return c.do(ctx, call)
	}
	defer func() { c.box.Do = c.do }()
	output := c.box.Call(ctx, call.Name, call.Arguments)
	if output.Op == "close" && output.Result.Status == op.StatusOK {
		output.Result = c.Do(ctx, c.Base.With("status", op.Args{"run": c.Run}))
	}
	c.Usage.Steps++
	line := op.Printable(call.Name+" "+op.Clip(string(call.Arguments), 200)) + " -> " + headline(output.Result)
	c.say("%d %s", c.Usage.Steps, line)
	c.remember(line)
	return output
}
