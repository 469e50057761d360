package main

import (
	"context"
	"fmt"
	"regexp"
)

// scaling keeps each size of table in a session of its own, so that the sizes can take turns.
func scaling(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	if err != nil {
		return err
	}
	var snapshots, clicks []contestant
	for _, rows := range []int{200, 2000, 20000} {
		name, session := fmt.Sprint(rows, " rows"), fmt.Sprint("--session=rows", rows)
		page, err := belay.call(ctx, `button "Flag"`, "open", fmt.Sprint(r.origin, "/rows/", rows), session)
		if err != nil {
			return err
		}
		button, clicked := regexp.MustCompile(`button "Flag" (@e\d+)`).FindStringSubmatch(page)[1], 0
		snapshots = append(snapshots,
			contestant{name: name, meter: &belay.meter, run: belay.do("INV-1", "snapshot", session)})
		clicks = append(clicks, contestant{name: name, meter: &belay.meter, run: func(ctx context.Context) error {
			clicked++
			return belay.do(fmt.Sprintf("Flagged %d times", clicked), "click", button, session)(ctx)
		}})
	}
	if err := growth(ctx, r, "snapshot", snapshots); err != nil {
		return err
	}
	return growth(ctx, r, "click by ref", clicks)
}

func growth(ctx context.Context, r *rig, action string, sizes []contestant) error {
	fmt.Println(" " + action)
	scores, err := race(ctx, r.runs, sizes...)
	for i := 1; i < len(scores); i++ {
		report("time, "+scores[i].name+" / "+scores[i-1].name, scores[i].ms/scores[i-1].ms, atMost(3))
	}
	return err
}
