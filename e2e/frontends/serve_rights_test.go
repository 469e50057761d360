package frontends

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/client/wire"
	"belay/internal/eval/demo"
	"belay/internal/front/console"
	"belay/internal/front/httpapi"
	"belay/internal/op"
	"belay/internal/platform/pack"
)

// whoMay is written apart from the daemon's own table, so that a new operation fails here until someone has chosen.
func whoMay(t *testing.T, spec op.Spec) []string {
	for roles, names := range map[string]string{
		"agent approver operator": "status, batch status, batch list, trace, trace list, trace show, trace verify, trace export, helper list, daemon status",
		"approver operator":       "approvals, approve, reject, console, sessions, alerts, freezes, quarantine list, helper inspect",
		"operator": "task trust, secret set, secret list, secret remove, login, logins, revoke, freeze, unfreeze, quarantine release, quarantine discard, " +
			"alerts resolve, alerts reopen, sessions revoke, rerun, reconcile, reads, reads remove",
		"": "backup, trace prune, daemon stop, token create, token list, token revoke",
	} {
		if slices.Contains(strings.Split(names, ", "), spec.Name) {
			return strings.Fields(roles)
		}
	}
	if spec.Group == op.Operator || spec.Group == op.Running {
		t.Errorf("say here which roles may call %s", spec.Name)
	}
	return []string{"agent", "operator"}
}

// victim is a tenant with one of everything. All its text has the word "private".
type victim struct {
	ids  map[string]string
	task string
}

// argsFor names what is the victim's wherever an operation takes an id, and fills in the rest.
func (v victim) argsFor(t *testing.T, spec op.Spec) op.Args {
	args := op.Args{}
	for _, p := range spec.Params {
		id, isID := v.ids[spec.Name+":"+p.Name]
		if !isID {
			id, isID = v.ids[p.Name]
		}
		switch {
		case isID:
			args[p.Name] = id
		case slices.Contains([]string{"id", "ids"}, p.Name) && p.Type != op.Number:
			t.Errorf("say here what kind of id %s takes", spec.Name)
		case p.From == "task":
			args[p.Name] = base64.StdEncoding.EncodeToString([]byte(v.task))
		case !p.Required:
		case len(p.Choices) > 0:
			args[p.Name] = p.Choices[0]
		default:
			args[p.Name] = "eA=="
		}
	}
	return args
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestEveryRouteKeepsToItsTokenRoleAndTenant(t *testing.T) {
	t.Parallel()
	machine := harness.New(t)
	machine.Policy("version: 1\nqueue: {park_after: 10m}")
	s := harness.Serve(machine, "--rate", "100000")
	site, ownerToken := purchaseFor(s, "private"), s.Token("private-owner", "operator", "private")
	owner := s.As(ownerToken)
	held := site.Submit(owner, "private-ref")
	side, downloads := owner.In("private-side"), harness.NewFileSite(t)
	side.OK("open", harness.NewWitness(t, "127.0.0.1").Page("/", `<a href="`+downloads.URL+`/file/program">Get</a>`))
	side.Want(op.StatusDenied, "download", `link "Get"`)
	owner.OK("freeze", "--session", "private-side", "--reason", "private")
	batch := owner.Enqueue(site.Queued(owner, ""), owner.Rows("private", 1))
	queued := owner.AwaitBatch(batch, harness.Counts(op.RowWaiting, 1)).Rows[0].Approval
	owner.Want(op.StatusDenied, "approve", queued).Code("own_run")
	owner.Write("belay-workspace/helpers/private.ts", "// private")
	owner.OK("helper", "list").Has("private")
	workspace, _ := pack.Read(owner.Dir + "/belay-workspace")
	var alerts, quarantined []struct{ ID string }
	owner.OK("alerts").Decode(&alerts)
	owner.OK("quarantine", "list").Decode(&quarantined)
	approval, alert, download := held.Approval.ID, alerts[0].ID, quarantined[0].ID
	v := victim{task: "version: 1", ids: map[string]string{
		"run":                   held.Run,
		"approval":              approval,
		"batch":                 batch,
		"approve:id":            approval,
		"reject:id":             approval,
		"more":                  queued,
		"reconcile:id":          held.Run,
		"alerts resolve:id":     alert,
		"alerts reopen:id":      alert,
		"download:id":           download,
		"quarantine release:id": download,
		"quarantine discard:id": download,
		"sessions revoke:name":  "default",
		"secret remove:name":    "erp_password",
	}}
	standing := func() (all string) {
		for _, name := range []string{
			"approvals", "sessions", "alerts", "freezes", "secret list", "quarantine list", "status", "trace list",
			"batch list",
		} {
			reply := s.Ask("POST "+wire.PathOf(name), ownerToken, "")
			all += asJSON(reply.Value) + reply.State + "\n"
		}
		return all
	}
	before := standing()
	for _, list := range []string{"approvals", "alerts", "sessions", "freezes"} {
		machine.Operator().OK(list).Has("private")
		machine.Operator().OK(list, "--tenant", "private").Has("private")
		machine.Operator().OK(list, "--tenant", "other").Lacks("private")
	}

	tokens := map[string]string{}
	for _, role := range []string{"agent", "approver", "operator"} {
		tokens[role] = s.Token("other-"+role, role, "other")
	}
	expired := s.Token("late", "operator", "private", "--expires", "1ms")
	revoked := s.Token("gone", "operator", "private")
	revokedLogin := consoleLogin(t, s, revoked)
	s.Belay.Operator().OK("token", "revoke", "gone")
	bad := []string{"", "belay_guess", expired, revoked}
	want := func(what string, reply harness.Reply, status int, codes ...string) {
		t.Helper()
		if reply.HTTP != status || reply.Error == nil || !slices.Contains(codes, reply.Error.Code) {
			t.Errorf("%s: %d %.300s, want %d %s", what, reply.HTTP, reply.Raw, status, codes)
		}
	}

	var document struct{ Paths map[string]map[string]any }
	json.Unmarshal([]byte(s.Ask("GET /v1/openapi.json", "", "").Raw), &document)
	delete(document.Paths, "/v1/openapi.json")
	if len(document.Paths) != len(httpapi.Operations())+2 {
		t.Fatalf("the document has %d paths; try any new one below", len(document.Paths))
	}
	for path, methods := range document.Paths {
		for method := range methods {
			for _, token := range bad {
				route := strings.ToUpper(method) + " " + strings.Replace(path, "{hash}", workspace.Hash(), 1)
				want(route, s.Ask(route, token, ""), http.StatusUnauthorized, "bad_token")
			}
		}
	}

	for _, spec := range httpapi.Operations() {
		route, args, roles := "POST "+wire.PathOf(spec.Name), v.argsFor(t, spec), whoMay(t, spec)
		for role, token := range tokens {
			what := role + " " + route
			want(what, s.Ask(route, token, asJSON(wire.Envelope{Args: args, Tenant: "private"})), http.StatusForbidden,
				"wrong_tenant")
			want(what,
				s.Ask(route, token, asJSON(wire.Envelope{Args: args, Binding: &wire.Binding{Tenant: "private"}})),
				http.StatusForbidden, "wrong_tenant")
			want(what, s.Ask(route, token, asJSON(wire.Envelope{Args: args, Workspace: workspace.Hash()})),
				http.StatusPreconditionFailed, "unknown_workspace")
			if !slices.Contains(roles, role) { // each in its own session, or the tripwire would answer for the rest
				want(
					what,
					s.Ask(route, token,
						asJSON(wire.Envelope{Args: args, Session: strings.ReplaceAll(spec.Name, " ", "-")})),
					http.StatusForbidden,
					"operator_only",
					"wrong_role",
				)
				continue
			}
			reply := s.Ask(route, token, asJSON(wire.Envelope{Args: args}))
			namesAnID := slices.ContainsFunc(slices.Collect(maps.Keys(args)),
				func(name string) bool { return v.ids[name] != "" || name == "id" })
			err := reply.Err()
			if op.HasCode(err, "operator_only") || op.HasCode(err, "wrong_role") || op.HasCode(err, "internal") {
				t.Errorf("%s: %s", what, reply.Raw)
			}
			if strings.Contains(reply.Raw, "private") || namesAnID && reply.Status == op.StatusOK {
				t.Errorf("%s reaches the other tenant: %s", what, reply.Raw)
			}
			if spec.Group == op.Operator {
				want(
					what+", bound",
					s.Ask(route, token,
						asJSON(wire.Envelope{Args: args, Binding: &wire.Binding{Name: spec.Name}, Vouch: true})),
					http.StatusForbidden,
					"operator_only",
				)
			}
		}
	}
	put := "PUT " + wire.WorkspacesPath + workspace.Hash()
	want(put, s.Ask(put, tokens["approver"], string(workspace)), http.StatusForbidden, "wrong_role")
	for _, token := range tokens {
		want(put, s.Ask(put+"?tenant=private", token, string(workspace)), http.StatusForbidden, "wrong_tenant")
		want("events", s.Ask("GET /v1/events?tenant=private", token, ""), http.StatusForbidden, "wrong_tenant")
	}

	// Each stream is read up to an event of its own that is later than all of the victim's.
	openEvents(t, s, ownerToken, "Last-Event-ID", "0").until(`"type":"alert"`)
	intruder := s.As(tokens["agent"]).In("marker")
	intruder.Want(op.StatusDenied, "open", site.Origin, "--allow", downloads.URL)
	intruder.OK("open", downloads.URL)
	intruder.Want(op.StatusDenied, "open", site.Origin, "--allow", downloads.URL)
	openEvents(t, s, tokens["approver"], "Last-Event-ID", "0").until(`"type":"alert"`)
	marker := intruder.Want(op.StatusWaiting, "handoff", "look").Approval.ID
	for role, token := range tokens {
		seen := openEvents(t, s, token, "Last-Event-ID", "0").until(`"id":"` + marker + `"`).seen
		if strings.Contains(seen, "private") || strings.Contains(seen, "event: alert") == (role == "agent") {
			t.Errorf("the stream of an %s has:\n%s", role, seen)
		}
	}

	ownLogin := consoleLogin(t, s, ownerToken)
	logins := map[string][]string{
		"approver": consoleLogin(t, s, tokens["approver"]),
		"operator": consoleLogin(t, s, tokens["operator"]),
	}
	fillIn := strings.NewReplacer("{tenant}", "private", "{session}", "default", "{tab}", "1", "{id}", approval,
		"{name}", held.Run, "{hash}", strings.Repeat("0", 64))
	for _, pattern := range console.Routes() {
		route := fillIn.Replace(pattern)
		for what, headers := range map[string][]string{
			"no login": ownLogin[2:], "no key": slices.Concat(ownLogin[:2], ownLogin[4:]),
			"a revoked token": revokedLogin, "a bearer token": {"Authorization", "Bearer " + ownerToken},
			"another origin": slices.Concat(ownLogin, []string{"Origin", site.Origin}),
			"another host":   slices.Concat(ownLogin[:4], []string{"Host", "localhost"}),
		} {
			status, line := firstLine(t, s, route, "", headers)
			if status != http.StatusUnauthorized && status != http.StatusForbidden {
				t.Errorf("%s with %s: %d %s", route, what, status, line)
			}
		}
		refused := func(line string) bool {
			return strings.Contains(line, "wrong_tenant") || strings.Contains(line, "no_approval")
		}
		if status, line := firstLine(t, s, route, "", ownLogin); status != http.StatusOK || refused(line) {
			t.Errorf("%s, for its owner: %d %.300s", route, status, line)
		}
		for role, login := range logins {
			_, line := firstLine(t, s, route, "", login)
			if strings.Contains(line, "private") || route != pattern && !refused(line) {
				t.Errorf("%s, for another tenant's %s: %.300s", route, role, line)
			}
		}
	}
	for _, spec := range httpapi.Operations() {
		for role, login := range logins {
			for _, tenant := range []string{"", "private"} {
				reply := s.Ask(
					"POST /api/do",
					"",
					asJSON(map[string]any{"op": spec.Name, "args": v.argsFor(t, spec), "tenant": tenant}),
					login...)
				if strings.Contains(reply.Raw, "private") ||
					reply.Status == op.StatusOK && (tenant != "" || !slices.Contains(whoMay(t, spec), role)) {
					t.Errorf("the console lets an %s %s in tenant %q: %s", role, spec.Name, tenant, reply.Raw)
				}
			}
		}
	}

	for _, token := range []string{tokens["approver"], tokens["operator"]} { // with more, another handler would answer
		for _, route := range []string{"POST /v1/approve", "POST /v1/reject"} {
			want(route, s.Ask(route, token, asJSON(wire.Envelope{Args: op.Args{"id": approval}})),
				http.StatusBadRequest, "no_approval")
		}
	}

	if after := standing(); after != before || site.Received() != 0 {
		t.Errorf("the tenant was\n%s\nand is\n%s", before, after)
	}
	// What the machine's operator freezes, a tenant's cannot lift, even one that froze it first.
	owner.OK("freeze", "--site", site.Origin)
	s.Belay.Operator().OK("freeze", "--tenant", "private", "--site", site.Origin)
	owner.Want(op.StatusDenied, "unfreeze", "--site", site.Origin+"/").Code("operator_only")
	// Nor by tripping the wire in that session, before the freeze or after it.
	agentOfIts := s.As(s.Token("private-agent", "agent", "private"))
	for _, steps := range []string{"freeze trip", "trip freeze"} {
		session := strings.ReplaceAll(steps, " ", "-")
		owner.In(session).OK("open", harness.NewWitness(t, "127.0.0.1").Page("/", `<input aria-label=Word>`))
		for step := range strings.FieldsSeq(steps) {
			if step == "freeze" {
				s.Belay.Operator().OK("freeze", "--tenant", "private", "--session", session)
			} else {
				agentOfIts.In(session).Want(op.StatusDenied, "fill", "label=Word", "--secret", demo.SecretName)
			}
		}
		agentOfIts.In(session).Want(op.StatusDenied, "snapshot").Code("revoked")
		owner.Want(op.StatusDenied, "unfreeze", "--session", session).Code("operator_only")
		s.Belay.Operator().OK("unfreeze", "--tenant", "private", "--session", session)
	}
	// The machine's own token works here, but for what needs the machine.
	master, _ := os.ReadFile(s.Belay.Home + "/operator.token")
	s.As(string(master)).OK("token", "list").Has("revoked", "expired").Lacks(ownerToken)
	s.As(string(master)).Want(op.StatusInvalid, "backup", "copy").Code("not_remote")
}
