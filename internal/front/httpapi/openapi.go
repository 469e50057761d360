package httpapi

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/state/store"
)

const documentPath = "/v1/openapi.json"

type object = map[string]any

// Document is the API's OpenAPI 3.1 description.
func Document() []byte {
	paths := object{
		eventsPath: object{"get": object{
			"operationId": "events",
			"summary":     "Follow runs, approvals and alerts, as server-sent events",
			"description": "The first event is `ready`, or `reset` if events since Last-Event-ID are no longer kept. The data of each later one is an Event.",
			"parameters": []object{
				parameter("Last-Event-ID", "header", "go on after this event"),
				parameter("tenant", "query", "only this tenant's"),
			},
			"responses": object{
				"200": object{
					"description": "the stream",
					"content":     object{"text/event-stream": object{"schema": object{"type": "string"}}},
				},
				"default": ref("responses/refused"),
			},
		}},
		wire.WorkspacesPath + "{hash}": object{"put": object{
			"operationId": "put_workspace",
			"summary":     "Keep a workspace, for calls to name by its hash",
			"parameters": []object{
				parameter("hash", "path", "the SHA-256 of the body, in hex"),
				parameter("tenant", "query", "whose it is"),
			},
			"requestBody": object{"required": true, "content": asJSON(closed(object{
				"format": object{"const": 1},
				"files":  object{"type": "object", "description": "by path", "additionalProperties": base64Text()},
			}, "format", "files"))},
			"responses": object{"200": ref("responses/ok"), "default": ref("responses/refused")},
		}},
		documentPath: object{"get": object{
			"operationId": "openapi",
			"summary":     "This document",
			"security":    []object{},
			"responses": object{
				"200": object{"description": "this document", "content": asJSON(object{"type": "object"})},
			},
		}},
	}
	responses, each := object{}, object{}
	for _, r := range []struct{ status, name, about string }{
		{"200", "ok", "It happened, and was checked"},
		{"202", "waiting", "A person is needed. Follow it with wait, and the approval's id"},
		{"400", "invalid", "A wrong call. Nothing was done"},
		{"401", "bad_token", "No token, or one that is unknown, expired or revoked"},
		{"403", "denied", "The policy, a person or the token's rights said no"},
		{"409", "unknown", "The outcome is not known. Repeat it only with the same Idempotency-Key"},
		{"412", "unknown_workspace", "Put the workspace first"},
		{"413", "body_too_large", "The body is too large"},
		{"422", "failed", "It did not happen, or an expectation was not met"},
		{"429", "too_many_requests", "Nothing was done. Wait for Retry-After"},
		{"default", "refused", "The result says why"},
	} {
		responses[r.name] = object{"description": r.about, "content": asJSON(ref("schemas/Result"))}
		each[r.status] = ref("responses/" + r.name)
	}
	for _, spec := range Operations() {
		paths[wire.PathOf(spec.Name)] = object{"post": operationOf(spec, each)}
	}
	document, _ := json.Marshal(object{ // plain values always encode
		"openapi": "3.1.0",
		"info": object{
			"title":       "belay",
			"version":     wire.Version(),
			"description": "Each operation answers with the object that the command line prints for --json.",
		},
		"security": []object{{"token": []string{}}},
		"paths":    paths,
		"components": object{
			"securitySchemes": object{
				"token": object{"type": "http", "scheme": "bearer", "description": "From belay token create"},
			},
			"parameters": object{
				"key": parameter(wire.KeyHeader, "header",
					"with the same key and body, the first answer is given again for 24 hours"),
			},
			"responses": responses,
			"schemas": object{
				"Result":  schemaOf[wire.Answer](),
				"Event":   schemaOf[store.Event](),
				"Binding": schemaOf[wire.Binding](),
				"File":    schemaOf[wire.Carried](),
			},
		},
	})
	return document
}

func operationOf(spec op.Spec, responses object) object {
	args, required := object{}, []string{}
	for _, p := range spec.Params {
		if spec.Has(op.SendsFiles) && p.Name == "file" {
			continue
		}
		// The command line reads a file that is named. Here the caller sends it.
		named := slices.ContainsFunc(spec.Params,
			func(other op.Param) bool { return other.Name == p.From && other.Required })
		args[p.Name] = schemaOfParam(p)
		if p.Required || named {
			required = append(required, p.Name)
		}
	}
	fields := object{
		"args":      closed(args, required...),
		"session":   text("an isolated browser session (default: default)"),
		"tenant":    text("default: the token's"),
		"timeout":   text("how long it may take, such as 30s"),
		"workspace": text("the hash of a workspace that has been put (default: the session's last)"),
		"binding":   ref("schemas/Binding"),
		"vouch":     object{"type": "boolean", "description": "an operator's token makes the binding's task trusted"},
	}
	var needed []string
	if len(required) > 0 {
		needed = append(needed, "args")
	}
	if spec.Has(op.SendsFiles) {
		fields["files"] = object{"type": "array", "items": ref("schemas/File")}
		needed = append(needed, "files")
	}
	roles, who := spec.Roles(), "Only the machine's own operator may call it."
	if len(roles) > 0 {
		who = "Roles: " + strings.Join(roles, ", ") + "."
	}
	return object{
		"operationId": strings.ReplaceAll(spec.Name, " ", "_"),
		"summary":     spec.About,
		"description": strings.TrimSpace(who + "\n\n" + spec.Help),
		"tags":        []op.Group{spec.Group},
		"x-roles":     append([]string{}, roles...),
		"parameters":  []object{ref("parameters/key")},
		"requestBody": object{
			"required": len(needed) > 0,
			"content":  asJSON(closed(fields, needed...)),
		},
		"responses": responses,
	}
}

func schemaOfParam(p op.Param) object {
	schema := map[op.Type]object{
		op.Text:   {"type": "string"},
		op.Switch: {"type": "boolean"},
		op.Number: {"type": "integer"},
		op.List:   {"type": "array", "items": object{"type": "string"}},
		op.Pairs:  {"type": "object"},
		op.Bytes:  base64Text(),
	}[p.Type]
	schema["description"] = p.About
	if len(p.Choices) > 0 {
		schema["enum"] = p.Choices
	}
	return schema
}

func schemaOf[T any]() *jsonschema.Schema {
	var statuses []any
	for _, status := range []op.Status{
		op.StatusOK, op.StatusFailed, op.StatusInvalid, op.StatusDenied, op.StatusWaiting, op.StatusUnknown,
	} {
		statuses = append(statuses, status)
	}
	schema, _ := jsonschema.For[T](
		&jsonschema.ForOptions{
			TypeSchemas: map[reflect.Type]*jsonschema.Schema{ // the document's test shows that each type has one
				reflect.TypeFor[[]byte]():    {Type: "string", ContentEncoding: "base64"},
				reflect.TypeFor[op.Status](): {Type: "string", Enum: statuses},
				reflect.TypeFor[any]():       {Description: "any value"},
			},
		},
	)
	return schema
}

func ref(name string) object { return object{"$ref": "#/components/" + name} }

func text(about string) object { return object{"type": "string", "description": about} }

func base64Text() object { return object{"type": "string", "contentEncoding": "base64"} }

func asJSON(schema object) object { return object{"application/json": object{"schema": schema}} }

func closed(properties object, required ...string) object {
	return object{
		"type":                 "object",
		"properties":           properties,
		"required":             append([]string{}, required...),
		"additionalProperties": false,
	}
}

func parameter(name, in, about string) object {
	return object{
		"name":        name,
		"in":          in,
		"description": about,
		"required":    in == "path",
		"schema":      object{"type": "string"},
	}
}
