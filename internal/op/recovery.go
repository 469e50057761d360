package op

func recovery() []Spec {
	const name = "a run's id, or session:NAME (default: this session's)"
	exported := []Param{
		option("file", "FILE", "an export, in place of a stored trace"),
		{Name: "source", Type: Bytes, From: "file", About: "the export", Limit: 11 << 20},
	}
	return []Spec{
		{
			Name:    "resume",
			Group:   Tasks,
			Access:  Agents,
			Traits:  UsesSession | SignsIn | RunsCode | UsesWorkspace | Delivers | InConsole,
			About:   "Take up a run in a new browser, and ask the site what became of it",
			Help:    "With a receipt the run is done. If nothing was committed, it goes on. Otherwise a person must reconcile it.\nIt waits out the task's done.within (default: the policy's recovery.wait) if --timeout leaves time for that.",
			Params:  []Param{takes("run", "a run's id (default: this session's)"), toggle("headed", "show a window")},
			Timeout: 4 * DefaultTimeout,
		},
		{
			Name:   "trace",
			Group:  Tasks,
			Access: Everyone,
			Traits: ReadsOnly,
			About:  "List traces, or show one",
			Params: []Param{takes("run", "a run's id, or session:NAME")},
		},
		{
			Name:   "trace list",
			Group:  Tasks,
			Access: Everyone,
			Traits: UsesSession | ReadsOnly,
			About:  "List the latest traces",
			Params: []Param{number("limit", "how many (default 20)")},
		},
		{
			Name:   "trace show",
			Group:  Tasks,
			Access: Everyone,
			Traits: UsesSession | ReadsOnly,
			About:  "Show a trace's steps, or save a screenshot, snapshot or body that one refers to",
			Params: append([]Param{
				takes("run", name),
				number("from", "the first step to show"),
				toggle("all", "show every step, however long"),
				option("artefact", "HASH", "the file to save, by the start of its hash"),
				option("out", "FILE", "where to save it"),
			}, exported...),
		},
		{
			Name:   "trace verify",
			Group:  Tasks,
			Access: Everyone,
			Traits: UsesSession | ReadsOnly | InConsole,
			About:  "Check a trace's hash chain and files",
			Params: append([]Param{takes("run", name)}, exported...),
		},
		{
			Name:   "trace export",
			Group:  Tasks,
			Access: Everyone,
			Traits: UsesSession | ReadsOnly | InConsole,
			About:  "Save a trace, with its files, as one JSON document",
			Params: []Param{takes("run", name), option("out", "FILE", "where to save it")},
		},
		{
			Name:   "trace prune",
			Group:  Operator,
			Access: LocalOperator,
			About:  "Drop the traces older than the policy's trace.retention now; the ledger stays",
		},
		{
			Name:   "reconcile",
			Group:  Operator,
			Access: Operators,
			Traits: RaisesNoAlert | InConsole,
			About:  "Record whether a run or a write in doubt was committed",
			Help: "Look on the site first. Then:\n  belay reconcile r7 --committed --receipt number=PR-1001\n  belay reconcile w12 --absent\n" +
				"A run that was recorded as committed with no receipt takes one later, by the same command.",
			Params: []Param{
				needs("id", "a run, such as r7, or a write, such as w12"),
				toggle("committed", "the site has it"),
				toggle("absent", "the site does not have it, and it may be tried again"),
				{
					Name:  "receipt",
					Type:  Pairs,
					Value: "K=V",
					About: "what identifies the record",
				},
				option("reason", "TEXT", "how you know, for the trace"),
			},
		},
		{
			Name:   "backup",
			Group:  Operator,
			Access: LocalOperator,
			Traits: LocalOnly,
			About:  "Copy the ledger, traces, vault and policy to a new folder",
			Help:   "The copy is a whole BELAY_HOME. To restore, stop the daemon and put it in the home's place.",
			Params: []Param{needs("folder", "a folder that does not exist yet")}, Timeout: 40 * DefaultTimeout,
		},
	}
}
