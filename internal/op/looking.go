package op

const aboutTarget = `a ref such as @e12, or a locator such as 'button "Save"'`

// TargetHelp explains how to name an element.
const TargetHelp = `A TARGET is a ref (@e12), or a locator spelled as the snapshot prints it:
  'button "Save"'   'row "Alice" > button "Delete"'   'iframe "Payment" > button "Pay"'
  label=Email   field=Price   text=Welcome   placeholder=Search   testid=total   css=.price
An exact name wins over a partial one, which matches whole words. Two matches are an error.`

func looking() []Spec {
	budget := number("budget", "the most bytes to print (default 8000)")
	part := takes("target", "only this part of the page")
	return []Spec{
		{
			Name:   "snapshot",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Show the page's controls and text, with refs to act on",
			Help:   "A page that fits the budget is shown whole, and a larger one from the scroll position on.\n\n" + TargetHelp,
			Params: []Param{
				part, option("find", "TEXT", "show only what has this text, or any of A|B, on the whole page"),
				toggle("all", "show everything, whatever its size"), toggle("urls", "show where links lead"), budget,
			},
		},
		{
			Name:   "read",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Give the page, or a part, as Markdown",
			Help:   `Each line of page text starts with "> ", so that it cannot pass for a line of belay's.`,
			Params: []Param{
				part, number("page", "which page of a long text (default 1)"),
				toggle("all", "keep the site's navigation and long addresses"), budget,
			},
		},
		{
			Name:   "extract",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Give a table, grid or list as JSON or CSV",
			Help:   "A virtual list is scrolled to its end.\n\n  belay extract table\n  belay extract 'grid \"Orders\"' --out orders.csv",
			Params: []Param{
				needs("target", "the table, grid or list"), option("out", "FILE", "write the rows to this file"),
				option("format", "FORMAT", "default: by the ending of --out, or else json").oneOf("json", "csv"),
				number("limit", "the most rows to take (default 100000)"), budget,
			},
			Timeout: 4 * DefaultTimeout,
		},
		{
			Name:   "screenshot",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Save a picture of the viewport, the page or one element",
			Params: []Param{
				takes("target", "only this element"),
				option("out", "FILE", "where to save the PNG (default: a temporary file)"),
				toggle("full", "the whole page"),
				toggle("marks", "draw the refs on it"),
			},
		},
		{
			Name:   "pdf",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly,
			About:  "Save the page as a PDF",
			Params: []Param{
				option("out", "FILE", "where to save it (default: a temporary file)"),
				toggle("landscape", "turn the paper"),
			},
		},
		evaluate(),
		{
			Name:   "network",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly | ShowsAllTabs,
			About:  "List the session's requests, or show one",
			Params: []Param{
				{Name: "id", Type: Number, Positional: true, About: "show this request's headers and bodies"},
				option("find", "TEXT", "only requests whose method or URL has this text"),
				toggle("failed", "only failures and statuses from 400 up"), budget,
				option("har", "FILE", "save them as an HTTP Archive, with secrets masked"),
			},
		},
		{
			Name:   "logs",
			Group:  Looking,
			Access: Agents,
			Traits: onPage | ReadsOnly | ShowsAllTabs,
			About:  "List console messages and uncaught errors",
			Params: []Param{
				option("level", "LEVEL", "the least level to show").oneOf("debug", "info", "warning", "error"),
				option("find", "TEXT", "only messages that have this text"), budget,
			},
		},
	}
}
