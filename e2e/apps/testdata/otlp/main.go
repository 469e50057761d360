// Command otlp reads one OTLP export of spans with the OpenTelemetry Collector's own parser,
// and prints what that found as JSON. It is a module apart, so that belay's needs none of it.
package main

import (
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

func main() {
	parser := map[string]ptrace.Unmarshaler{
		"application/json":       &ptrace.JSONUnmarshaler{},
		"application/x-protobuf": &ptrace.ProtoUnmarshaler{},
	}[os.Args[1]]
	body, err := io.ReadAll(os.Stdin)
	if err != nil || parser == nil {
		log.Fatalf("nothing can be read as %s: %v", os.Args[1], err)
	}
	traces, err := parser.UnmarshalTraces(body)
	if err == nil {
		body, err = (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Stdout.Write(body)
}
