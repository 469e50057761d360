package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"

	"belay/bench/peers"
	"belay/e2e/testbed"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

const trytonLines = `[{"product": "Chalk bag", "quantity": 2, "price": 14},
	{"product": "Steel carabiner", "quantity": 10, "price": 8.25},
	{"product": "Static rope", "quantity": 1, "price": 110.5}]`

// trytonOrders numbers the orders of all contestants, and judges each by the database.
type trytonOrders struct {
	*testbed.Tryton
	placed int
}

func (o *trytonOrders) ref() string { return fmt.Sprint("PO-", 100+o.placed) }

func (o *trytonOrders) inputs(flag ...string) (args []string) {
	inputs := []string{"ref=" + o.ref(), "supplier=Crag Textiles", "date=2030-01-09", "lines=" + trytonLines}
	for _, input := range inputs {
		args = append(append(args, flag...), input)
	}
	return args
}

func (o *trytonOrders) confirmed(context.Context) error {
	want := testbed.Purchase{Reference: o.ref(), Supplier: "Crag Textiles", State: "processing"}
	want.Lines = []testbed.PurchaseLine{
		{Product: "Chalk bag", Quantity: 2, Price: 14},
		{Product: "Steel carabiner", Quantity: 10, Price: 8.25},
		{Product: "Static rope", Quantity: 1, Price: 110.5},
	}
	o.placed++
	got, err := o.Purchases()
	if err == nil && (len(got) != o.placed || !reflect.DeepEqual(got[o.placed-1], want)) {
		err = fmt.Errorf("the database has %+v, and its order %d should be %+v", got, o.placed, want)
	}
	return err
}

// trytonOrder begins each run signed in, on a start page that has just loaded.
func trytonOrder(ctx context.Context, r *rig) error {
	tryton, err := testbed.StartTryton(ctx)
	if err != nil {
		return err
	}
	r.atClose(tryton.Close)
	orders := &trytonOrders{Tryton: tryton}
	alone, aloneErr := r.newBuyer(ctx, tryton)
	inTask, taskErr := r.newBuyer(ctx, tryton)
	script, scriptErr := r.playwrightBuyer(ctx, orders)
	if err := errors.Join(aloneErr, taskErr, scriptErr); err != nil {
		return err
	}
	start := tryton.URL + "/#erp"
	if err := errors.Join(alone.do("", "open", start)(ctx), alone.do("", "call", "tryton-sign-in")(ctx)); err != nil {
		return err
	}
	helperIn := func(belay *cliTool) func(context.Context) error {
		return func(ctx context.Context) error {
			return belay.do("", append([]string{"call", "order"}, orders.inputs()...)...)(ctx)
		}
	}
	scores, err := race(ctx, r.fewestRuns(), script,
		contestant{
			name: "belay call", meter: &alone.meter, run: helperIn(alone),
			before: func(ctx context.Context) error {
				return errors.Join(alone.do("", "open", "about:blank")(ctx), alone.do("Purchases", "open", start)(ctx))
			},
			after: func(ctx context.Context) error { // Tryton asks before it leaves an open form
				return errors.Join(alone.do("", "click", `tab > button "Close"`)(ctx), orders.confirmed(ctx))
			},
		},
		contestant{
			name: "belay call, in a task", meter: &inTask.meter, run: helperIn(inTask),
			before: func(ctx context.Context) error {
				return inTask.do("", append([]string{"start", "order.yaml"}, orders.inputs("--input")...)...)(ctx)
			},
			after: func(ctx context.Context) error {
				return errors.Join(inTask.do("receipt", "finish")(ctx), orders.confirmed(ctx))
			},
		})
	if err == nil {
		r.claimTime("A Tryton order as one helper", scores[1], scores[0], atMost(1))
		r.claimTime("The same under its contract", scores[2], scores[0], atMost(1))
	}
	return err
}

// newBuyer gives an operator with the example's files. Its task asks for no approval, which no clock could time.
func (r *rig) newBuyer(ctx context.Context, tryton *testbed.Tryton) (*cliTool, error) {
	belay, err := r.newBelay()
	if err != nil {
		return nil, err
	}
	token, err := auth.OperatorToken(home.Dir(belay.home))
	if err != nil {
		return nil, err
	}
	belay.env = append(belay.env, "BELAY_TOKEN="+token, "BELAY_WORKSPACE="+filepath.Join(belay.home, "workspace"))
	adapt := strings.NewReplacer("http://127.0.0.1:8000", tryton.URL,
		"then: approve, approved_with: create", "then: allow", "then: approve", "then: allow")
	for _, name := range []string{"order.yaml", "workspace/helpers/order.ts", "workspace/helpers/tryton-sign-in.ts"} {
		source, err := os.ReadFile(filepath.Join("examples/tryton", name))
		path := filepath.Join(belay.home, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, []byte(adapt.Replace(string(source))), 0o600)); err != nil {
			return nil, err
		}
	}
	belay.stdin = testbed.Password
	_, err = belay.call(ctx, "kept", "secret", "set", "tryton_password", "--site", tryton.URL)
	belay.stdin = ""
	return belay, err
}

// playwrightBuyer starts playwright/tryton.js, whose browser stays open between orders.
func (r *rig) playwrightBuyer(ctx context.Context, orders *trytonOrders) (contestant, error) {
	installed, err := testbed.Playwright()
	dir, env, homeErr := r.newHome()
	source, readErr := os.ReadFile("bench/playwright/tryton.js")
	if err := errors.Join(err, homeErr, readErr, os.WriteFile(filepath.Join(dir, "tryton.mjs"), source, 0o600),
		os.Symlink(installed, filepath.Join(dir, "node_modules"))); err != nil {
		return contestant{}, err
	}
	args := []string{"tryton.mjs", orders.URL, testbed.TrytonUser, testbed.Password, r.chrome}
	node := exec.CommandContext(ctx, "node", append(args, peers.Flags()...)...)
	node.Dir, node.Env, node.Stderr = dir, env, os.Stderr
	input, err := node.StdinPipe()
	output, outputErr := node.StdoutPipe()
	if err := errors.Join(err, outputErr, node.Start()); err != nil {
		return contestant{}, err
	}
	r.atClose(func() error { return errors.Join(input.Close(), node.Wait()) })
	replies := bufio.NewScanner(output)
	ready := func() error {
		if !replies.Scan() {
			return errors.New("the Playwright script has failed")
		}
		return nil
	}
	send := func(line string) error {
		_, err := io.WriteString(input, line+"\n")
		return errors.Join(err, ready())
	}
	return contestant{
		name: "Playwright", meter: &meter{}, after: orders.confirmed,
		before: func(context.Context) error { return send("") },
		run: func(context.Context) error {
			return send(fmt.Sprintf(`{"ref": %q, "supplier": "Crag Textiles", "date": "2030-01-09", "lines": %s}`,
				orders.ref(), strings.ReplaceAll(trytonLines, "\n", "")))
		},
	}, ready()
}
