package harness

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"belay/internal/eval/demo"
	"belay/internal/op"
)

// SignsInByHelper is the part of a task that has the helper sign-in keep it signed in to the purchasing site.
const SignsInByHelper = `login: {signed_in: 'link "Sign out"', helper: sign-in}`

// Queued gives the task a helper, and more at its end.
func (p *Purchase) Queued(b *Belay, more string) string {
	const signIn = `fill('textbox "Username"', "` + demo.User + `"); fill('textbox "Password"', {secret: "` +
		demo.SecretName + `"}); click('button "Sign in"');`
	first := signIn
	if strings.Contains(more, "login:") {
		first = ""
	}
	head := `import {helper, click, fill, select} from "belay";
		export default helper({kind: "commit", sites: ["` + p.Origin + `"], `
	b.Write("belay-workspace/helpers/sign-in.ts", head+`about: "Sign in.", input: {}, run() {`+signIn+`}})`)
	b.Write(
		"belay-workspace/helpers/purchase.ts",
		head+`about: "Request monitors.", input: {quantity: {type: "integer"}, ref: {type: "string"}},
		run({quantity, ref}) {`+first+`
			select('combobox "Item"', "monitor-27"); fill('textbox "Quantity"', quantity);
			fill('textbox "Reference"', ref); click('button "Submit"');
		}})`,
	)
	return b.Write("queued.yaml", string(demo.Task(p.Origin))+"helper: purchase\n"+more+"\n")
}

// Rows writes a file that asks for two monitors under each of the references PREFIX-1 to PREFIX-count.
func (b *Belay) Rows(prefix string, count int) string { return b.RowsOf(2, prefix, count) }

// RowsOf is Rows with another number of monitors in each.
func (b *Belay) RowsOf(monitors int, prefix string, count int) string {
	file := "ref,quantity\n"
	for i := range count {
		file += fmt.Sprintf("%s-%d,%d\n", prefix, i+1, monitors)
	}
	return b.Write(prefix+".csv", file)
}

// Enqueue submits a file, and gives its batch without waiting for it.
func (b *Belay) Enqueue(task, rows string, flags ...string) string {
	b.T.Helper()
	var batch op.Batch
	b.OK(append([]string{"submit", "--no-wait", task, rows}, flags...)...).Decode(&batch)
	return batch.ID
}

// AwaitBatch gives a batch, with its rows, once something holds of it.
func (b *Belay) AwaitBatch(id string, holds func(op.Batch) bool) op.Batch {
	b.T.Helper()
	args := []string{"batch", "status", id, "--rows"}
	for more := []string{}; ; {
		var batch op.Batch
		b.OK(append(args, more...)...).Decode(&batch)
		if holds(batch) {
			return batch
		}
		if batch.Ended || len(more) > 0 && more[1] == strconv.Itoa(batch.Version) {
			b.T.Fatalf("the batch has come to rest as %+v", batch)
		}
		more = []string{"--after", strconv.Itoa(batch.Version), "--timeout", (2 * time.Minute).String()}
	}
}

// Ended holds of a batch that has ended.
func Ended(b op.Batch) bool { return b.Ended }

// Counts holds of a batch with so many rows in a state.
func Counts(state string, rows int) func(op.Batch) bool {
	return func(b op.Batch) bool { return b.Counts[state] == rows }
}

// CheckOnce requires the site to have one record for each row of a batch, with the row's receipt.
func (p *Purchase) CheckOnce(b *Belay, batch op.Batch) {
	b.T.Helper()
	state := p.State()
	for _, row := range batch.Rows {
		found := state.WithRef(row.Key)
		if len(found) != 1 || row.State != "done" || row.Receipt["number"] != found[0].Number {
			b.T.Errorf("the site has %+v for the row %+v", found, row)
		}
	}
}

// Worker starts belay worker, and returns once it takes runs. It is killed when the test ends.
func (b *Belay) Worker(flags ...string) *exec.Cmd {
	b.T.Helper()
	command := b.Command(append([]string{"worker"}, flags...)...)
	log, err := os.CreateTemp(b.Dir, "worker-*.log")
	if err != nil {
		b.T.Fatal(err)
	}
	command.Stderr = log
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		b.T.Fatal(err)
	}
	b.T.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended already
		_ = command.Wait()
		if text, _ := os.ReadFile(log.Name()); b.T.Failed() {
			b.T.Logf("the log of worker %d:\n%s", command.Process.Pid, text)
		}
		log.Close()
	})
	if line, _ := bufio.NewReader(output).ReadString('\n'); !strings.HasPrefix(line, "worker ") {
		b.T.Fatalf("the worker did not start: %s", line)
	}
	return command
}
