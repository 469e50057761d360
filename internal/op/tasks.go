package op

func taskFile() []Param {
	return []Param{
		needs("task", "the task file"),
		{Name: "source", Type: Bytes, From: "task", About: "the task file's content"},
	}
}

func taskInputs() Param {
	return Param{Name: "input", Type: Pairs, Value: "K=V", About: "one of the task's inputs"}
}

func tasks() []Spec {
	return []Spec{
		{
			Name:    "start",
			Group:   Tasks,
			Access:  Agents,
			Traits:  UsesSession | BeginsSession | BeginsRun | SignsIn | UsesWorkspace | Delivers,
			About:   "Begin a task: confine the session to its contract and show its first page",
			Params:  append(taskFile(), taskInputs(), toggle("headed", "show a window")),
			Timeout: 2 * DefaultTimeout,
		},
		{
			Name:    "finish",
			Group:   Tasks,
			Access:  Agents,
			Traits:  UsesSession | UsesWorkspace | Delivers | AsksForReceipt,
			About:   "Ask the site whether the task is done, and give its receipt",
			Help:    "belay loads the task's done page itself. If that shows no receipt, the run stays open.\nWhile a write that has left may still be listed, it exits 5: ask again, and do not submit again.",
			Params:  []Param{option("output", "JSON", "the data that the task must deliver")},
			Timeout: 2 * DefaultTimeout,
		},
		runTask(),
		{
			Name:   "status",
			Group:  Tasks,
			Access: Everyone,
			Traits: ReadsOnly | RelaysDenials | RaisesNoAlert,
			About:  "Say how a run stands",
			Params: []Param{takes("run", "a run's id (default: this session's)")},
		},
		{
			Name:   "task new",
			Group:  Tasks,
			Access: Agents,
			About:  "Draft a task from what this session has done",
			Help:   "Do the job once, starting with open, and then draft it before the session is closed.\nThe draft is refused until its blanks are filled in.",
			Params: []Param{
				needs("name", "what to call the task"),
				option("out", "FILE", "a new file to save it in (default: print it)"),
			},
			Timeout: 6 * DefaultTimeout, // it loads pages, to draft done
		},
		{
			Name:   "task check",
			Group:  Tasks,
			Access: Agents,
			About:  "Check a task file, and say what it permits",
			Params: append(taskFile(), taskInputs()),
		},
	}
}
