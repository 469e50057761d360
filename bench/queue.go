package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"belay/internal/eval/demo"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

// rowsPerRun is how many rows one timed batch has. Its start and its one sign-in are shared between them.
const rowsPerRun = 10

const purchaseHelper = `import { helper, click, fill, select } from "belay";

export default helper({
  about: "Request a monitor.",
  sites: [%q],
  input: { quantity: { type: "integer" }, ref: { type: "string" } },
  run({ quantity, ref }) {
    select('combobox "Item"', "monitor-27");
    fill('textbox "Quantity"', quantity);
    fill('textbox "Reference"', ref);
    click('button "Submit"');
  },
});
`

const signInHelper = `import { helper, click, fill } from "belay";

export default helper({
  about: "Sign in.",
  sites: [%q],
  input: {},
  run() {
    fill('textbox "Username"', %q);
    fill('textbox "Password"', { secret: %q });
    click('button "Sign in"');
  },
});
`

const queuedTask = `%shelper: purchase
login: {signed_in: 'link "Sign out"', helper: sign-in}
`

// requester is an operator's belay with a purchasing site of its own.
type requester struct {
	*cliTool
	site   *demo.Site
	origin string
	asked  int // how many requests it has made
}

// queuedRow compares rows that are worked one at a time with their helper alone.
func queuedRow(ctx context.Context, r *rig) error {
	inTurn, inTurnErr := r.newRequester(ctx, r.newBelay, "version: 1\nqueue: {slots: 1}\n")
	direct, directErr := r.newRequester(ctx, r.newBelay, "version: 1\n")
	if err := errors.Join(inTurnErr, directErr); err != nil {
		return err
	}
	err := errors.Join(direct.do("", "open", direct.origin+"/new")(ctx), direct.do("", "call", "sign-in")(ctx))
	if err != nil {
		return err
	}
	scores, err := race(ctx, r.fewestRuns(),
		contestant{
			name: fmt.Sprint(rowsPerRun, " queued rows"), meter: &inTurn.meter, after: inTurn.eachArrivedOnce,
			run: func(ctx context.Context) error { return inTurn.submit(ctx, rowsPerRun) },
		},
		contestant{
			name: fmt.Sprint(rowsPerRun, " calls"), meter: &direct.meter, after: direct.eachArrivedOnce,
			run: func(ctx context.Context) error { return direct.callHelper(ctx, rowsPerRun) },
		})
	if err == nil {
		r.claimTime("A queued row, against its helper in an open session", scores[0], scores[1], atMost(1.5))
	}
	return err
}

// queueRate times one batch as belay works it by default: on the headless shell, with the policy's own slots.
func queueRate(ctx context.Context, r *rig) error {
	onShell := func() (*cliTool, error) { return r.onShell((*rig).newBelay) }
	belay, err := r.newRequester(ctx, onShell, "version: 1\n")
	if err == nil {
		err = belay.submit(ctx, 1) // starts the browser
	}
	if err != nil {
		return err
	}
	rows, began := 2*r.runs, time.Now()
	if err := belay.submit(ctx, rows); err != nil {
		return err
	}
	took := time.Since(began)
	if err := belay.eachArrivedOnce(ctx); err != nil {
		return err
	}
	r.claim("Rows a minute a core", fmt.Sprintf("%d rows in %.1f s", rows, took.Seconds()), "",
		float64(rows)/took.Minutes()/float64(runtime.NumCPU()), atLeast(66))
	return nil
}

func (r *rig) newRequester(ctx context.Context, newBelay func() (*cliTool, error), policy string) (*requester, error) {
	site := demo.New()
	server := httptest.NewServer(site)
	r.atClose(func() error { server.Close(); return nil })
	belay, err := newBelay()
	if err != nil {
		return nil, err
	}
	dir := home.Dir(belay.home)
	token, err := auth.OperatorToken(dir)
	if err != nil {
		return nil, err
	}
	belay.env = append(belay.env, "BELAY_TOKEN="+token, "BELAY_WORKSPACE="+dir.Join("workspace"))
	helpers := dir.Join("workspace", "helpers")
	err = os.MkdirAll(helpers, 0o700)
	for path, content := range map[string]string{
		dir.Policy():                          policy,
		dir.Join("task.yaml"):                 fmt.Sprintf(queuedTask, demo.Task(server.URL)),
		filepath.Join(helpers, "purchase.ts"): fmt.Sprintf(purchaseHelper, server.URL),
		filepath.Join(helpers, "sign-in.ts"):  fmt.Sprintf(signInHelper, server.URL, demo.User, demo.SecretName),
	} {
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil {
		return nil, err
	}
	belay.stdin = demo.Password
	_, err = belay.call(ctx, "", "secret", "set", demo.SecretName, "--site", server.URL)
	belay.stdin = ""
	return &requester{cliTool: belay, site: site, origin: server.URL}, err
}

func requestRef(number int) string { return fmt.Sprint("R-", 1000+number) }

func (q *requester) nextRef() string {
	q.asked++
	return requestRef(q.asked)
}

// submit queues a batch and follows it to its end.
func (q *requester) submit(ctx context.Context, count int) error {
	name, rows := fmt.Sprintf("rows-%d.csv", q.asked), "ref,quantity\n"
	for range count {
		rows += q.nextRef() + ",1\n"
	}
	if err := os.WriteFile(filepath.Join(q.home, name), []byte(rows), 0o600); err != nil {
		return err
	}
	return q.do(fmt.Sprintf("%d of %[1]d done", count), "submit", "task.yaml", name, "--approve")(ctx)
}

// callHelper does what rows do, in one session that is signed in, with no task.
func (q *requester) callHelper(ctx context.Context, count int) error {
	for range count {
		if err := q.do("Quantity", "open", q.origin+"/new")(ctx); err != nil {
			return err
		}
		if err := q.do("", "call", "purchase", "quantity=1", "ref="+q.nextRef())(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (q *requester) eachArrivedOnce(context.Context) error {
	state := q.site.State()
	for number := 1; number <= q.asked; number++ {
		if found := state.WithRef(requestRef(number)); len(found) != 1 {
			return fmt.Errorf("the site has %d requests with the reference %s", len(found), requestRef(number))
		}
	}
	return nil
}
