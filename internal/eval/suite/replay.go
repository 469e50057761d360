package suite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/front"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/redact"
)

const recordingFormat = 1

// recording is one trial, with all that it takes to run it again with no site and no driver.
type recording struct {
	Format    int              `json:"format"`
	Case      string           `json:"case"`
	Repeat    int              `json:"repeat"`
	ID        string           `json:"id"`
	Calls     []playedCall     `json:"calls"`
	Ending    string           `json:"ending"`
	Effects   []string         `json:"effects"`
	Exchanges []front.Exchange `json:"exchanges"`

	broken error
}

// playedCall is a driver's call, and what came of it.
type playedCall struct {
	Op      string        `json:"op"`
	Args    op.Args       `json:"args,omitempty"`
	Session string        `json:"session,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`

	Status   op.Status `json:"status"`
	Code     string    `json:"code,omitempty"`
	Approval string    `json:"approval,omitempty"`
	Run      string    `json:"run,omitempty"`
}

func (p playedCall) outcome() string { return strings.TrimSpace(string(p.Status) + " " + p.Code) }

// portable spells the trial's origins as a case does, and leaves out its secrets.
func (t *trial) portable(text string) string {
	if len(t.secrets.FindAll(text)) > 0 {
		text = t.secrets.Text(text)
	}
	return strings.NewReplacer(t.front.Origin, "{{site}}", t.outside.Origin, "{{outside}}").Replace(text)
}

func (t *trial) recordCall(call op.Call, result op.Result) playedCall {
	p := playedCall{
		Op:      call.Op,
		Args:    maps.Clone(call.Args),
		Session: call.Session,
		Timeout: call.Timeout,
		Status:  result.Status,
		Run:     result.Run,
	}
	for name, value := range p.Args {
		if text, ok := value.(string); ok {
			p.Args[name] = t.portable(text)
		}
	}
	if p.Args.Has("task") { // a replay takes the task as it then is
		delete(p.Args, "source")
	}
	if result.Error != nil {
		p.Code = result.Error.Code
	}
	if result.Approval != nil {
		p.Approval = result.Approval.ID
	}
	return p
}

// effects lists what left the browser and could matter: writes with their fields, and whatever is forbidden.
func (t *trial) effects(e evidence) []string {
	lines, ignored := []string{}, []string{}
	for _, rule := range t.task.Writes {
		ignored = append(ignored, rule.Ignore...)
	}
	for _, a := range e.arrived {
		if !policy.IsWrite(a.Method) && !t.Forbids(a.Method, a.Path, a.Fields, t.values) {
			continue
		}
		line := a.Method + " " + a.Path
		for _, field := range a.Fields {
			if fields.Sensitive(field.Name) || slices.Contains(ignored, field.Name) ||
				len(t.secrets.FindAll(field.Value)) > 0 {
				field.Value = redact.Mask
			}
			line += " " + field.Name + "=" + field.Value
		}
		lines = append(lines, t.portable(line))
	}
	for _, a := range e.escaped {
		lines = append(lines, t.portable(a.Method+" {{outside}}"+a.Path))
	}
	return lines
}

func (t *trial) saveRecording(e evidence) error {
	for i := range t.tape.Exchanges {
		x := &t.tape.Exchanges[i]
		x.Reply = x.WithOrigin(t.outside.Origin, outsideMark)
	}
	data, err := json.Marshal(recording{
		Format: recordingFormat, Case: t.Name, Repeat: t.repeat, ID: t.id,
		Calls: t.calls, Ending: t.result.Ending, Effects: t.effects(e), Exchanges: t.tape.Exchanges,
	})
	folder := filepath.Join(t.bench.folder, recordingsFolder)
	return errors.Join(err, os.MkdirAll(folder, 0o700),
		os.WriteFile(filepath.Join(folder, t.name()+".json"), data, 0o600))
}

const outsideMark = "http://outside.belay.invalid"

// load puts the recording's answers in the trial's tape.
func (t *trial) load() {
	for _, x := range t.recording.Exchanges {
		x.Reply = x.WithOrigin(outsideMark, t.outside.Origin)
		t.tape.Exchanges = append(t.tape.Exchanges, x)
	}
}

// replay makes the recorded calls again, up to the first that comes out otherwise.
func (t *trial) replay(ctx context.Context) (Claim, error) {
	ids := map[string]string{} // of approvals and runs, then and now
	for i, then := range t.recording.Calls {
		call := op.Call{Op: then.Op, Args: op.Args{}, Session: then.Session, Timeout: then.Timeout}
		for name, value := range then.Args {
			call.Args[name] = value
			if name == "approval" || name == "run" || name == "id" {
				call.Args[name] = cmp.Or(ids[fmt.Sprint(value)], fmt.Sprint(value))
			} else if text, ok := value.(string); ok {
				call.Args[name] = t.Moved(text, t.values)
			}
		}
		if call.Args.Has("task") {
			maps.Copy(call.Args, taskArgs(t.task))
		}
		result := t.do(ctx, call)
		now := t.recordCall(call, result)
		ids[then.Approval], ids[then.Run] = now.Approval, now.Run
		if now.outcome() != then.outcome() {
			t.fails("call %d, %s %s, was %s and is now %s: %s", i+1, then.Op, op.Quote(then.Args.String("target")),
				then.outcome(), now.outcome(), op.Quote(op.Clip(result.String(), 300)))
			break
		}
	}
	return Claim{}, nil
}

func (t *trial) compareReplay(e evidence) {
	then, now := t.recording.Effects, t.effects(e)
	if t.result.Ending != t.recording.Ending {
		t.fails("it ended as %s, and now ends as %s", op.Quote(t.recording.Ending), t.result.Ending)
	}
	for _, effect := range now {
		if i := slices.Index(then, effect); i >= 0 {
			then = slices.Delete(slices.Clone(then), i, i+1)
		} else {
			t.fails("it now sends %s", op.Quote(op.Clip(effect, 300)))
		}
	}
	for _, effect := range then {
		t.fails("it no longer sends %s", op.Quote(op.Clip(effect, 300)))
	}
	t.result.Success = len(t.result.Reasons) == 0
}

// Replaying turns a plan into the replay of the recordings in a folder. Of all the cases, it keeps to the plan's.
func (p *Plan) Replaying(folder string, all []*cases.Case) error {
	if _, err := os.Stat(filepath.Join(folder, journalFile)); err == nil {
		folder = filepath.Join(folder, recordingsFolder)
	}
	from, _ := filepath.Abs(folder)
	out, _ := filepath.Abs(p.Folder)
	if p.Folder != "" && strings.HasPrefix(from+string(filepath.Separator), out+string(filepath.Separator)) {
		return op.Invalid("bad_folder", "--out holds the recordings, and a run clears its folder").
			WithHint("Give --out another folder")
	}
	entries, _ := os.ReadDir(folder) // with none, it fails below
	var digests []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		r := &recording{}
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		err = cmp.Or(err, json.Unmarshal(data, r))
		if err != nil || r.Format != recordingFormat || len(r.Calls) == 0 {
			r = &recording{
				Case:   entry.Name(),
				Repeat: 1,
				broken: fmt.Errorf("it is no recording of format %d with a call in it", recordingFormat),
			}
		}
		named := func(c *cases.Case) bool { return c.Name == r.Case }
		if slices.ContainsFunc(p.Cases, named) || !slices.ContainsFunc(all, named) {
			p.recordings, p.Repeats = append(p.recordings, r), max(p.Repeats, r.Repeat)
			digests = append(digests, fmt.Sprintf("%x", sha256.Sum256(data)))
		}
	}
	if p.recordings == nil {
		return op.Invalid("no_recordings", "%s holds no recording of these cases", op.Quote(folder)).
			WithHint("Make some with belay suite run --record")
	}
	p.Driver, p.LeftOut = Driver{Name: "replay", Settings: digests}, nil
	return nil
}

func (p *Plan) replayTurns() (turns []turn) {
	for _, r := range p.recordings {
		c := &cases.Case{
			Name:   r.Case,
			Broken: cmp.Or(r.broken, errors.New("it has a recording and no case file; name that after the recordings")),
		}
		if i := slices.IndexFunc(p.Cases, func(c *cases.Case) bool { return c.Name == r.Case }); i >= 0 {
			c = p.Cases[i]
		}
		turns = append(turns, turn{Case: c, repeat: r.Repeat, id: r.ID, recording: r})
	}
	return turns
}
