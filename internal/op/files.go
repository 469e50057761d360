package op

import "time"

func fileActions() []Spec {
	return []Spec{
		action(
			"upload", "Give files to a file field, a button that asks for one, or a drop zone",
			"A file must be in the working folder, or one that the policy names. Its type, size and content are checked first. A hidden input can be named as css=input[type=file].\n\n"+TargetHelp,
			needs("target", aboutTarget), needs("file", "the file, from the working folder").repeated(),
		).with(SendsFiles).within(time.Minute),
		action(
			"download",
			"Click an element, and deliver the file that comes of it",
			"The file lands in quarantine, and is delivered once it has passed the checks. To get one that another action left there, give its id: belay download --id d4kq2…\n\n"+TargetHelp,
			takes("target", aboutTarget),
			option("out", "FILE", "where to put it, within the working folder (default: there, under its own name)"),
			option("id", "ID", "deliver this download from quarantine, with no new request"),
		).with(SavesDownload).within(time.Minute),
		{
			Name:   "handoff",
			Group:  Acting,
			Access: Agents,
			Traits: onPage | Acts | StaysOnPage | HandsOver,
			About:  "Pause for a person, as at a CAPTCHA or a second factor",
			Help:   "It exits 4 with an id. Until the operator approves or rejects that, the session can be neither used nor read. Follow it with belay wait --approval ID.",
			Params: []Param{needs("reason", "what the person is asked to do")},
		},
	}
}

func safeguards() []Spec {
	extent := []Param{
		option("site", "ORIGIN", "the writes to this site"),
		toggle("all", "every write, even if BELAY_SESSION is set"),
	}
	download := needs("id", "the download, such as d4kq2…")
	return []Spec{
		{
			Name:   "login",
			Group:  Operator,
			Access: Operators,
			Traits: RaisesNoAlert,
			About:  "Open a window for a person to sign in, and save that login",
			Help: "Sign in, then close the window; with --signed-in it closes by itself.\n  belay login erp https://erp.example\n\n" +
				"With no URL, it saves the login of the page that --session is on. Each login is tried in a new browser context first.",
			Params: []Param{
				needs("account", "what open --account and tasks call it"), takes("url", "the site to sign in to"),
				option("from_chrome", "URL", "take this site's login from your own Chrome, which BELAY_CDP names"),
				option("signed_in", "LOCATOR", "something that only a signed-in page shows"),
				option("also", "ORIGIN", "keep this origin's cookies and storage too").repeated(),
				option("lifetime", "DURATION", "how long it may be used, up to the policy's logins.lifetime"),
			},
			Timeout: 15 * time.Minute,
		},
		{
			Name: "logins", Group: Operator, Access: Operators,
			About: "List the saved logins",
		},
		{
			Name:   "revoke",
			Group:  Operator,
			Access: Operators,
			Traits: NeedsNoPolicy,
			About:  "Erase a saved login, and end the sessions that use it",
			Params: []Param{needs("account", "the saved login")},
		},
		{
			Name:   "freeze",
			Group:  Operator,
			Access: Operators,
			Traits: NeedsNoPolicy | NamesExtent | InConsole,
			About:  "Stop the writes of a session, a site or everything",
			Help:   "  belay freeze                 everything\n  belay freeze --session NAME\n  belay freeze --site https://erp.example\n\nIt lasts, across restarts, until belay unfreeze.",
			Params: append(extent, option("reason", "TEXT", "why, for the agent and the next operator")),
		},
		{
			Name: "unfreeze", Group: Operator, Access: Operators,
			Traits: NamesExtent | InConsole,
			About:  "Lift a freeze, named as it was made", Params: extent,
		},
		{
			Name: "freezes", Group: Operator, Access: Approvers,
			Traits: ListsTenants,
			About:  "List the freezes in force, the tripwire's too",
		},
		{
			Name: "quarantine list", Group: Operator, Access: Approvers,
			Traits: InConsole,
			About:  "List the downloads in quarantine",
		},
		{
			Name:    "quarantine release",
			Group:   Operator,
			Access:  Operators,
			Traits:  Delivers | InConsole | SavesDownload,
			About:   "Deliver a held download, overruling every check but the scanner",
			Params:  []Param{download, option("out", "FILE", "where to put it")},
			Timeout: time.Minute,
		},
		{
			Name:   "quarantine discard",
			Group:  Operator,
			Access: Operators,
			Traits: InConsole,
			About:  "Delete a download from quarantine",
			Params: []Param{download},
		},
	}
}
