package op

import "time"

// The states of a row that has not ended. One that has ended has the state of its run.
const (
	RowQueued  = "queued"
	RowRunning = "running"
	RowWaiting = "waiting" // for a person
	RowSkipped = "skipped" // --limit left it out
)

// Batch is the value of submit and of batch status.
type Batch struct {
	ID      string         `json:"id"`
	Task    string         `json:"task"`
	Counts  map[string]int `json:"counts"`             // of rows, by state
	Ended   bool           `json:"ended"`              // no row is queued, running or waiting
	Paused  string         `json:"paused,omitempty"`   // why no further row starts, and what to do
	InDoubt int            `json:"in_doubt,omitempty"` // rows that have not ended, and may have been committed already
	Version int            `json:"version"`            // changes when a row does
	Rows    []BatchRow     `json:"rows,omitempty"`
}

// Doubt warns of the rows that look undone and may not be, or gives "".
func (b Batch) Doubt() string {
	if b.InDoubt == 0 {
		return ""
	}
	rows := Count(b.InDoubt, "row")
	return rows + " may have been committed already, and the queue is asking the site. Enter none by hand"
}

// BatchRow is how one row of a submitted file stands.
type BatchRow struct {
	Row      int               `json:"row"` // as a spreadsheet or an editor numbers it
	Key      string            `json:"key,omitempty"`
	State    string            `json:"state"`
	Earlier  bool              `json:"earlier,omitempty"`  // it had ended so before this batch, which sent nothing
	InDoubt  bool              `json:"in_doubt,omitempty"` // it has not ended, and may have been committed already
	Run      string            `json:"run,omitempty"`
	Approval string            `json:"approval,omitempty"` // what it waits for
	Receipt  map[string]string `json:"receipt,omitempty"`
	Output   any               `json:"output,omitempty"`
	Reason   string            `json:"reason,omitempty"`
}

// InDoubtReason is the reason that a row in doubt gives.
const InDoubtReason = "its write has left, and the queue is asking the site. Do not enter it by hand"

// DuplicateReason is the reason that a done row gives when the site shows several receipts for its key.
const DuplicateReason = "possible duplicate: the site shows more than one receipt for its key. See belay status RUN"

// ShownState is the row's state as a person reads it. One in doubt must not look as if it had not begun.
func (r BatchRow) ShownState() string {
	if r.InDoubt {
		return "in_doubt"
	}
	return r.State
}

func batches() []Spec {
	id := needs("batch", "a batch, such as b3")
	return []Spec{
		{
			Name:   "submit",
			Group:  Tasks,
			Access: Agents,
			Traits: NeedsWorkspace,
			About:  "Queue one run of a task for each row of a file",
			Help: "ROWS is CSV or a workbook with a header that names the task's inputs, or JSON Lines. - is standard input.\n" +
				"Every row is checked before any is queued. If the task has a list, rows with one key are one run.\n" +
				"Submitting the same file again does only what is not done.\n" +
				"The command follows the rows to their end, unless --no-wait, and writes their results beside ROWS or to --out FILE.",
			Params: append(
				taskFile(),
				needs("rows", "the CSV, .xlsx or JSON Lines file"),
				Param{Name: "data", Type: Bytes, From: "rows", About: "the file of rows", Limit: 8 << 20},
				option("sheet", "NAME", "the workbook's sheet (default: the one that has the task's columns)"),
				option("encoding", "NAME", "a text file's code page, such as GBK, CP949 or Shift_JIS"),
				option("column", "HEADER=INPUT", "the input that a column holds").repeated(),
				number("limit", "queue only the first N rows that are not done"),
				toggle("approve", "as the operator, approve each write that meets its own row's require"),
			),
			Timeout: 2 * time.Minute,
		},
		{
			Name:    "batch status",
			Group:   Tasks,
			Access:  Everyone,
			Traits:  ReadsOnly,
			About:   "Say how a batch stands",
			Timeout: time.Minute,
			Params: []Param{
				id,
				toggle("rows", "list each row"),
				number("after", "wait until its version is another than this"),
			},
		},
		{
			Name: "batch list", Group: Tasks, Access: Everyone,
			Traits: ReadsOnly,
			About:  "List the latest batches",
		},
		{
			Name:   "batch cancel",
			Group:  Tasks,
			Access: Agents,
			Traits: InConsole,
			About:  "Stop a batch's rows that are queued or waiting",
			Params: []Param{id},
		},
	}
}
