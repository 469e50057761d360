package tools

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/op"
)

// Box carries out one agent's tool calls. It is safe for concurrent use.
type Box struct {
	// Do makes a call with that agent's rights.
	Do func(context.Context, op.Call) op.Result
	// Base has the session, tenant, working folder and workspace of every call.
	Base op.Call
	// Home is belay's own folder, which is never read or written, wherever it lies.
	Home string
	// Task, if set, is the task file that the agent was given. It need not be named, nor lie in the working folder.
	Task *TaskFile

	saved sync.Map // the paths that this agent has written, and so may write again
}

// TaskFile is a task's name and content.
type TaskFile struct {
	Path   string
	Source []byte
}

// Call carries out a tool call. A bad one gives an invalid result that says how to mend it.
func (b *Box) Call(ctx context.Context, tool string, arguments json.RawMessage) Output {
	spec, call, err := b.parse(tool, arguments)
	if err != nil {
		return present(spec, op.Failure(err), nil)
	}
	if own := b.ownHandler(spec.Name); own != nil {
		text, err := own(call.Args)
		if err != nil {
			return present(spec, op.Failure(err), nil)
		}
		return present(spec, op.OK(text), nil)
	}
	result := b.Do(ctx, call)
	images, err := b.deliver(spec.Name, &result)
	if err != nil && result.Status == op.StatusOK {
		result.Fail(err)
	} else if err != nil { // waiting or unknown matters more than a file
		result.Say("note: " + err.Error())
	}
	return present(spec, result, images)
}

func (b *Box) parse(tool string, arguments json.RawMessage) (spec op.Spec, call op.Call, err error) {
	args, err := decode(arguments)
	if err != nil {
		return spec, call, err
	}
	if spec, err = choose(tool, args); err != nil {
		return spec, call, err
	}
	timeout, err := timeoutOf(args)
	if err != nil {
		return spec, call, err
	}
	if b.Task != nil && !args.Has("task") &&
		slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.Name == "task" && p.Required }) {
		args["task"] = b.Task.Path
	}
	if output, given := args["output"]; given {
		if _, isText := output.(string); !isText {
			text, _ := json.Marshal(output) // it was JSON a moment ago
			args["output"] = string(text)
		}
	}
	if args, err = check(spec, args); err != nil {
		return spec, call, err
	}
	if args.Has("out") || args.Has("har") { // before anything is done for a file that could not be kept
		if _, err := b.writable(args.Out()); err != nil {
			return spec, call, err
		}
	}
	call = b.Base.With(spec.Name, args)
	call.Timeout = timeout
	return spec, call, b.attach(spec.Name, args)
}

// decode gives a call's arguments, with those under options among the rest.
func decode(arguments json.RawMessage) (op.Args, error) {
	var args op.Args
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if len(bytes.TrimSpace(arguments)) > 0 && (!json.Valid(arguments) || decoder.Decode(&args) != nil) {
		return nil, op.Invalid("bad_argument", "the arguments are not a JSON object").
			WithHint(`Send one such as {"do":"click","target":"@e3"}`)
	}
	options, isObject := args[argOptions].(map[string]any)
	if args[argOptions] != nil && !isObject {
		return nil, op.Invalid("bad_argument", "options must be an object").
			WithHint(`Send one such as {"timeout":"30s"}`)
	}
	delete(args, argOptions)
	flat := op.Args{}
	for _, given := range []map[string]any{args, options} {
		for name, value := range given {
			if value == nil { // some models send every property
				continue
			}
			name = strings.ReplaceAll(strings.TrimPrefix(name, "--"), "-", "_")
			if flat.Has(name) {
				return nil, op.Invalid("bad_argument", "%s was given twice", op.Quote(op.Clip(name, 80))).
					WithHint("Give it once")
			}
			flat[name] = value
		}
	}
	return flat, nil
}

// choose finds the command that a call names, and takes do from its arguments.
func choose(tool string, args op.Args) (op.Spec, error) {
	all, do := families(), args.String(argDo)
	delete(args, argDo)
	var tools, offered []string
	elsewhere := ""
	for _, f := range all {
		tools = append(tools, f.name)
		for _, spec := range f.commands {
			switch {
			case f.name == tool && (spec.Name == do || do == "" && len(f.commands) == 1):
				return spec, nil
			case f.name == tool:
				offered = append(offered, spec.Name)
			case elsewhere == "" && (spec.Name == do || spec.Name == tool):
				elsewhere = "Call the tool " + f.name + " with do=" + op.Quote(spec.Name)
			}
		}
	}
	err := op.Invalid("bad_argument", "%s cannot do %s", tool, op.Quote(op.Clip(do, 80))).
		WithHint("Set do to one of: %s", strings.Join(offered, ", "))
	if offered == nil {
		do, err = tool, op.Invalid("unknown_tool", "there is no tool %s", op.Quote(op.Clip(tool, 80))).
			WithHint("Use one of: %s", strings.Join(tools, ", "))
	} else if do == "" {
		return op.Spec{}, op.Invalid("missing_argument", "%s needs do", tool).WithHint("%s", err.Hint)
	}
	if spec, known := op.Lookup(do); known && (spec.Group == op.Operator || spec.Group == op.Running) {
		err = op.Denied(op.CodeOperatorOnly, "only the operator may run %s", do).
			WithHint("Ask a person to run belay %s at a terminal", do)
	} else if elsewhere != "" {
		err = err.WithHint("%s", elsewhere)
	}
	return op.Spec{}, err
}

func timeoutOf(args op.Args) (time.Duration, error) {
	if !args.Has(argTimeout) {
		return 0, nil
	}
	timeout, err := time.ParseDuration(args.String(argTimeout))
	if err != nil || timeout <= 0 {
		return 0, op.Invalid("bad_argument", "timeout is not a duration").
			WithHint(`Write it with a unit, such as "30s" or "2m"`)
	}
	delete(args, argTimeout)
	return timeout, nil
}

// check is the table's own, with errors that name arguments as a tool call spells them.
func check(spec op.Spec, args op.Args) (op.Args, error) {
	spelled := spec
	spelled.Params = slices.Clone(spec.Params)
	for i, p := range spec.Params {
		if p.Required && !args.Has(p.Name) {
			return nil, op.Invalid("missing_argument", "%s needs %s", spec.Name, p.Name).WithHint("That is %s", p.About)
		}
		spelled.Params[i].Positional, spelled.Params[i].Value = true, p.Name
	}
	if args.Out() != "" && !slices.ContainsFunc(spec.Params, op.Param.NamesOutput) &&
		slices.Contains(toolsOf(withOut(spec)), "file") {
		return nil, op.Invalid("unknown_argument", "look saves nothing").
			WithHint("Call the tool file with the same arguments")
	}
	checked, err := spelled.Check(args)
	if wrong, worded := errors.AsType[*op.Error](err); worded && wrong.Hint == "" {
		err = wrong.WithHint("Send it again with that mended")
	}
	return checked, err
}

// withOut is the table's own form of an operation that look offers without out.
func withOut(spec op.Spec) op.Spec {
	whole, _ := op.Lookup(spec.Name)
	return whole
}

// attach adds the bytes that a command line would have read from files and from standard input.
func (b *Box) attach(name string, args op.Args) error {
	spec, _ := op.Lookup(name)
	given := maps.Clone(args)
	for _, p := range spec.Params {
		var data []byte
		switch {
		case p.Type != op.Bytes:
			continue
		case p.From == op.FromStdin && given.Has(p.Name):
			data = []byte(given.String(p.Name))
		case !given.Has(p.From):
			continue
		case p.From == "task" && b.Task != nil && given.String("task") == b.Task.Path:
			data = b.Task.Source
		default:
			var err error
			if data, err = b.readNamed(given.String(p.From), max(p.Limit, maxFile)); err != nil {
				return err
			}
		}
		args[p.Name] = base64.StdEncoding.EncodeToString(data)
	}
	return nil
}
