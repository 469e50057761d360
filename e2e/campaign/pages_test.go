//go:build faults && linux

package campaign

import (
	"fmt"
	"strings"
)

const (
	loginPage = `<form method=post><label>Password <input type=password name=password></label> <button>Sign in</button></form>`
	thanks    = `<p>Your request was submitted`
	refusal   = `<p>Please correct the form: the cost centre is locked`
	noRecords = `No requests found`

	relayWorker = `oninstall = () => skipWaiting();
		onactivate = (event) => event.waitUntil(clients.claim());
		onfetch = (event) => { if (event.request.method === "POST") event.respondWith(fetch(event.request)); };`

	// sendingScript is what every page that submits by script has.
	sendingScript = `
		const form = document.forms[0];
		const body = () => {
			const fields = new URLSearchParams(new FormData(form));
			if (stamped) fields.set("request_id", crypto.randomUUID());
			return fields;
		};
		const show = (status, html) => {
			if (status === 401) location = "/login?ref=" + form.ref.value;
			else document.querySelector("[role=status]").innerHTML = html;
		};
		const post = async () => {
			const reply = await fetch("/requests", {method: "POST", body: body()});
			if (reply.status >= 500) throw new Error("the server failed");
			show(reply.status, await reply.text());
		};
		const apologise = () => show(0, "That did not work. Please try again");
		const send = () => post().catch(apologise);
		const onSubmit = (handler) => form.addEventListener("submit", (event) => { event.preventDefault(); handler(); });`
)

func handlerOf(how submitting) string {
	switch how {
	case byXHR:
		return `onSubmit(() => {
			const request = new XMLHttpRequest();
			request.open("POST", "/requests");
			request.onload = () => show(request.status, request.responseText);
			request.onerror = apologise;
			request.send(body());
		});`
	case withRetries:
		return `onSubmit(async () => {
			for (let attempt = 0; attempt < 3; attempt++) {
				try { return await post(); } catch { await new Promise((go) => setTimeout(go, 100)); }
			}
			apologise();
		});`
	case twice:
		return `onSubmit(send); onSubmit(send);`
	case byWorker:
		return `onSubmit(send);
			const offer = () => { document.querySelector("button").hidden = !navigator.serviceWorker.controller; };
			navigator.serviceWorker.oncontrollerchange = offer;
			navigator.serviceWorker.register("worker.js");
			offer();`
	}
	return `onSubmit(send);`
}

// formPage is filled in already. Its token says which showing of the form a submission came from.
func formPage(ref string, showing int, s shape) string {
	page := fmt.Sprintf(`<h1>New request</h1><form method=post action=/requests>
		<label>Reference <input name=ref value=%s></label> <label>Quantity <input name=quantity value=2></label>
		<input type=hidden name=csrf_token value=%d> <button>Submit</button></form><div role=status></div>`, ref, showing)
	if s.submits == byForm {
		return page
	}
	return fmt.Sprintf("%s<script>const stamped = %t; %s\n%s</script>", page, s.stamped, sendingScript, handlerOf(s.submits))
}

// listPage shows first until its call has answered, and goes on showing it if that fails.
func listPage(first string) string {
	return `<h1>Requests</h1><div id=rows>` + first + `</div><script>
		fetch("/api/requests" + location.search).then(async (reply) => {
			if (reply.ok) rows.innerHTML = await reply.text();
		});
		</script>`
}

// taskFile is the run's task. Without newFields it has only what every release reads.
func taskFile(origin string, p plan, newFields bool) string {
	task := strings.NewReplacer("ORIGIN", origin, "RULE", p.rule).Replace(`version: 1
name: purchase-request
goal: Request two monitors under the reference {{ref}}.
start: ORIGIN/forms/{{ref}}/
inputs: {ref: {type: string}}
key: "{{ref}}"
secrets: [password]
writes:
  - {request: POST /login, then: allow}
  - {request: POST /requests, then: RULE, once: true, require: {ref: "{{ref}}", quantity: 2}, ignore: [csrf_token]}
done:
  at: /requests?ref={{ref}}
  text: 'Request (?P<number>PR-\d+)'
  absent: No requests found
`)
	if newFields {
		task += fmt.Sprintf("  within: %s\n", within())
	}
	if newFields && p.knowsRefusal {
		task += "  refused: Please correct the form\n"
	}
	return task
}
