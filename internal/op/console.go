package op

import "time"

func onCall() []Spec {
	return []Spec{
		{
			Name:   "console",
			Group:  Operator,
			Access: Approvers,
			Traits: UsesWorkspace,
			About:  "Give a one-time link to the page for approving, watching and investigating",
			Help:   "The link works once, within five minutes, and signs that browser in for twelve hours.",
		},
		{
			Name:   "alerts",
			Group:  Operator,
			Access: Approvers,
			Traits: ReadsOnly | ListsTenants | InConsole,
			About:  "List what whoever is on call should look at",
			Params: []Param{toggle("all", "those that are resolved too")},
		},
		{
			Name:   "alerts resolve",
			Group:  Operator,
			Access: Operators,
			Traits: InConsole,
			About:  "Close an alert",
			Params: []Param{needs("id", "the alert, such as i3")},
		},
		{
			Name:   "alerts reopen",
			Group:  Operator,
			Access: Operators,
			Traits: InConsole,
			About:  "Open a resolved alert again",
			Params: []Param{needs("id", "the alert, such as i3")},
		},
		{
			Name:   "sessions revoke",
			Group:  Operator,
			Access: Operators,
			Traits: NeedsNoPolicy | InConsole,
			About:  "End a session, freeze its name, and erase the saved login that it uses",
			Params: []Param{
				needs("name", "the session"),
				option("reason", "TEXT", "why, for the agent and the next operator"),
			},
		},
		{
			Name:    "rerun",
			Group:   Operator,
			Access:  Operators,
			Traits:  RunsCode | NeedsWorkspace | Delivers | RaisesNoAlert | InConsole,
			About:   "Carry out a run's task again, with the same inputs, trust and limits",
			Help:    "It uses the session again-RUN. A key that has been committed gives its receipt, and nothing is sent.\nA task with no helper is only started, for an agent to go on with.",
			Params:  []Param{needs("run", "a run's id")},
			Timeout: 10 * time.Minute,
		},
		{
			Name:   "helper inspect",
			Group:  Operator,
			Access: Approvers,
			Traits: NeedsWorkspace | InConsole,
			About:  "Show a helper's source, latest proof and recent uses",
			Params: []Param{needs("name", "the helper")},
		},
	}
}
