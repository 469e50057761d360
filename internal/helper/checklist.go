package helper

import (
	"fmt"
	"strings"

	"belay/internal/op"
)

// Check is one line of a proof.
type Check struct {
	ID     string `json:"id"`
	Claim  string `json:"claim"`
	Pass   bool   `json:"pass"`
	Detail string `json:"detail"`

	settled bool
}

func (c Check) verdict() string {
	if c.Pass {
		return "PASS"
	}
	return "FAIL"
}

func (c Check) String() string { return c.verdict() + " " + c.Claim + ": " + c.Detail }

// checklist starts with every line failed, so that one which is never reached cannot pass.
type checklist []Check

func newChecklist(kind string) checklist {
	lines := [][2]string{
		{"connection", "the connection works"},
		{"page", "the tab's URL and title are the intended ones"},
		{"baseline", "the baseline is recorded"},
	}
	switch kind {
	case kindRead:
		lines = append(lines, [][2]string{
			{"first_example", "each example gives a value and sends no write"},
			{"second_example", "each example gives the same value in a new process"},
		}...)
	case kindCommit:
		lines = append(lines, [][2]string{
			{"first_example", "the first example reaches the held write with require met"},
			{"second_example", "each other example does too, in a new session and process"},
			{"discarded", "every held write was discarded"},
		}...)
	default:
		lines = append(lines, [][2]string{
			{"check_false_before", "check is false before the action"},
			{"first_example", "the first example passes"},
			{"reset", "the reset returns to the baseline"},
			{"second_example", "a second, different example passes in a new process"},
		}...)
	}
	lines = append(lines, [][2]string{
		{"hash", "the helper and its imports have not changed"},
		{"invalid_input", "an invalid input is refused before anything is touched"},
		{"real_input", "only real input was used"},
		{"viewport", "it works at another viewport size and scroll position"},
		{"time", "it ends within its time limit"},
		{"clean_source", "it holds no secret, foreign URL or machine path"},
		{"outside", "nothing outside the workspace changed"},
	}...)
	list := make(checklist, len(lines))
	for i, line := range lines {
		list[i] = Check{ID: line[0], Claim: line[1], Detail: "not reached"}
	}
	return list
}

// judge settles a line: it fails with err, or else passes with the detail. A line that has failed stays so.
func (list checklist) judge(id string, err error, format string, args ...any) bool {
	for i := range list {
		line := &list[i]
		if line.ID != id || line.settled && !line.Pass {
			continue
		}
		line.settled, line.Pass, line.Detail = true, err == nil, fmt.Sprintf(format, args...)
		if err != nil {
			line.Detail = op.AsError(err).Message
		}
	}
	return err == nil
}

func (list checklist) fail(id string, err error) bool { return list.judge(id, err, "") }

// failure sums up the lines that failed, or is nil.
func (list checklist) failure(name string) error {
	var failed, unreached []string
	for _, line := range list {
		if !line.settled {
			unreached = append(unreached, line.ID)
		} else if !line.Pass {
			failed = append(failed, line.ID)
		}
	}
	if len(failed)+len(unreached) == 0 {
		return nil
	}
	if len(failed) == 0 {
		failed = unreached
	}
	return op.Failed("not_proven", "%s is not proven: it fails %s", name, strings.Join(failed, ", ")).
		WithHint("Mend the first FAIL, and prove it again")
}

func unmet(format string, args ...any) error { return op.Failed("unmet", format, args...) }
