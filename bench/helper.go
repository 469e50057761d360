package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// orderHelper does what formSteps do. Each fill, select and check reads its own result back.
const orderHelper = `import { helper, open, fill, select, check, click } from "belay";

export default helper({
  about: "Place an order.",
  sites: [%[1]q],
  input: { first: { type: "string" }, last: { type: "string" } },
  run({ first, last }) {
    open(%[1]q + "/form");
    const fields = { "First name": first, "Last name": last, Email: "ada@example.com", Street: "12 Harbour Road",
    City: "Osaka", Postcode: "530-0001" };
    for (const [name, text] of Object.entries(fields)) fill({ role: "textbox", name }, text);
    select('combobox "Country"', "Japan");
    check('checkbox "Gift wrap"');
    click('button "Estimate"', { expectText: "Arrives in 3 days" });
    click('button "Place order"', { expectText: "Order received" });
  },
});
`

func helperFlow(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	peer, peerErr := r.newAgentBrowser()
	bare, bareErr := r.newBarePage(ctx)
	if err := errors.Join(err, peerErr, bareErr); err != nil {
		return err
	}
	workspace := filepath.Join(belay.home, "belay-workspace")
	belay.env = append(belay.env, "BELAY_WORKSPACE="+workspace)
	if _, err := belay.call(ctx, "made", "helper", "new", "order"); err != nil {
		return err
	}
	err = os.WriteFile(
		filepath.Join(workspace, "helpers", "order.ts"), fmt.Appendf(nil, orderHelper, r.origin), 0o644,
	)
	if err != nil {
		return err
	}
	call := contestant{
		name:  "belay call",
		meter: &belay.meter,
		after: r.orderArrived,
		run:   belay.do("Order received", "call", "order", "first=Ada", "last=Lovelace"),
	}
	scores, err := race(ctx, r.runs, call, r.agentBrowserFlow(peer), r.bareFlow(bare))
	if err == nil {
		r.claimTime("The same as one helper", scores[0], scores[1], target{})
		r.claimTime("The helper against bare CDP", scores[0], scores[2], atMost(1.5))
		r.claimTime("Chrome's floor: the same in bare CDP", scores[2], scores[1], target{})
	}
	return err
}
