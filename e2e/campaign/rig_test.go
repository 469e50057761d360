//go:build faults && linux

package campaign

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"belay/e2e/harness"
	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

// rig is one daemon and one site, on which runs take place one after another.
type rig struct {
	t      *testing.T
	belay  *harness.Belay
	site   *site
	server *httptest.Server
	origin string
	points string // the folder in which crash points are armed
	token  string

	readsNewFields bool // the build knows done.within and done.refused

	mu     sync.Mutex
	daemon *exec.Cmd
	struck map[blow]int
}

// newRig runs program, or this build if that is "".
func newRig(t *testing.T, program string, env ...string) *rig {
	r := &rig{t: t, site: newSite(), points: t.TempDir(), struck: map[blow]int{}}
	r.belay = harness.New(t)
	r.belay.Program = program
	r.belay = r.belay.With(env...).With("BELAY_FAULTS_DIR=" + r.points)
	r.server = httptest.NewServer(r.site)
	t.Cleanup(func() {
		r.stop()
		r.server.Close()
	})
	r.origin = r.server.URL
	var err error
	r.token, err = auth.OperatorToken(home.Dir(r.belay.Home))
	if err != nil {
		t.Fatal(err)
	}
	wait := slowness() // too short for this site, so that everything rests on done.within
	r.readsNewFields = program == "" || r.readsTask(taskFile(r.origin, plan{rule: "allow", knowsRefusal: true}, true))
	if !r.readsNewFields {
		wait = within()
	}
	// One careless agent does hundreds of runs here, and its refused retries would add up to trip the wire.
	r.belay.Policy(fmt.Sprintf("version: 1\nrecovery: {wait: %s}\ntripwire: {denials: 0}\n", wait))
	if err := r.ensureDaemon(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.belay.Operator().Stdin(password).OK("secret", "set", "password", "--site", r.origin)
	return r
}

func (r *rig) readsTask(task string) bool {
	defer r.stop() // the daemon that the command starts is not ours to kill
	return r.belay.Command("task", "check", r.belay.Write("task.yaml", task)).Run() == nil
}

func (r *rig) isOtherBuild() bool { return r.belay.Program != "" }

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) tokenFor(call op.Call) string {
	if spec, _ := op.Lookup(call.Op); spec.Group == op.Operator {
		return r.token
	}
	return ""
}

// send makes a call at the least cost. Another build's daemon would step down for this process's calls.
func (r *rig) send(ctx context.Context, call op.Call) op.Result {
	if !r.isOtherBuild() {
		return r.sendDirect(ctx, call)
	}
	return r.spawn(ctx, call, func(*os.Process) {})
}

func (r *rig) ensureDaemon(ctx context.Context) error {
	return r.sendDirect(ctx, op.Call{Op: "daemon status"}).Err()
}

// sendDirect makes a call from this process, starting a daemon if the last has died.
func (r *rig) sendDirect(ctx context.Context, call op.Call) op.Result {
	client := wire.Client{Home: home.Dir(r.belay.Home), Token: func() string { return r.tokenFor(call) }}
	reply, err := client.Try(ctx, call)
	if errors.Is(err, wire.ErrNoDaemon) {
		if err = r.startDaemon(); err == nil {
			reply, err = client.Try(ctx, call)
		}
	}
	if err != nil {
		return op.Failure(err)
	}
	return reply.Result
}

// stop ends the daemon in good order, so that its browser has gone when the home is removed.
func (r *rig) stop() {
	_ = r.belay.Command("daemon", "stop").Run() // there may be none
	r.reap()
}

func (r *rig) reap() {
	var old *exec.Cmd
	r.locked(func() { old, r.daemon = r.daemon, nil })
	if old != nil {
		_, _ = old.Process.Kill(), old.Wait()
	}
}

func (r *rig) startDaemon() error {
	r.reap()
	command := r.belay.Command("daemon", "run")
	ready, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	r.locked(func() { r.daemon = command })
	if line, _ := bufio.NewReader(ready).ReadString('\n'); line != "{}\n" {
		return fmt.Errorf("the daemon did not start: %s", line)
	}
	return nil
}

// spawn makes a call from a process of its own, and tells started its id.
func (r *rig) spawn(ctx context.Context, call op.Call, started func(caller *os.Process)) (result op.Result) {
	if err := r.ensureDaemon(ctx); err != nil { // the daemon must be ours, not the caller's
		return op.Failure(err)
	}
	spec, _ := op.Lookup(call.Op)
	args := []string{call.Op, "--json"}
	for _, p := range spec.Params {
		if p.Positional && call.Args.Has(p.Name) {
			args = append(args, call.Args.String(p.Name))
		} else if p.Type == op.Text && call.Args.Has(p.Name) {
			args = append(args, p.Label(), call.Args.String(p.Name))
		}
		for name, value := range call.Args.Values(p.Name) {
			args = append(args, p.Label(), fmt.Sprint(name, "=", value))
		}
	}
	var output bytes.Buffer
	command := r.belay.With("BELAY_TOKEN=" + r.tokenFor(call)).Command(args...)
	command.Stdout = &output
	if err := command.Start(); err != nil {
		return op.Failure(err)
	}
	started(command.Process)
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	// Until it is reaped its id cannot be another's, so the points are disarmed first.
	_ = unix.Waitid(unix.P_PID, command.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	r.disarm()
	_ = command.Wait()
	if json.Unmarshal(output.Bytes(), &result) != nil {
		return op.Failure(op.Unknown("killed", "the caller was killed"))
	}
	return result
}

// chrome is the id of the browser that our daemon started, below the shells that wrap it, or 0.
func (r *rig) chrome() int {
	children := map[int][]int{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(fields[1])
			children[parent] = append(children[parent], id)
		}
	}
	delete(children, 0) // with no daemon, nothing is ours
	for ours := children[r.daemonID()]; len(ours) > 0; ours = append(ours[1:], children[ours[0]]...) {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", ours[0]))
		if strings.Contains(strings.ToLower(filepath.Base(program)), "chrom") {
			return ours[0]
		}
	}
	return 0
}

func (r *rig) daemonID() (id int) {
	r.locked(func() {
		if r.daemon != nil {
			id = r.daemon.Process.Pid
		}
	})
	return id
}

// strike deals a blow that needs no caller.
func (r *rig) strike(b blow) {
	switch b {
	case killDaemon:
		r.locked(func() {
			if r.daemon != nil {
				_ = r.daemon.Process.Kill() // it may be dead already
			}
		})
	case killChrome:
		if id := r.chrome(); id != 0 {
			_ = unix.Kill(id, unix.SIGKILL)
		}
	case expireLogins:
		r.site.expireLogins()
	case fillDisk:
		r.limitFiles(0)
	case killCaller, giveUp:
	}
}

// limitFiles has every write of the daemon's past a size fail, as on a full disk, and fills nothing.
// A browser that it starts meanwhile inherits the limit, so that is set too.
func (r *rig) limitFiles(size uint64) {
	ids := []int{r.daemonID()}
	if size > 0 {
		ids = append(ids, r.chrome())
	}
	for _, id := range ids {
		var limit unix.Rlimit
		if id != 0 && unix.Prlimit(id, unix.RLIMIT_FSIZE, nil, &limit) == nil {
			limit.Cur = min(size, limit.Max)
			_ = unix.Prlimit(id, unix.RLIMIT_FSIZE, &limit, nil) // it may have died meanwhile
		}
	}
}

// arm has the daemon, at a point, kill a process, or with 0 itself.
func (r *rig) arm(point string, victim int) {
	draft := filepath.Join(r.points, "draft")
	if err := errors.Join(
		os.WriteFile(draft, []byte(strconv.Itoa(victim)), 0o600), os.Rename(draft, filepath.Join(r.points, point)),
	); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) disarm() {
	armed, _ := filepath.Glob(filepath.Join(r.points, "*"))
	for _, path := range armed {
		_ = os.Remove(path) // the daemon may have taken it meanwhile
	}
	r.site.locked(func() { r.site.onArrival = nil })
}

// suffer makes a call while a strike is due.
func (r *rig) suffer(s strike, call op.Call) op.Result {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	r.locked(func() { r.struck[s.blow]++ })
	var timer sync.WaitGroup
	schedule := func(victim int, hit func()) {
		switch {
		case s.point == atSite, s.point != "" && r.isOtherBuild():
			r.site.locked(func() { r.site.onArrival = hit })
		case s.point != "":
			r.arm(s.point, victim)
		case s.after == 0:
			hit()
		default:
			timer.Go(func() { time.Sleep(s.after); hit() })
		}
	}
	defer func() {
		timer.Wait()
		r.disarm()
		if s.blow == fillDisk {
			r.limitFiles(unix.RLIM_INFINITY)
		}
	}()
	switch s.blow {
	case killCaller:
		return r.spawn(ctx, call, func(caller *os.Process) { schedule(caller.Pid, func() { _ = caller.Kill() }) })
	case giveUp:
		schedule(0, cancel)
	case killChrome:
		victim := r.chrome()
		if victim == 0 && s.point != "" {
			r.t.Error("a write is about to leave, and its browser was not found")
		}
		schedule(victim, func() { r.strike(s.blow) })
	case killDaemon, expireLogins, fillDisk:
		schedule(0, func() { r.strike(s.blow) })
	}
	return r.send(ctx, call)
}
