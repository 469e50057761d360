package op

import (
	"strings"
	"time"
)

// Result is what every call returns. It is the object that --json prints.
type Result struct {
	Status   Status            `json:"status"`
	Error    *Error            `json:"error,omitempty"`
	Text     string            `json:"text,omitempty"`    // what was seen or changed, as the CLI prints it
	Changed  *bool             `json:"changed,omitempty"` // set by actions
	Page     *Page             `json:"page,omitempty"`
	Writes   []Write           `json:"writes,omitempty"` // the writes that did leave
	Approval *Approval         `json:"approval,omitempty"`
	Value    any               `json:"value,omitempty"`
	Run      string            `json:"run,omitempty"`
	State    string            `json:"state,omitempty"`
	Receipt  map[string]string `json:"receipt,omitzero"`
	// Duplicates are the other receipts that the site shows for the same key.
	Duplicates []map[string]string `json:"duplicates,omitempty"`
	Usage      *Usage              `json:"usage,omitempty"`      // of the model, in a run that had one
	InPage     bool                `json:"in_page,omitempty"`    // the run ran script in the page
	Mocked     bool                `json:"mocked,omitempty"`     // the session has a mock on
	Checkpoint any                 `json:"checkpoint,omitempty"` // of a run, from status
	File       *File               `json:"file,omitempty"`
	Files      []File              `json:"files,omitempty"` // further files, such as a proof's evidence
	PID        int                 `json:"pid,omitempty"`
	URL        string              `json:"url,omitempty"`
	Verdict    *Verdict            `json:"verdict,omitempty"` // from status, approve and reject

	// HelperSkipped says that a run ended, or was found done, before its helper was called.
	HelperSkipped bool `json:"-"`
	// Rest, in a call of several steps that waits at one, is the arguments that do those after it.
	Rest Args `json:"-"`
	// Notes are the lines of an action's Text that a later look at the page would not give, such as what it sent.
	Notes []string `json:"-"`
}

// Page says where an observation was made.
type Page struct {
	URL     string `json:"url"`
	Title   string `json:"title"`
	Tab     int    `json:"tab"`
	Version int    `json:"version"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	ScrollY int    `json:"scroll_y"`
	Extent  int    `json:"extent"` // the height of the whole page
}

// Field is one named value of a request or a page.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Approval is something held for a person, as the approver sees it.
type Approval struct {
	ID          string    `json:"id"`
	State       string    `json:"state,omitempty"`
	Kind        string    `json:"kind,omitempty"`
	Summary     string    `json:"summary,omitempty"`
	Method      string    `json:"method,omitempty"`
	URL         string    `json:"url,omitempty"`
	Operations  []string  `json:"operations,omitempty"` // the names of those that write
	AsRead      []string  `json:"as_read,omitempty"`    // what approve --as-read would record
	Fields      []Field   `json:"fields,omitempty"`     // the request's real fields
	Show        []Shown   `json:"show,omitempty"`       // what its rule has the approver read first
	Step        string    `json:"step,omitempty"`       // of the task's transaction
	Covers      []Covered `json:"covers,omitempty"`     // the later steps that go under it
	PageURL     string    `json:"page_url,omitempty"`
	PageFields  []Field   `json:"page_fields,omitempty"` // the key fields that the page shows
	PageVersion string    `json:"page_version,omitempty"`
	Differences []string  `json:"differences,omitempty"`
	Warnings    []string  `json:"warnings,omitempty"`
	Reason      string    `json:"reason,omitempty"`   // why it is held
	Foreseen    bool      `json:"foreseen,omitempty"` // a rule of its task matches it, with its require met
	Session     string    `json:"session,omitempty"`
	Tenant      string    `json:"tenant,omitempty"`
	Run         string    `json:"run,omitempty"`
	Task        string    `json:"task,omitempty"`
	Expires     time.Time `json:"expires,omitzero"`
}

// File is a file that a call made. The caller's own process writes Data, so the
// daemon never writes where its caller could not.
type File struct {
	Path string `json:"path,omitempty"`
	Name string `json:"name,omitempty"` // a suggestion, for when no path was asked for
	Type string `json:"type,omitempty"`
	Data []byte `json:"data,omitempty"`

	// New, if set, keeps a file that is at Path already from being replaced.
	New bool `json:"new,omitempty"`
	// Under, if set, is a folder that Path starts from and may not leave, even by a link.
	Under string `json:"under,omitempty"`
}

// OK is a successful result that prints text.
func OK(text string) Result { return Result{Status: StatusOK, Text: text} }

// Failure is the result for err.
func Failure(err error) Result {
	e := AsError(err)
	return Result{Status: e.Status, Error: e}
}

// Fail gives r the status and cause of err, and keeps what r has seen.
func (r *Result) Fail(err error) {
	r.Error = AsError(err)
	r.Status = r.Error.Status
}

// Err is nil for an ok result, and otherwise its cause.
func (r Result) Err() error {
	if r.Status == StatusOK {
		return nil
	}
	e := Error{Code: string(r.Status), Message: r.Text}
	if r.Error != nil {
		e = *r.Error
	}
	e.Status = r.Status
	return &e
}

// Say adds lines to the end of r's text.
func (r *Result) Say(lines ...string) {
	for _, line := range lines {
		if line == "" {
			continue
		}
		if r.Text != "" {
			r.Text += "\n"
		}
		r.Text += line
	}
}

// String is r as a person or an agent reads it: the cause first, then what was seen.
func (r Result) String() string {
	if r.Error == nil {
		return r.Text
	}
	var lines []string
	next := ""
	if r.Status == StatusWaiting && r.Approval != nil {
		lines = append(lines, "waiting "+r.Approval.ID+": "+r.Error.Message)
		next = "next: belay wait --approval " + r.Approval.ID
	} else {
		lines = append(lines, string(r.Status)+" "+r.Error.Code+": "+r.Error.Error())
	}
	for _, line := range []string{r.Text, next} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
