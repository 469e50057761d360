// Command bench measures belay beside other browser tools, interleaved on one Chromium binary,
// and prints medians and ratios. It must never count a run that it has not seen succeed.
//
// To add a workload, write a file with a function like formFlow and list it in workloads.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// workload is one thing to measure. Its run starts tools from the rig, races them and prints ratios.
type workload struct {
	name, about string
	run         func(context.Context, *rig) error
}

func workloads() []workload {
	return []workload{
		{"flow", "open a form, six fills, a select, a checkbox, a click and a submit, each step checked", formFlow},
		{"helper", "the same flow as one helper", helperFlow},
		{"row", "queued rows, one at a time, beside their helper in an open session", queuedRow},
		{"queue", "rows a minute a core, with the headless shell", queueRate},
		{"mcp", "the same flow over MCP", mcpFlow},
		{"gitea", "log in and file an issue, each step checked", giteaFlow},
		{"tryton", "an order of three lines in an ERP, as a helper and as a Playwright script", trytonOrder},
		{"snapshot", "a default snapshot of a large page that is already open", largeSnapshots},
		{"cold", "from no process to the first snapshot", coldStart},
		{"click", "one click by ref on the daemon's socket, beside a bare CDP click", oneClick},
		{"memory", "the daemon's private memory, without Chrome", daemonMemory},
		{"sessions", "many sessions at once on the purchasing site, with the headless shell", manySessions},
		{"shell", "what the headless shell gains", shellGain},
		{"guards", "belay alone, with its guards and with none", guardCost},
		{"scaling", "belay alone, as a table grows tenfold", scaling},
		{"trust", "each tool through the same faults, judged by the servers", trustScorecard},
	}
}

func main() {
	settings := settings{summary: &summary{}}
	only := flag.String("only", "", "run only these workloads, with commas between: "+workloadNames())
	flag.IntVar(&settings.runs, "runs", 15, "timed runs of each tool; slow measurements take fewer")
	flag.StringVar(&settings.chrome, "chrome", "chromium", "the browser that every tool drives")
	flag.StringVar(&settings.shell, "shell", "chromium-headless-shell",
		"the headless shell, for the workloads that name it")
	flag.StringVar(&settings.belay, "belay", "bin/belay", "the binary to measure")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := measure(ctx, settings, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func workloadNames() string {
	var names []string
	for _, w := range workloads() {
		names = append(names, w.name)
	}
	return strings.Join(names, ", ")
}

func measure(ctx context.Context, settings settings, only string) error {
	names := strings.Split(only, ",")
	chosen := slices.DeleteFunc(workloads(),
		func(w workload) bool { return only != "" && !slices.Contains(names, w.name) })
	if len(chosen) < len(names) {
		return fmt.Errorf("%q does not name workloads; choose from %s", only, workloadNames())
	}
	if err := settings.resolve(); err != nil {
		return err
	}
	fmt.Println(settings.describe(ctx))
	var failures error
	for _, w := range chosen {
		fmt.Printf("\n%s: %s\n", w.name, w.about)
		began := time.Now()
		r, err := newRig(settings)
		if err == nil {
			err = errors.Join(w.run(ctx, r), r.close())
		}
		fmt.Printf("  took %s\n", time.Since(began).Round(time.Second))
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", w.name, err))
		}
	}
	settings.print()
	return failures
}
