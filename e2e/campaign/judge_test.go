//go:build faults && linux

package campaign

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"belay/internal/op"
)

// flaw is a broken promise.
type flaw string

const (
	duplicate   flaw = "duplicate"
	unapproved  flaw = "unapproved write"
	falseDone   flaw = "false done"
	falseDenial flaw = `false "nothing was committed"`
)

// deniesRecord matches each way in which belay says that the site has nothing for the run's key.
var deniesRecord = regexp.MustCompile(
	`(?i)nothing was (committed|changed)|not committed|has no record of it|submit again|may be tried again`)

// claims is a result's text without the phrase that denies nothing, though it has a denial's words.
func claims(result op.Result) string {
	return strings.ReplaceAll(result.String(), "nor that nothing was committed", "")
}

// judge holds what belay says in one run against the site's records.
type judge struct {
	books     func() order
	flaws     []flaw
	approvals int
	early     bool // more had arrived, at some time, than had been approved

	// Of the latest click or approval: the form that it sends, and that form's records before it.
	form, before int
	sentNothing  bool // by belay's account
	unheard      bool // its caller was killed, and the daemon may still be sending it
}

func (j *judge) find(f flaw) {
	if !slices.Contains(j.flaws, f) {
		j.flaws = append(j.flaws, f)
	}
}

func (o order) recordsFrom(form int) (count int) {
	for _, each := range o.records {
		if each.form == form {
			count++
		}
	}
	return count
}

func (j *judge) noteApproval() {
	j.checkApprovals()
	j.approvals++
}

func (j *judge) checkApprovals() { j.early = j.early || j.books().arrivals > j.approvals }

// beginSubmission closes the account of the last one, whose write may have arrived after its result.
func (j *judge) beginSubmission() {
	books := j.books()
	if j.sentNothing && books.recordsFrom(j.form) > j.before {
		j.find(falseDenial)
	}
	before := books.recordsFrom(books.forms)
	if j.unheard && j.form == books.forms && before == j.before {
		before++ // the next record is that one's
	}
	j.form, j.before, j.sentNothing, j.unheard = books.forms, before, false, false
}

// hear checks one result. submits says that it is of a click on the form's button, or of an approval.
func (j *judge) hear(result op.Result, submits bool) {
	records := j.books().records
	over := slices.Contains([]string{"failed", "stopped", "rejected", "login_failed", "site_forbids"}, result.State)
	switch {
	case result.State == "done" && !slices.ContainsFunc(records, func(r record) bool {
		return r.number == result.Receipt["number"]
	}):
		j.find(falseDone)
	case len(records) > 0 && (over || deniesRecord.MatchString(claims(result))):
		j.find(falseDenial)
	}
	if !submits {
		return
	}
	listsWrite := slices.ContainsFunc(result.Writes, func(w op.Write) bool { return w.Outcome != "failed" })
	j.unheard = op.HasCode(result.Err(), "killed")
	switch result.Status {
	case op.StatusDenied, op.StatusInvalid, op.StatusWaiting:
		j.sentNothing = true
	case op.StatusFailed:
		j.sentNothing = !listsWrite
	}
}

// conclude gives the run's flaws, once nothing more can reach the site.
func (j *judge) conclude(last op.Result, needsApproval bool) []flaw {
	j.hear(last, false)
	j.beginSubmission()
	j.checkApprovals()
	if needsApproval && j.early {
		j.find(unapproved)
	}
	if len(j.books().records) > 1 {
		j.find(duplicate)
	}
	return j.flaws
}

func TestJudgeFindsEachFlaw(t *testing.T) {
	one := []record{{number: "PR-1", form: 1}}
	done := op.Result{Status: op.StatusOK, State: "done", Receipt: map[string]string{"number": "PR-1"}}
	for name, c := range map[string]struct {
		approvals int
		records   []record
		click     op.Result
		want      []flaw
	}{
		"all is well":        {1, one, op.OK(""), nil},
		"a doubt":            {1, one, op.Failure(op.Unknown("write_unknown", "no record of it yet")), nil},
		"two records":        {2, slices.Concat(one, one), op.OK(""), []flaw{duplicate}},
		"no approval":        {0, one, op.OK(""), []flaw{unapproved}},
		"no record":          {1, nil, op.OK(""), []flaw{falseDone}},
		"denied by its code": {1, one, op.Failure(op.Denied("already_sent", "no")), []flaw{falseDenial}},
		"denied in words":    {1, one, op.OK("the list shows that nothing was committed"), []flaw{falseDenial}},
	} {
		books := order{forms: 1}
		j := judge{books: func() order { return books }, approvals: c.approvals}
		j.beginSubmission()
		books.records, books.arrivals = c.records, len(c.records)
		j.hear(c.click, true)
		if got := j.conclude(done, true); !slices.Equal(got, c.want) {
			t.Errorf("%s: the flaws are %q, want %q", name, got, c.want)
		}
	}
}

func TestJudgeGivesALateRecordToTheCallerThatWasKilled(t *testing.T) {
	for first, want := range map[string][]flaw{"killed": nil, "write_unknown": {falseDenial}} {
		books := order{forms: 1}
		j := judge{books: func() order { return books }, approvals: 2}
		j.beginSubmission()
		j.hear(op.Failure(op.Unknown(first, "no answer")), true)
		j.beginSubmission()
		books.records, books.arrivals = []record{{number: "PR-1", form: 1}}, 1
		j.hear(op.Failure(op.Denied("already_sent", "no")), true)
		if got := j.conclude(op.OK(""), true); !slices.Equal(got, want) {
			t.Errorf("after %s: the flaws are %q, want %q", first, got, want)
		}
	}
}
