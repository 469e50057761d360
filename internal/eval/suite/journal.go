package suite

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"belay/internal/eval/suite/report"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// What a suite keeps in its folder, beside the report.
const (
	journalFile      = "trials.jsonl"
	homeFolder       = "home"
	tracesFolder     = "traces"
	workFolder       = "work"
	recordingsFolder = "recordings"
)

const journalFormat = 1

// entry is one line of the journal: first the plan, then each trial, and last that the report was written.
type entry struct {
	Format   int           `json:"format,omitempty"`
	Plan     string        `json:"plan,omitempty"`
	Trial    *report.Trial `json:"trial,omitempty"`
	Finished bool          `json:"finished,omitempty"`
}

// journal keeps each trial as it ends, so that an interrupted suite loses none.
type journal struct {
	folder string
	claim  net.Listener

	mu     sync.Mutex
	file   *os.File
	trials []report.Trial
}

func openJournal(ctx context.Context, folder, plan string, fresh bool) (_ *journal, err error) {
	path := filepath.Join(folder, journalFile)
	data, readErr := os.ReadFile(path)
	if held, _ := os.ReadDir(folder); readErr != nil && len(held) > 0 {
		return nil, op.Invalid("bad_folder", "%s holds files that are not a suite's", op.Quote(folder)).
			WithHint("Give --out a new or empty folder")
	}
	entries, whole := readEntries(data)
	if len(entries) > 0 && entries[0].Format > journalFormat {
		return nil, op.Invalid(op.CodeNewerFormat, "%s was written by a newer belay", op.Quote(path)).
			WithHint("Upgrade belay, or give --out another folder")
	}
	j := &journal{}
	err = os.MkdirAll(folder, 0o777)
	if err == nil {
		j.folder, err = filepath.EvalSymlinks(folder)
	}
	if err == nil {
		j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	if err != nil {
		return nil, op.Invalid("bad_folder", "the suite cannot keep its results: %v", err).
			WithHint("Give --out a folder that you can write")
	}
	defer func() {
		if err != nil {
			j.close()
		}
	}()
	dir := home.Dir(filepath.Join(j.folder, homeFolder))
	j.claim, err = claim(dir)
	if err != nil {
		return nil, err
	}
	stopDaemon(ctx, dir) // a suite that was killed has left one
	if unfinished := len(entries) > 1 && !entries[len(entries)-1].Finished; fresh || !unfinished {
		return j, j.begin(plan)
	} else if entries[0].Plan != plan {
		return nil, op.Invalid("other_plan", "%s holds an interrupted suite with other cases or settings",
			op.Quote(folder)).
			WithHint("Run that again to finish it, or add --fresh to discard it")
	}
	for _, e := range entries {
		if e.Trial != nil {
			j.trials = append(j.trials, *e.Trial)
		}
	}
	return j, os.Truncate(path, int64(whole))
}

// readEntries stops at a line that a crash has cut, and gives the length of what came before.
func readEntries(data []byte) (entries []entry, whole int) {
	for line := range bytes.Lines(data) {
		var e entry
		if !bytes.HasSuffix(line, []byte("\n")) || json.Unmarshal(line, &e) != nil {
			break
		}
		entries, whole = append(entries, e), whole+len(line)
	}
	return entries, whole
}

// claim keeps other suites out of a folder for as long as this process lives.
func claim(dir home.Dir) (net.Listener, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	socket := filepath.Join(filepath.Dir(dir.Socket()), "suite.sock")
	if conn, err := net.Dial("unix", socket); err == nil {
		conn.Close()
		return nil, op.Failed(op.CodeBusy, "another suite is running in %s", op.Quote(filepath.Dir(string(dir)))).
			WithHint("Wait for it, or give --out another folder")
	}
	_ = os.Remove(socket) // if it is still there, Listen says so
	return net.Listen("unix", socket)
}

// begin clears away what an earlier suite left, and nothing else.
func (j *journal) begin(plan string) error {
	stale := []string{tracesFolder, workFolder, recordingsFolder, report.JSONFile, report.JUnitFile, report.HTMLFile}
	inHome, err := os.ReadDir(filepath.Join(j.folder, homeFolder))
	for _, e := range inHome {
		if e.Name() != "run" { // it holds the claim
			stale = append(stale, filepath.Join(homeFolder, e.Name()))
		}
	}
	for _, name := range stale {
		err = errors.Join(err, os.RemoveAll(filepath.Join(j.folder, name)))
	}
	return errors.Join(err, os.Truncate(j.file.Name(), 0), j.write(entry{Format: journalFormat, Plan: plan}))
}

func (j *journal) write(e entry) error {
	if err := json.NewEncoder(j.file).Encode(e); err != nil {
		return op.Failed("bad_file", "a result could not be kept: %v", err).
			WithHint("Mend that, and run the same command to go on")
	}
	return nil
}

func (j *journal) has(t turn) bool {
	return slices.ContainsFunc(j.trials,
		func(done report.Trial) bool { return done.Case == t.Name && done.Repeat == t.repeat })
}

func (j *journal) add(trial report.Trial, tell func([]report.Trial)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.write(entry{Trial: &trial}); err != nil {
		return err
	}
	j.trials = append(j.trials, trial)
	tell(j.trials)
	return nil
}

func (j *journal) finish() error { return j.write(entry{Finished: true}) }

func (j *journal) close() {
	j.file.Close()
	if j.claim != nil {
		j.claim.Close()
	}
}
