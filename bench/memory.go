package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"belay/internal/eval/demo"
)

// daemonMemory is the private memory of the daemon's own process, after it has done the form flow many times.
// Pages of the program's file are left out: every belay process shares them, and the system can drop them.
func daemonMemory(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	if err != nil {
		return err
	}
	flow := r.belayFlow(belay)
	var sizes []float64
	var resident float64
	for range r.runs {
		if _, err := flow.once(ctx); err != nil {
			return err
		}
		pid, err := daemonOf(ctx, belay)
		if err != nil {
			return err
		}
		size, err := megabytes(pid, "Anonymous")
		if err != nil {
			return err
		}
		if resident, err = megabytes(pid, "Rss"); err != nil {
			return err
		}
		sizes = append(sizes, size)
	}
	slices.Sort(sizes)
	fmt.Printf("  with the shared pages of the program's file, %.1f MB is resident\n", resident)
	r.claim("The daemon's private memory without Chrome, MB",
		fmt.Sprintf("%.1f (%.1f to %.1f)", median(sizes), sizes[0], sizes[len(sizes)-1]), "", median(sizes), atMost(25))
	return nil
}

// manySessions keeps each session signed in, with its form filled. It adds up the
// proportional sizes of the daemon and all that it started, so a shared page counts once.
func manySessions(ctx context.Context, r *rig) error {
	const sessions = 50
	site := demo.New()
	server := httptest.NewServer(site)
	r.atClose(func() error { server.Close(); return nil })
	belay, err := r.onShell((*rig).newBelay)
	if err != nil {
		return err
	}
	for i := range sessions {
		for _, step := range [][]string{
			{"open", server.URL + "/new"},
			{"fill", `textbox "Username"`, demo.User}, {"fill", `textbox "Password"`, demo.Password},
			{"click", `button "Sign in"`},
			{"fill", `textbox "Reference"`, fmt.Sprint("ref-", i)},
		} {
			if _, err := belay.call(ctx, "", append(step, fmt.Sprint("--session=s", i))...); err != nil {
				return err
			}
		}
	}
	pid, err := daemonOf(ctx, belay)
	if err != nil {
		return err
	}
	var total float64
	family := familyOf(pid)
	for _, member := range family {
		size, _ := megabytes(member, "Pss") // one that has ended takes none
		total += size
	}
	for i := range sessions {
		err = errors.Join(err, belay.do(fmt.Sprintf(`"ref-%d"`, i), "snapshot", fmt.Sprint("--session=s", i))(ctx))
	}
	if logins := site.State().Writes["POST /login"]; err != nil || logins != sessions {
		return errors.Join(err, fmt.Errorf("the site saw %d sign-ins", logins))
	}
	own, err := megabytes(pid, "Pss")
	fmt.Printf("  %d processes take %.0f MB, of which the daemon %.0f\n", len(family), total, own)
	r.claim(fmt.Sprint("Each of ", sessions, " sessions on the headless shell, MB"), fmt.Sprintf("%.0f in all", total),
		"", total/sessions, atMost(25))
	return err
}

func daemonOf(ctx context.Context, belay *cliTool) (pid string, err error) {
	status, err := belay.call(ctx, "running as pid", "daemon", "status")
	return regexp.MustCompile(`\d+`).FindString(status), err
}

// megabytes reads one of Linux's measures of a process's memory.
func megabytes(pid, measure string) (float64, error) {
	rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if err != nil {
		return 0, err
	}
	kilobytes, err := strconv.ParseFloat(firstMatch(string(rollup), `\n%s: +(\d+) kB`, measure), 64)
	return kilobytes / 1024, err
}

// familyOf is a process and all that descend from it.
func familyOf(pid string) []string {
	children := map[string][]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is sound
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it may have ended
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
			children[fields[1]] = append(children[fields[1]], filepath.Base(filepath.Dir(path)))
		}
	}
	family := []string{pid}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}
