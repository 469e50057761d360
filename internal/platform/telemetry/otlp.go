package telemetry

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// message is an OTLP message, which can be written in either of that protocol's encodings.
type message []field

// field has its number and JSON name from opentelemetry-proto's trace.proto. Its value is
// a string, an id as []byte, an enum as int, a time.Time, a message or a []message.
type field struct {
	number uint64
	name   string
	value  any
}

const (
	kindInternal = 1
	kindServer   = 2
	statusError  = 2
)

func exportRequest(resource []attribute, batch []span) message {
	spans := make([]message, len(batch))
	for i, s := range batch {
		kind := kindServer
		if s.nested {
			kind = kindInternal
		}
		spans[i] = message{
			{1, "traceId", s.trace[:]},
			{2, "spanId", s.span[:]},
			{5, "name", s.name},
			{6, "kind", kind},
			{
				7,
				"startTimeUnixNano",
				s.start,
			},
			{8, "endTimeUnixNano", s.start.Add(s.took)},
			{9, "attributes", keyValues("belay.", s.attributes)},
		}
		if s.parent != (spanID{}) {
			spans[i] = append(spans[i], field{4, "parentSpanId", s.parent[:]})
		}
		if s.failed {
			spans[i] = append(spans[i], field{15, "status", message{{3, "code", statusError}}})
		}
	}
	return message{{1, "resourceSpans", []message{{
		{1, "resource", message{{1, "attributes", keyValues("", resource)}}},
		{2, "scopeSpans", []message{{{1, "scope", message{{1, "name", "belay"}}}, {2, "spans", spans}}}},
	}}}}
}

func keyValues(prefix string, attributes []attribute) (list []message) {
	for _, a := range attributes {
		list = append(list, message{{1, "key", prefix + a.name}, {2, "value", message{{1, "stringValue", a.value}}}})
	}
	return list
}

func (m message) appendProtobuf(out []byte) []byte {
	const varint, fixed64, sized = 0, 1, 2
	for _, f := range m {
		tag := func(wireType uint64) []byte { return binary.AppendUvarint(out, f.number<<3|wireType) }
		put := func(data []byte) { out = append(binary.AppendUvarint(tag(sized), uint64(len(data))), data...) }
		switch value := f.value.(type) {
		case string:
			put([]byte(strings.ToValidUTF8(value, "\ufffd"))) // or a collector refuses the whole batch
		case []byte:
			put(value)
		case int:
			out = binary.AppendUvarint(tag(varint), uint64(value))
		case time.Time:
			out = binary.LittleEndian.AppendUint64(tag(fixed64), uint64(value.UnixNano()))
		case message:
			put(value.appendProtobuf(nil))
		case []message:
			for _, item := range value {
				put(item.appendProtobuf(nil))
			}
		}
	}
	return out
}

func (m message) appendJSON(out []byte) []byte {
	out = append(out, '{')
	for i, f := range m {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, `"`+f.name+`":`...)
		switch value := f.value.(type) {
		case []byte:
			out = fmt.Appendf(out, `"%x"`, value)
		case time.Time:
			out = fmt.Appendf(out, `"%d"`, value.UnixNano())
		case message:
			out = value.appendJSON(out)
		case []message:
			out = append(out, '[')
			for i, item := range value {
				if i > 0 {
					out = append(out, ',')
				}
				out = item.appendJSON(out)
			}
			out = append(out, ']')
		default:
			plain, _ := json.Marshal(value) // a string or an int
			out = append(out, plain...)
		}
	}
	return append(out, '}')
}
