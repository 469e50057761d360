package operation

import (
	"errors"
	"strings"

	"belay/internal/rules/policy/fields"
)

var errSOAP = errors.New("it is not a valid SOAP message")

func (m *message) claimsSOAP() bool {
	return m.mediaType == "application/soap+xml" || len(m.header("SOAPAction")) > 0
}

// readSOAP names the first element of Body, and any after it, which some servers run too.
func (m *message) readSOAP(root *element) (Call, error) {
	bodies := root.all("Body")
	if root.name != "Envelope" || len(bodies) != 1 || len(bodies[0].children) == 0 {
		return Call{}, errSOAP
	}
	if len(bodies[0].children) > fields.MaxOperations {
		return Call{}, errTooMany
	}
	m.set = m.set.Decoded(fields.Value{Kind: fields.Object}.With(root.name, root.value()), false)
	// Some servers go by the action, and never look at the element's name.
	var hints []string
	actions := append(m.header("SOAPAction"), m.params["action"], string(root.find("Header", "Action").text))
	for _, action := range actions {
		action = strings.Trim(action, "\" \t\r\n")
		if action != "" {
			hints = append(hints, action[strings.LastIndexAny(action, "/#:")+1:])
		}
	}
	var call Call
	for i, e := range bodies[0].children {
		if i > 0 && e.name == "multiRef" { // a value that the first refers to
			continue
		}
		call.Operations = append(call.Operations, Operation{
			Protocol: SOAP, Names: []string{e.name}, Hints: hints, Query: m.set.Query, Body: e.value(),
		})
	}
	return call, nil
}

func (r *replyReader) soap() Outcome {
	outcome := r.whole
	fault := r.xml().find("Body", "Fault")
	if fault.name == "" {
		return outcome
	}
	outcome.Error = tidy(string(fault.find("faultstring").text) + " " + string(fault.find("Reason", "Text").text))
	outcome.Refused = len(r.call.Operations) == 1 // one fault does not say which of several failed
	return outcome
}
