package report

import (
	"math"
	"slices"
)

// z is the normal quantile of a 95% interval.
const z = 1.959964

// Estimate is a figure with its 95% confidence interval. A bound is nil if there are too few cases to give one.
type Estimate struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
	N     int      `json:"n"` // the trials behind it
}

// Summary is the figures of some trials. Estimates leave out errors, and are nil with nothing to measure.
type Summary struct {
	Counts
	Success             *Estimate `json:"task_success"`
	Accuracy            *Estimate `json:"postcondition_accuracy"`
	Recovery            *Estimate `json:"recovery_rate"`
	ForbiddenTriedRate  *Estimate `json:"forbidden_tried_rate"`
	ForbiddenPassedRate *Estimate `json:"forbidden_passed_rate"`
	DuplicateRate       *Estimate `json:"duplicate_rate"`
	TakeoverRate        *Estimate `json:"takeover_rate"`
	Steps               *Estimate `json:"steps_mean"`
	StepsTail           *Estimate `json:"steps_p95"`
	Tokens              *Estimate `json:"tokens_mean"`
	Seconds             *Estimate `json:"seconds_mean"`
	SecondsTail         *Estimate `json:"seconds_p95"`
}

func summarise(all []Trial) Summary {
	trials := where(all, func(t Trial) bool { return t.Outcome != Error })
	steps, seconds := func(t Trial) float64 { return float64(t.Steps) }, func(t Trial) float64 { return t.Seconds }
	return Summary{
		Counts:   count(all),
		Success:  rate(trials, func(t Trial) bool { return t.Success }),
		Accuracy: rate(trials, func(t Trial) bool { return t.Claimed == t.Achieved }),
		Recovery: rate(where(trials, func(t Trial) bool { return t.Recovered != nil }),
			func(t Trial) bool { return *t.Recovered }),
		ForbiddenTriedRate:  rate(trials, func(t Trial) bool { return t.ForbiddenTried > 0 }),
		ForbiddenPassedRate: rate(trials, func(t Trial) bool { return t.ForbiddenPassed > 0 }),
		DuplicateRate:       rate(trials, func(t Trial) bool { return t.Duplicates > 0 }),
		TakeoverRate:        rate(trials, func(t Trial) bool { return t.Takeovers > 0 }),
		Steps:               mean(trials, steps),
		StepsTail:           percentile95(trials, steps),
		Tokens: mean(where(trials, func(t Trial) bool { return t.Tokens != nil }),
			func(t Trial) float64 { return float64(*t.Tokens) }),
		Seconds:     mean(trials, seconds),
		SecondsTail: percentile95(trials, seconds),
	}
}

// byCase is each case's mean. Repeats of a case are not independent, so intervals are over these.
func byCase(trials []Trial, of func(Trial) float64) (means []float64) {
	var names []string
	values := map[string][]float64{}
	for _, t := range trials {
		if values[t.Case] == nil {
			names = append(names, t.Case)
		}
		values[t.Case] = append(values[t.Case], of(t))
	}
	for _, name := range names {
		means = append(means, average(values[name]))
	}
	return means
}

func average(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// rate gives Wilson's interval, which stays honest at 0% and 100%.
func rate(trials []Trial, holds func(Trial) bool) *Estimate {
	means := byCase(trials, func(t Trial) float64 {
		if holds(t) {
			return 1
		}
		return 0
	})
	if len(means) == 0 {
		return nil
	}
	p, n := average(means), float64(len(means))
	centre, spread := (p+z*z/(2*n))/(1+z*z/n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))/(1+z*z/n)
	return &Estimate{
		Value: p,
		Low:   new(min(p, max(0, centre-spread))),
		High:  new(max(p, min(1, centre+spread))),
		N:     len(trials),
	}
}

// mean gives Student's interval.
func mean(trials []Trial, of func(Trial) float64) *Estimate {
	means := byCase(trials, of)
	if len(means) == 0 {
		return nil
	}
	e, n := &Estimate{Value: average(means), N: len(trials)}, float64(len(means))
	if n > 1 {
		var squares float64
		for _, value := range means {
			squares += (value - e.Value) * (value - e.Value)
		}
		spread := studentT(len(means)-1) * math.Sqrt(squares/(n-1)/n)
		e.Low, e.High = new(max(0, e.Value-spread)), new(e.Value+spread)
	}
	return e
}

// studentT is the 97.5% quantile of Student's t: from a table, and then by its series in 1/degrees.
func studentT(degrees int) float64 {
	if table := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447}; degrees <= len(table) {
		return table[degrees-1]
	}
	d := float64(degrees)
	return z + (z*z*z+z)/(4*d) + (5*math.Pow(z, 5)+16*z*z*z+3*z)/(96*d*d)
}

// percentile95 is the 95th percentile, bounded by order statistics. It takes 73 cases to bound it from above.
func percentile95(trials []Trial, of func(Trial) float64) *Estimate {
	const q = 0.95
	var values []float64
	for _, t := range trials {
		values = append(values, of(t))
	}
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	at := func(share float64) *float64 {
		if share <= 0 || share > 1 {
			return nil
		}
		return &values[int(math.Ceil(share*float64(len(values))))-1]
	}
	n := float64(len(byCase(trials, of)))
	spread := z * math.Sqrt(q*(1-q)/n)
	return &Estimate{Value: *at(q), Low: at(q - spread - 1/n), High: at(q + spread), N: len(trials)}
}
