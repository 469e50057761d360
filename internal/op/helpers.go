package op

import "time"

func helpers() []Spec {
	name := needs("name", "the helper, which is helpers/NAME.ts in the workspace")
	return []Spec{
		{
			Name:   "script",
			Group:  Helpers,
			Access: Agents,
			Traits: UsesSession | RunsCode | NeedsWorkspace | Delivers | RelaysDenials,
			About:  "Run many steps in one call, from TypeScript on standard input",
			Help: "Each looking and acting command is a function. It stops at the first failure and names its line.\n" +
				"Its value is the last expression.\n\n" +
				"  belay script <<'END'\n  fill('textbox \"Quantity\"', 2)\n  click({role: \"button\", name: \"Save\"}, {expectText: \"Saved\"})\n  document.title\n  END",
			Params: []Param{
				{Name: "source", Type: Bytes, From: FromStdin, About: "the TypeScript", Required: true}, quiet(),
			},
			Timeout: time.Minute,
		},
		{
			Name:   "call",
			Group:  Helpers,
			Access: Agents,
			Traits: onPage | RunsCode | NeedsWorkspace | RelaysDenials,
			About:  "Run a helper, and check what it did",
			Help:   "  belay call shipping label=Pickup",
			Params: []Param{
				name,
				{Name: "input", Type: Pairs, Value: "K=V", About: "one of its inputs", Positional: true},
			},
			Timeout: time.Minute,
		},
		{
			Name:    "helper list",
			Group:   Helpers,
			Access:  Everyone,
			Traits:  NeedsWorkspace | InConsole,
			About:   "List the helpers, their inputs, and whether their proofs hold",
			Timeout: time.Minute,
		},
		{
			Name:   "helper new",
			Group:  Helpers,
			Access: Agents,
			Traits: NeedsWorkspace | WritesHelpers,
			About:  "Start a helper, and the workspace if there is none",
			Params: []Param{
				name,
				option("kind", "KIND", "what it is for (default repeatable)").oneOf("repeatable", "read", "commit"),
			},
		},
		{
			Name:   "helper prove",
			Group:  Helpers,
			Access: Agents,
			Traits: UsesSession | RunsCode | NeedsWorkspace | Delivers | RaisesNoAlert,
			About:  "Test a helper against the checklist, and write the evidence",
			Help:   "It prints PASS or FAIL for each line, and succeeds only if all pass. A held write is discarded, never sent.",
			Params: []Param{
				name, option("task", "TASK", "for a commit helper: the task file that it serves"),
				{Name: "source", Type: Bytes, From: "task", About: "the task file's content"},
				option("out", "FOLDER", "where to write the evidence (default: evidence/NAME in the workspace)"),
				option("agent", "NAME", "the agent that wrote it, for the evidence"),
				option("model", "NAME", "the model that wrote it, for the evidence"),
			},
			Timeout: 5 * time.Minute,
		},
		{
			Name:   "helper learn",
			Group:  Helpers,
			Access: Agents,
			Traits: UsesSession | NeedsWorkspace | WritesHelpers,
			About:  "Turn a finished run into a helper",
			Params: []Param{
				needs("run", "a run that ended as done"),
				option("name", "NAME", "what to call it (default: the task's helper, or its name)"),
			},
		},
	}
}

func evaluate() Spec {
	return Spec{
		Name:   "js",
		Group:  Looking,
		Access: Agents,
		Traits: onPage | RunsCode | UsesWorkspace,
		About:  "Evaluate JavaScript against a read-only view of the page",
		Help: "It runs in a sandbox. Its document has the DOM's reading methods and sees into closed shadow roots.\n\n" +
			"  belay js 'document.querySelector(\"#result\").dataset'",
		Params: []Param{
			needs("expr", "an expression, statements, or a function to call"),
			toggle("in_page", "run it as the page's own script, where the policy grants in_page"),
		},
	}
}

func runTask() Spec {
	return Spec{
		Name:   "run",
		Group:  Tasks,
		Access: Agents,
		Traits: UsesSession | BeginsSession | SignsIn | RunsCode | NeedsWorkspace | Delivers,
		About:  "Do a task from start to receipt, with its helper or a model",
		Help: "At a held write it asks, or with no terminal exits 4; wait --approval then continues it.\n" +
			"On the command line, --model NAME or --agent COMMAND does what the helper cannot, and --learn saves a helper.",
		Params: append(taskFile(), taskInputs(),
			toggle("keep_open", "if the helper fails, leave the run open to be finished by hand")),
		Timeout: 10 * time.Minute,
	}
}

// Primitives are operations that sandboxed code reaches and that no front end lists.
func Primitives() []Spec {
	return []Spec{
		action("mouse", "Move, press or release the pointer at a point of the viewport", "",
			needs("do", "what to do").oneOf("move", "down", "up", "click", "wheel"),
			takes("x", "default: where the pointer is"), takes("y", "default: where the pointer is"),
			option("button", "BUTTON", "default left").oneOf("left", "right", "middle"),
			number("count", "how many clicks"), number("steps", "how many moves to get there"),
			number("dx", "pixels for the wheel"), number("dy", "pixels for the wheel")),
		action("keyboard", "Hold or release a key, or type, where the keyboard is", "",
			needs("do", "what to do").oneOf("down", "up", "type"), needs("text", "the key, or what to type")),
		{Name: "progress", Group: Looking, Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Say which steps of the run have happened, and what they kept"},
		{Name: "box", Group: Looking, Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Measure an element in the viewport, after bringing it into view",
			Params: []Param{needs("target", aboutTarget), toggle("stay", "do not scroll")}},
		{Name: "axTree", Group: Looking, Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Give the page's roles, names, states and refs as data",
			Params: []Param{takes("target", "only this part of the page")}},
		{
			Name:   "document",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Read one member of the page's DOM",
			Params: []Param{
				needs("object", "a handle"),
				needs("member", "its name"),
				option("arguments", "JSON", "for a method"),
			},
		},
		{
			Name:   "viewport",
			Group:  Looking,
			Access: Agents,
			Traits: UsesSession | ReadsOnly | Delivers,
			About:  "Give the viewport's size, and change it",
			Params: []Param{
				number("width", "in CSS pixels"),
				number("height", "in CSS pixels"),
				number("scroll", "how far down to scroll"),
			},
		},
	}
}
