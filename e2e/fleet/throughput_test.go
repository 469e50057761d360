//go:build apps && faults

package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/op"
)

// BenchmarkQueue takes b.N rows through one process's queue, and samples its memory and its browser's along the way.
func BenchmarkQueue(b *testing.B) {
	belay := harness.New(b).Operator()
	site := harness.NewPurchase(belay)
	task := site.Queued(belay, harness.SignsInByHelper)
	rows := belay.RowsOf(1, "R", b.N) // the site's budget pays for 2,343 monitors
	daemon := belay.OK("daemon", "status").PID
	b.ResetTimer()
	id := belay.Enqueue(task, rows, "--approve")
	const stretch = 250 // rows
	own, all := map[int][]float64{}, map[int][]float64{}
	for batch := (op.Batch{}); !batch.Ended; belay.OK("batch", "status", id).Decode(&batch) {
		upTo := min(b.N, (batch.Counts["done"]/stretch+1)*stretch)
		own[upTo], all[upTo] = append(own[upTo], megabytes(daemon, false)), append(all[upTo], megabytes(daemon, true))
		time.Sleep(2 * time.Second)
	}
	batch := belay.AwaitBatch(id, harness.Ended)
	b.StopTimer()
	site.CheckOnce(belay, batch)
	b.ReportMetric(float64(b.N)/b.Elapsed().Minutes()/float64(runtime.NumCPU()), "runs/min/core")
	for upTo := range own {
		b.ReportMetric(mean(own[upTo]), fmt.Sprintf("daemon-MB-to-%04d", upTo))
		b.ReportMetric(mean(all[upTo]), fmt.Sprintf("whole-MB-to-%04d", upTo))
	}
}

func mean(samples []float64) (sum float64) {
	for _, sample := range samples {
		sum += sample / float64(len(samples))
	}
	return sum
}

// megabytes is a process's proportional share of memory, with or without its descendants'.
func megabytes(pid int, descendants bool) (total float64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if found := regexp.MustCompile(`\nPss: +(\d+)`).FindSubmatch(rollup); found != nil {
		kilobytes, _ := strconv.Atoi(string(found[1]))
		total = float64(kilobytes) / 1024
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range threads {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if id, _ := strconv.Atoi(child); descendants {
				total += megabytes(id, true)
			}
		}
	}
	return total
}
