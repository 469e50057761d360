package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/e2e/harness"
	"belay/internal/op"
)

const surfaceFile = "testdata/surface.txt"

func TestAllThatTheReleaseOfferedIsStillThere(t *testing.T) {
	t.Parallel()
	now := surfaceOf(harness.New(t), "../..")
	released, err := os.ReadFile(surfaceFile)
	check(t, err)
	for line := range strings.Lines(string(released)) {
		subject, parts, _ := strings.Cut(line, ":")
		if now[subject] == nil {
			t.Errorf("%s is gone", subject)
			continue
		}
		for part := range strings.FieldsSeq(parts) {
			if !now[subject][part] {
				t.Errorf("%s has lost %s", subject, part)
			}
		}
	}
}

// surface is what a caller can rely on: each subject, such as a command, with its parts, such as flags.
type surface map[string]map[string]bool

// surfaceOf asks a binary only what a user can, so that it works on any release.
func surfaceOf(b *harness.Belay, source string) surface {
	s := surface{}
	s.addCommand(b)
	s.addMCP(b)
	s.addHelperAPI(b)
	s.addResults(b)
	b.Operator().OK("daemon", "stop")
	s.addServer(b)
	for _, file := range []string{"task", "policy"} {
		var schema any
		readJSON(b.T, filepath.Join(source, "schemas", file+".json"), &schema)
		s.addSchema(file+" file", "", schema, schema)
	}
	return s
}

func (s surface) add(subject string, parts ...string) {
	if s[subject] == nil {
		s[subject] = map[string]bool{}
	}
	for _, part := range parts {
		s[subject][strings.ReplaceAll(part, " ", "+")] = true
	}
}

func (s surface) String() string {
	var text strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(s)) {
		parts := slices.Sorted(maps.Keys(s[subject]))
		text.WriteString(strings.Join(append([]string{subject + ":"}, parts...), " ") + "\n")
	}
	return text.String()
}

func output(b *harness.Belay, args ...string) string {
	printed, err := b.Command(args...).Output()
	check(b.T, err)
	return string(printed)
}

// addCommand adds a command with its flags, and then the commands under it.
func (s surface) addCommand(b *harness.Belay, words ...string) {
	subject := strings.Join(append([]string{"command belay"}, words...), " ")
	help := output(b, append(slices.Clone(words), "--help")...)
	_, usage, _ := strings.Cut(help, "\nUsage:\n")
	commands, flags, _ := strings.Cut(usage, "\nFlags:\n")
	for _, flag := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(flags, -1) {
		s.add(subject, strings.Fields(flag[1]+" "+flag[2])...)
	}
	_, commands, _ = strings.Cut(commands, "\n\n")
	for _, command := range regexp.MustCompile(`(?m)^  ([a-z-]+)  `).FindAllStringSubmatch(commands, -1) {
		s.addCommand(b, append(slices.Clone(words), command[1])...)
	}
}

func (s surface) addMCP(b *harness.Belay) {
	transport := &sdk.CommandTransport{Command: b.Command("mcp"), TerminateDuration: time.Minute}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).
		Connect(b.T.Context(), transport, nil)
	check(b.T, err)
	defer session.Close()
	for tool, err := range session.Tools(b.T.Context(), nil) {
		check(b.T, err)
		schema, err := json.Marshal(tool.InputSchema)
		check(b.T, err)
		s.addSchema("MCP tool "+tool.Name, "", decode(b.T, string(schema)), nil)
	}
}

// addSchema adds the path of each property of a JSON Schema, and each value that it lists.
func (s surface) addSchema(subject, path string, schema, document any) {
	s.add(subject)
	if schema == nil || strings.Count(path, ".") > 6 { // a schema may hold itself
		return
	}
	if ref, ok := member(schema, "$ref").(string); ok {
		s.addSchema(subject, path, member(document, strings.Split(ref, "/")[1:]...), document)
	}
	for name, property := range object(member(schema, "properties")) {
		s.add(subject, path+name)
		s.addSchema(subject, path+name+".", property, document)
	}
	for _, value := range array(member(schema, "enum")) {
		s.add(subject, fmt.Sprint(strings.TrimSuffix(path, "."), "=", value))
	}
	inner := []any{member(schema, "items"), member(schema, "additionalProperties")}
	for _, inner := range slices.Concat(inner, array(member(schema, "anyOf")), array(member(schema, "oneOf"))) {
		s.addSchema(subject, path, inner, document)
	}
}

// addHelperAPI adds what belay.d.ts declares, and what a script really gets.
func (s surface) addHelperAPI(b *harness.Belay) {
	b.OK("helper", "new", "sample")
	types, err := os.ReadFile(filepath.Join(b.Dir, "belay-workspace", "belay.d.ts"))
	check(b.T, err)
	for _, export := range regexp.MustCompile(`export \w+ (\w+)`).FindAllSubmatch(types, -1) {
		s.add("helper types", string(export[1]))
	}
	var exports []string
	b.Stdin(`import * as belay from "belay";
		const members = ["mouse",
		"keyboard"].flatMap((name) => Object.keys(belay[name]).map((key) => name + "." + key));
		[...Object.keys(belay), ...members];`).OK("script").Decode(&exports)
	s.add("helper exports", exports...)
}

// addResults adds the fields that --json prints in a session, which the API's description leaves open.
// Those of stored things are held by TestAHomeOfTheReleaseOpensWhole.
func (s surface) addResults(b *harness.Belay) {
	site := harness.NewWitness(b.T, "127.0.0.1")
	b.Policy("version: 1\nsites: [{origin: '" + site.URL + "', writes: [{request: POST /pay, then: approve}]}]")
	page := site.Page("/", `<title>Shop</title><script>console.error("oops")</script>
		<table><tr><th>Item<tr><td>Lamp</table>
		<form method=post action=/pay><input aria-label=Amount name=amount><button>Pay</button></form>`)
	for _, args := range [][]string{
		{"open", page}, {"snapshot"}, {"read"}, {"extract", "table"}, {"js", "document.title"}, {"tabs"},
		{"network"}, {"logs"}, {"screenshot", "--out", "page.png"}, {"fill", "label=Amount", "5"},
		{"sessions"}, {"daemon", "status"}, {"freeze", "--session", "other", "--reason", "test"}, {"freezes"},
	} {
		s.addFields("result of "+args[0], "", decode(b.T, b.Operator().OK(args...).Raw))
	}
	s.addFields("result that failed", "", decode(b.T, b.Want(op.StatusFailed, "click", "@e999").Raw))
	held := b.Want(op.StatusWaiting, "click", `button "Pay"`)
	s.addFields("result that waits", "", decode(b.T, held.Raw))
	s.addFields("result of approve", "", decode(b.T, b.Operator().OK("approve", held.Approval.ID).Raw))
}

func (s surface) addFields(subject, path string, value any) {
	for name, inner := range object(value) {
		s.add(subject, path+name)
		s.addFields(subject, path+name+".", inner)
	}
	for _, item := range array(value) {
		s.addFields(subject, path, item)
	}
}

func (s surface) addServer(b *harness.Belay) {
	collector := harness.NewWitness(b.T, "127.0.0.1")
	server := harness.Serve(b.With("BELAY_METRICS_TOKEN=for-scrapes", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL))
	document := decode(b.T, server.Ask("GET /v1/openapi.json", "", "").Raw)
	for path, methods := range object(member(document, "paths")) {
		for method, operation := range object(methods) {
			subject := "route " + strings.ToUpper(method) + " " + path
			s.addSchema(subject, "", member(operation, "requestBody", "content", "application/json", "schema"), nil)
			for _, parameter := range array(member(operation, "parameters")) {
				if ref, ok := member(parameter, "$ref").(string); ok {
					parameter = member(document, strings.Split(ref, "/")[1:]...)
				}
				s.add(subject, fmt.Sprint(member(parameter, "in"), ".", member(parameter, "name")))
			}
		}
	}
	for name, schema := range object(member(document, "components", "schemas")) {
		s.addSchema("JSON of "+name, "", schema, document)
	}
	for _, route := range []string{"GET /healthz", "GET /readyz", "GET /metrics"} {
		s.add("route "+route, fmt.Sprint(server.Ask(route, "for-scrapes", "").HTTP))
	}
	b.OK("trace", "list") // so that there is a call to count
	s.addMetrics(server.Ask("GET /metrics", "for-scrapes", "").Raw)
}

// addMetrics adds each metric's type and labels, and a histogram's buckets.
func (s surface) addMetrics(page string) {
	for _, metric := range regexp.MustCompile(`(?m)^# TYPE (\w+) (\w+)`).FindAllStringSubmatch(page, -1) {
		s.add("metric "+metric[1], metric[2])
	}
	for _, sample := range regexp.MustCompile(`(?m)^(\w+)\{(.*)\}`).FindAllStringSubmatch(page, -1) {
		for label := range strings.SplitSeq(sample[2], ",") {
			name, _, _ := strings.Cut(label, "=")
			if name == "version" || name == "op" || name == "status" { // their values depend on the run
				label = name
			}
			s.add("metric "+sample[1], label)
		}
	}
}
