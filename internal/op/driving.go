package op

import "fmt"

// Usage is what a model has been asked, and what that cost.
type Usage struct {
	Turns      int      `json:"turns"`           // replies of the model
	Steps      int      `json:"steps,omitempty"` // tool calls carried out
	Input      int      `json:"input_tokens"`    // those neither read from nor written to the cache
	Output     int      `json:"output_tokens"`
	CacheRead  int      `json:"cache_read_tokens"`
	CacheWrite int      `json:"cache_write_tokens"`
	Cost       *float64 `json:"cost_usd,omitempty"` // nil unless prices were given
}

// Prompt is all the tokens that were sent.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Add counts more in u.
func (u *Usage) Add(more Usage) {
	u.Turns += more.Turns
	u.Steps += more.Steps
	u.Input += more.Input
	u.Output += more.Output
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
	if more.Cost != nil {
		u.Cost = new(u.Spent() + *more.Cost)
	}
}

// Spent is the cost in US dollars, as far as it is known.
func (u Usage) Spent() float64 {
	if u.Cost == nil {
		return 0
	}
	return *u.Cost
}

func (u Usage) String() string {
	text := fmt.Sprintf("%d tokens in (%d from the cache), %d out", u.Prompt(), u.CacheRead, u.Output)
	if u.Cost != nil {
		text += fmt.Sprintf(", $%.4f", *u.Cost)
	}
	return text
}

// Driving are the operations with which the model loop keeps a run's records. No front end lists them.
func Driving() []Spec {
	run := needs("run", "the run of the caller's session")
	return []Spec{
		{Name: "run note", Group: Tasks, Access: Agents,
			Traits: UsesSession,
			About:  "Add a model's turn to a run's trace", Params: []Param{
				run,
				option("model", "NAME", "who replied"),
				option("why", "TEXT", "what it said"),
				option("stop", "REASON", "how its reply ended"),
				option("usage", "JSON", "its tokens and cost"),
				number("ms", "how long it took"),
			}},
		{
			Name:   "run end",
			Group:  Tasks,
			Access: Agents,
			Traits: UsesSession,
			About:  "Give up a run if it is still open, and say how it stands",
			Params: []Param{
				run,
				option("as", "STATE", "default failed").oneOf("failed", "stopped"),
				option("why", "TEXT", "the reason"),
			},
		},
	}
}
