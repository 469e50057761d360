package op

import "time"

// action gives an operation the preconditions and expectations that every action takes.
func action(name, about, help string, params ...Param) Spec {
	params = append(
		params,
		option("if_url", "GLOB", "act only if the URL or its path matches"),
		option("if_text", "TEXT", "act only if the page shows this text"),
		option("expect_text", "TEXT", "fail unless the page comes to show this text"),
		option("expect_url", "GLOB", "fail unless the URL or its path comes to match"),
		option("expect_response", "REQUEST",
			"fail unless a request such as 'POST /orders' is answered without an error"),
		option("risk", "RISK", "raise belay's own judgement of the action").oneOf("read", "write", "irreversible"),
		option("why", "TEXT", "the reason for the action, kept in the trace"),
		quiet(),
	)
	return Spec{
		Name: name, Group: Acting, Access: Agents, Traits: onPage | Acts,
		About: about, Help: help, Params: params,
	}
}

func quiet() Param {
	return toggle("quiet", "print only the status line, and any dialog, alert or write")
}

// Unmet is the failure of an action that was done, and whose expectation then did not hold.
func Unmet(action, instead string) *Error {
	return Failed(CodeExpectation, "%s", instead).WithHint("The %s itself was done, so look before you repeat it",
		action)
}

func (s Spec) within(limit time.Duration) Spec {
	s.Timeout = limit
	return s
}

func (s Spec) with(more Traits) Spec {
	s.Traits |= more
	return s
}

func acting() []Spec {
	target := needs("target", aboutTarget)
	at := option("at", "X,Y", "a point from the element's top left corner, in CSS pixels or percent")
	modifiers := option("modifiers", "KEYS", "keys to hold, such as Control+Shift")
	force := toggle("force", "go ahead where only ARIA calls it disabled")
	return []Spec{
		action(
			"open",
			"Go to a URL and show the page",
			"The first command starts the browser. --allow, --assets, --read-only, --account and --headed last until the session is closed.",
			needs("url", "an http or https address"),
			option("allow", "ORIGIN", "confine the session to these origins").repeated(),
			option("assets", "ORIGIN|public", "origins that may serve only images, scripts and styles").repeated(),
			option("account", "NAME", "start signed in, with a saved login").repeated(),
			toggle("read_only", "deny what would wait for approval"),
			toggle("new_tab", "open it in a new tab"),
			toggle("headed", "show a window"),
			option("viewport", "WxH", "the size of the page (default 1280x800)"),
			option("scale", "FACTOR", "device pixels for each CSS pixel"),
			option("device", "NAME", "a device's size, scale and touch screen").
				oneOf("phone", "tablet", "laptop", "desktop"),
			option("locale", "TAG", "a language, such as de-DE"),
			option("timezone", "ZONE", "a time zone, such as Asia/Tokyo"),
			option("location", "LAT,LON", "where the device is, for sites that the policy lets ask"),
			option("color_scheme", "SCHEME", "the colour scheme that pages are asked for").oneOf("light", "dark"),
		).with(Navigates | BeginsSession | UsesWorkspace).within(2 * DefaultTimeout),
		action(
			"click",
			"Click an element",
			TargetHelp,
			target,
			at,
			modifiers,
			toggle("double", "click twice"),
			toggle("right", "use the right button"),
			toggle("middle", "use the middle button"),
			force,
		),
		action("form", "Set many fields in one call, by their labels",
			"  belay form Quantity=2 'Ship by=Air' Urgent=yes --submit 'button \"Save\"'\n\n"+
				"Each field is filled, selected or checked, as suits it, in the order given. A LABEL may also be a "+
				"ref or a locator. Repeat a label to choose several options. All are found before any is changed, "+
				"and it stops at the first failure.",
			Param{Name: "field", Type: List, Value: "LABEL=VALUE", About: "a field and its value", Positional: true},
			option("secret", "LABEL=NAME", "type a stored secret into a field, after the others").repeated(),
			option("submit", "TARGET", "then click this"),
			force,
		).within(time.Minute),
		action("fill", "Replace a field's text, and read it back",
			"Works on inputs, text areas and rich editors. Dates are written 2026-12-31, times 13:45 and colours #rrggbb.\n\n"+TargetHelp,
			target, takes("text", "the new text"), option("secret", "NAME", "type a stored secret instead"),
			force,
		).with(StaysOnPage | Types),
		action("type", "Type key by key, after the text that a field holds", TargetHelp, target,
			needs("text", "what to type"), force).with(StaysOnPage | Types),
		action("select", "Choose an option of a select, combobox or menu",
			"The option is named by its label or value. A list is opened, and searched if it needs that.\n\n"+TargetHelp,
			target, needs("option", "what to choose").repeated(), force),
		action("check", "Tick a checkbox, radio button or switch", TargetHelp, target, force),
		action("uncheck", "Clear a checkbox or switch", TargetHelp, target, force),
		action("press", "Press a key, such as Enter or Control+a", "", needs("key", "a key, after any modifiers"),
			option("on", "TARGET", "focus this element first"), force),
		action("hover", "Move the pointer over an element", TargetHelp, target, at).with(StaysOnPage),
		action("drag", "Drag one element onto another",
			"To draw on a canvas, name it twice:\n  belay drag @e4 @e4 --at 10,10 --via 50,10 --to 50,80", target,
			Param{Name: "onto", Value: "TARGET", About: "where to drop it", Positional: true, Required: true}, at,
			modifiers, option("via", "X,Y", "points to pass through, from the second element's corner").repeated(),
			option("to", "X,Y", "where to let go, from the second element's corner"),
			toggle("before", "land just before the second element, in its list"),
			toggle("after", "land just after it")),
		action(
			"scroll",
			"Scroll the page or a list, or bring an element into view",
			"  belay scroll              a screen down\n  belay scroll up           or down, left, right, top, bottom\n  belay scroll @e7          bring it into view, or scroll it down if it is a list\n  belay scroll @e7 bottom\n  belay scroll --until 'Order 9000'",
			takes("target", "an element, or a direction"),
			takes("direction", "which way").oneOf("up", "down", "left", "right", "top", "bottom"),
			number("by", "how many pixels (default: a screen)"),
			option("until", "TEXT", "go on until this text shows"),
		).with(StaysOnPage).within(2 * DefaultTimeout),
		action("back", "Go back a page", "").with(Navigates),
		action("forward", "Go forward a page", "").with(Navigates),
		action("reload", "Load the page again", "It also recovers a tab that has hung or crashed."),
		action("dialog", "Answer an alert, confirm, prompt or leave-page dialog", "",
			needs("answer", "what to answer").oneOf("accept", "dismiss"), takes("text", "the reply to a prompt")),
		{
			Name:   "wait",
			Group:  Acting,
			Access: Agents,
			Traits: onPage | RunsCode | RelaysDenials,
			About:  "Wait for text, a URL, a response or an approval",
			Help:   "With no condition, it waits until the page has stopped showing that it is busy.",
			Params: []Param{
				takes("target", "until this element shows"),
				option("text", "TEXT", "until the page shows this text"),
				option("gone", "TEXT|TARGET", "until this text or element no longer shows"),
				option("url", "GLOB", "until the URL or its path matches"),
				option("response", "REQUEST", "until a request such as 'GET /report' is answered"),
				option("approval", "ID", "until a person decides; gives the outcome of what was held"),
			},
			Timeout: 2 * DefaultTimeout,
		},
		{
			Name: "tabs", Group: Acting, Access: Agents,
			Traits: onPage | StaysOnPage | ShowsAllTabs,
			About:  "List the session's tabs",
		},
		{
			Name:   "tab",
			Group:  Acting,
			Access: Agents,
			Traits: onPage | Acts | Navigates,
			About:  "Switch to a tab, open one or close one",
			Help:   "  belay tab 2\n  belay tab new https://example.com\n  belay tab close 2",
			Params: []Param{
				{
					Name:       "which",
					Value:      "ID|new|close",
					About:      "a tab's id, new or close",
					Positional: true,
					Required:   true,
				},
				{Name: "subject", Value: "URL|ID", About: "what to open or close", Positional: true},
			},
		},
		{
			Name: "close", Group: Acting, Access: Agents,
			Traits: EndsSession | Scriptable | Delivers | NeedsNoPolicy,
			About:  "Close the session, with its tabs and cookies",
		},
	}
}
