package suite

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/front"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

const (
	probeTimeout = 2 * time.Minute
	maxAnswer    = 16 << 20
)

// backend is a site's own records, reached without the browser.
type backend struct {
	origin, database, dir string
	values                cases.Values
	output                []byte // what the run delivered
	readOnly              bool
	wait                  func(context.Context) bool // for a live site's rate
}

// unmet is an assertion that ran and did not hold. Any other error is one that could not run.
type unmet struct{ error }

// change runs a reset, a step of the setup or a fault.
func (b *backend) change(ctx context.Context, p cases.Probe) error {
	if err := b.judge(ctx, p, "rw"); err != nil {
		return errors.New(err.Error())
	}
	return nil
}

func (b *backend) assert(ctx context.Context, p cases.Probe) error { return b.judge(ctx, p, "ro") }

func (b *backend) judge(ctx context.Context, p cases.Probe, mode string) error {
	value, err := b.ask(ctx, p, mode)
	if err == nil {
		err = b.compare(p, value)
	}
	if err != nil {
		return fmt.Errorf("%s %w", p, err)
	}
	return nil
}

// count is the number that a probe gives, or else how many rows or items.
func (b *backend) count(ctx context.Context, p cases.Probe) (int, error) {
	value, err := b.ask(ctx, p, "ro")
	if err != nil {
		return 0, fmt.Errorf("%s %v", p, err)
	}
	n, err := strconv.Atoi(textOf(value))
	if err == nil && (p.SQL == "" || strings.Contains(strings.ToLower(p.SQL), "count")) {
		return n, nil
	} else if list, ok := value.([]any); ok {
		return len(list), nil
	}
	return 0, fmt.Errorf("%s gives %s, which is neither a number nor a list", p, brief(value))
}

func (b *backend) ask(ctx context.Context, p cases.Probe, mode string) (value any, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var data []byte
	switch {
	case p.SQL != "":
		statement, args, _ := b.values.SQL(p.SQL) // it was checked when the case was read
		value, err = querySQL(ctx, b.database, mode, statement, args)
	case p.HTTP != "":
		data, err = b.request(ctx, p)
	case p.Output && b.output == nil:
		return nil, unmet{errors.New("was not delivered")}
	case p.Output:
		data = b.output
	default:
		data, err = b.command(ctx, p)
	}
	if _, failed := errors.AsType[unmet](err); failed {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("could not run: %w", err)
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if p.SQL == "" {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if !json.Valid(data) || decoder.Decode(&value) != nil {
			value = string(data)
		}
	}
	value, err = b.narrow(p, value)
	if err != nil && p.Output { // the driver chose its shape
		return nil, unmet{err}
	}
	return value, err
}

func (b *backend) request(ctx context.Context, p cases.Probe) ([]byte, error) {
	method, target, _ := strings.Cut(p.HTTP, " ")
	if b.readOnly && policy.IsWrite(method) {
		return nil, errors.New("the live site is read-only")
	}
	target, err := b.values.URL(target)
	var body []byte
	if p.Body != nil && err == nil {
		body, err = b.values.JSON(p.Body)
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, b.origin+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, header := range p.Headers {
		value, err := reveal(header)
		if err != nil {
			return nil, err
		}
		request.Header.Set(name, value)
	}
	if b.wait != nil && !b.wait(ctx) {
		return nil, ctx.Err()
	}
	response, err := front.NewTransport().RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("the site answered %d %s", response.StatusCode, brief(string(data)))
	} else if len(data) > maxAnswer {
		return nil, errors.New("the answer is larger than 16 MB")
	}
	return data, err
}

func reveal(s cases.Secret) (string, error) {
	if s.Env == "" {
		return s.Value, nil
	} else if value := os.Getenv(s.Env); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the variable %s is not set", op.Quote(s.Env))
}

// command takes exit code 1 for a no, as test and grep do, unless it is the output that counts.
func (b *backend) command(ctx context.Context, p cases.Probe) ([]byte, error) {
	words, err := b.values.Command(p.Command)
	if err != nil {
		return nil, err
	}
	program, err := findProgram(b.dir, words[0])
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, program, words[1:]...)
	command.Dir, command.WaitDelay = b.dir, time.Second
	command.Env = append(home.WithoutFleet(os.Environ()), "BELAY_SITE="+b.origin, "BELAY_DATABASE="+b.database)
	for name, value := range b.values {
		command.Env = append(command.Env, "BELAY_VALUE_"+strings.ToUpper(name)+"="+value)
	}
	output, err := command.Output()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended {
		err = fmt.Errorf("ended with %v: %s", exit, brief(string(output)+string(exit.Stderr)))
		if exit.ExitCode() == 1 && p.Count == nil && p.Equals == nil && p.Contains == nil {
			return nil, unmet{err}
		}
	} else if errors.Is(err, exec.ErrWaitDelay) { // a reset may leave a server running
		err = nil
	}
	return output, err
}

// narrow follows select into a value, and keeps the items that where describes.
func (b *backend) narrow(p cases.Probe, value any) (any, error) {
	for _, name := range p.Select {
		object, _ := value.(map[string]any)
		inner, has := object[b.values.Plain(name)]
		if !has {
			return nil, fmt.Errorf("has no %s in %s", op.Quote(name), brief(value))
		}
		value = inner
	}
	if p.Where == nil {
		return value, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("gives %s, and where needs a list", brief(value))
	}
	for name := range p.Where {
		has := func(item any) bool { object, _ := item.(map[string]any); _, has := object[name]; return has }
		if len(list) > 0 && !slices.ContainsFunc(list, has) { // or a misspelt name would prove an absence
			return nil, fmt.Errorf("has no item with %s", op.Quote(name))
		}
	}
	return slices.DeleteFunc(list, func(item any) bool {
		object, _ := item.(map[string]any)
		for name, want := range p.Where {
			if !fields.Same(textOf(object[name]), b.values.Plain(want)) {
				return true
			}
		}
		return false
	}), nil
}

func (b *backend) compare(p cases.Probe, value any) error {
	list, isList := value.([]any)
	switch {
	case p.Count != nil && !isList:
		return fmt.Errorf("gives %s, and count needs a list", brief(value))
	case p.Count != nil && len(list) != *p.Count:
		return unmet{fmt.Errorf("finds %d, not %d", len(list), *p.Count)}
	case p.Equals != nil && !fields.Same(textOf(value), b.values.Plain(*p.Equals)):
		return unmet{fmt.Errorf("gives %s, not %s", brief(value), brief(b.values.Plain(*p.Equals)))}
	case p.Contains != nil && !strings.Contains(textOf(value), b.values.Plain(*p.Contains)):
		return unmet{fmt.Errorf("gives %s, which lacks %s", brief(value), brief(b.values.Plain(*p.Contains)))}
	}
	return nil
}

// textOf spells a value. One row of one column is that cell.
func textOf(value any) string {
	if list, _ := value.([]any); len(list) == 1 {
		if row, _ := list[0].(map[string]any); len(row) == 1 {
			for _, cell := range row {
				value = cell
			}
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	var spelled strings.Builder
	encoder := json.NewEncoder(&spelled)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON or SQL
	return strings.TrimSpace(spelled.String())
}

func brief(value any) string { return op.Quote(op.Clip(strings.TrimSpace(textOf(value)), 200)) }
