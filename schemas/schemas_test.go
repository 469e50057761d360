// Package schemas_test holds the published JSON Schemas to the parsers.
package schemas_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/rules/yamlfile"
)

func load(t *testing.T, name string) *jsonschema.Resolved {
	t.Helper()
	var schema jsonschema.Schema
	data, _ := os.ReadFile(name)
	if err := json.Unmarshal(data, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

// parserFields lists the path of each field that the parser reads into a type.
func parserFields(kind reflect.Type, prefix string, into map[string]bool) {
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		parserFields(kind.Elem(), prefix, into)
	case reflect.Struct:
		for field := range kind.Fields() {
			if name := field.Tag.Get("yaml"); name != "" {
				into[prefix+name] = true
				parserFields(field.Type, prefix+name+".", into)
			}
		}
	}
}

func schemaFields(root, s *jsonschema.Schema, prefix string, into map[string]bool) {
	if s == nil {
		return
	}
	for name, property := range s.Properties {
		into[prefix+name] = true
		schemaFields(root, property, prefix+name+".", into)
	}
	for _, inner := range append([]*jsonschema.Schema{s.Items, s.AdditionalProperties,
		root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]}, s.AnyOf...) {
		schemaFields(root, inner, prefix, into)
	}
}

func TestSchemasHaveTheParsersFields(t *testing.T) {
	for name, kind := range map[string]reflect.Type{"task.json": reflect.TypeFor[task.Task](),
		"policy.json": reflect.TypeFor[policy.Policy]()} {
		root, read, published := load(t, name).Schema(), map[string]bool{"version": true}, map[string]bool{}
		parserFields(kind, "", read)
		schemaFields(root, root, "", published)
		for _, path := range slices.Concat(slices.Sorted(maps.Keys(read)), slices.Sorted(maps.Keys(published))) {
			if read[path] != published[path] {
				t.Errorf("%s: the parser reads %s: %t, and the schema has it: %t", name, path, read[path],
					published[path])
			}
		}
	}
}

func agree(t *testing.T, schema *jsonschema.Resolved, source string, parseErr error, valid bool) {
	t.Helper()
	root, err := yamlfile.Parse("file", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	var value any
	data, _ := json.Marshal(root.JSON())
	json.Unmarshal(data, &value)
	if err := schema.Validate(value); (err == nil) != valid || (parseErr == nil) != valid {
		t.Errorf("the schema says %v and the parser %v, of:\n%s", err, parseErr, source)
	}
}

func TestTasksAreJudgedAlike(t *testing.T) {
	const head, done = "version: 1\nname: a\ngoal: b\nstart: https://a.example\n", "done: {at: landed, text: ok}\n"
	cases := map[string]bool{
		head + done:                    true,
		head:                           false,
		head + "output: {type: array}": true,
		head + "downloads: {to: out, types: pdf, min: 2}": true,
		head + "done: {helper: h}":                        true,
		head + "done: {at: landed}":                       false,
		head + "done: {helper: h, at: landed, text: ok}":  false,
		strings.Replace(head, "1", "2", 1) + done:         false,
		strings.Replace(head, "https", "file", 1) + done:  false,
		done: false,
	}
	for more, valid := range map[string]bool{
		"allow: https://a.example\nassets: public\nsecrets: [s]\nactions: [click]\naccount: me\nhelper: h\nin_page: true": true,
		"limits: {steps: 1, time: 1h30m, cost: 0.5}": true, "limits: {steps: 0}": false, "limits: {time: soon}": false,
		"limits: {cost: -1}": false,
		"login: {signed_in: text=Out, origins: [https://id.example], helper: h}": true, "login: {helper: h}": false,
		"inputs: {n: {type: integer}}": true, "inputs: {n: integer}": false, "alow: []": false,
		"writes: [{request: POST /a, then: approve, once: [id], ignore: t, when: {a: 1}, require: {b: {min: 1, max: 2}, c: {one_of: [x]}, d: {pattern: x}}}]": true,
		"writes: [{request: POST /a}]": false, "writes: [{then: allow}]": false,
		"writes: [{request: POST /a, then: maybe}]":                    false,
		"writes: [{request: POST /a, then: allow, require: {a: [1]}}]": false,
		"writes: [{request: POST /a, then: allow, require: {a: {}}}]":  false,
	} {
		cases[head+done+more] = valid
	}
	examples, _ := filepath.Glob("../examples/*/task.yaml")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range examples {
		source, _ := os.ReadFile(path)
		cases[string(source)] = true
	}
	schema := load(t, "task.json")
	for source, valid := range cases {
		_, err := task.Parse("file", []byte(source))
		agree(t, schema, source, err, valid)
	}
}

func TestPoliciesAreJudgedAlike(t *testing.T) {
	schema := load(t, "policy.json")
	for more, valid := range map[string]bool{
		"": true, "mode: report\nallow: [public, loopback]\nremote: http://127.0.0.1:3000\ntrust_ca: ca.pem": true, "mode: lax": false,
		"sites: [{origin: https://a.example, automation: robots, cleared_by: me, in_page: false, end_tls: true, writes: [{control: text=Pay, then: deny}]}]": true,
		"sites: [{automation: allowed}]": false, "sites: [{origin: https://a.example, automation: some}]": false,
		"tenants: {a: {allow: [public]}}": true, "tenants: {a: {remote: []}}": false,
		"files: {upload_from: [/a], max_size: 5MB}\napprovals: {expire: 5m}\nlogins: {lifetime: 7d}\ntripwire: {denials: 0}\nrecovery: {wait: 0s}": true,
		"trace: {retention: 30d, sample: 0.1, bodies: true}": true, "trace: {sample: 2}": false,
		"approvals: {expire: 5}": false, "site: []": false,
	} {
		source := "version: 1\n" + more
		_, err := policy.Parse("file", []byte(source))
		agree(t, schema, source, err, valid)
	}
}
