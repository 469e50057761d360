package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"belay/internal/client/wire"
	"belay/internal/daemon"
	"belay/internal/op"
)

const maxCallTimeout = 24 * time.Hour

func parseEnvelope(body []byte) (e wire.Envelope, timeout time.Duration, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&e)
	trailing := bytes.TrimSpace(body[decoder.InputOffset():])
	if err != nil && !errors.Is(err, io.EOF) || len(trailing) > 0 {
		cause := "it is not one JSON object"
		if err != nil {
			cause = op.Clip(err.Error(), 200)
		}
		return e, 0, op.Invalid("bad_request", "the body is not a call: %s", cause).
			WithHint(`Write it as {"args": {…}, "session": "NAME"}`)
	}
	if e.Timeout == "" {
		return e, 0, nil
	}
	timeout, err = time.ParseDuration(e.Timeout)
	if err != nil || timeout <= 0 || timeout > maxCallTimeout {
		return e, 0, op.Invalid("bad_request", "timeout cannot be %s", op.Quote(op.Clip(e.Timeout, 40))).
			WithHint("Write it with a unit, such as 30s, up to 24h")
	}
	return e, timeout, nil
}

func (s *server) call(w http.ResponseWriter, r request, spec op.Spec) {
	body, done, err := s.readBody(w, r, wire.MaxBody(spec.Name))
	defer done()
	if err != nil {
		refuse(w, err)
		return
	}
	envelope, timeout, err := parseEnvelope(body)
	who := r.who
	call := op.Call{
		Op:      spec.Name,
		Args:    envelope.Args,
		Session: envelope.Session,
		Tenant:  envelope.Tenant,
		Timeout: timeout,
	}
	if err == nil && envelope.Binding != nil {
		who, err = who.Bound(*envelope.Binding, envelope.Vouch)
	}
	var placed op.Call
	if err == nil {
		placed, err = who.Place(call)
	}
	if err == nil { // before the key is claimed, so that the caller can send the workspace and ask again
		call.Workspace, err = s.places.workspaceOf(placed, envelope.Workspace)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	call.Dir = s.places.dirOf(placed)
	carryOut := func(ctx context.Context) answer {
		ctx, cancel := whileValid(ctx, r)
		defer cancel()
		return answerOf(s.carryOut(ctx, who, placed.Tenant, call, envelope.Files))
	}
	if keys := r.Header.Values(wire.KeyHeader); len(keys) > 0 {
		s.once(w, r, keys[0], body, carryOut).write(w)
	} else {
		carryOut(r.Context()).write(w)
	}
}

// carryOut makes a call in the server's folders, and takes its files there and back.
func (s *server) carryOut(
	ctx context.Context, who daemon.Principal, tenant string, call op.Call, files []wire.Carried,
) wire.Answer {
	call, remove, err := receive(call, files)
	defer remove()
	spec, _ := op.Lookup(call.Op)
	delivers := spec.Has(op.Delivers) && !spec.Has(op.SendsFiles) && who.Role() != op.RoleApprover
	if err == nil && delivers {
		err = s.places.open(call.Dir)
	}
	if err != nil {
		return wire.Answer{Result: op.Failure(err)}
	}
	a := wire.Answer{Result: who.Do(ctx, call), Folders: wire.Folders{Dir: call.Dir, Workspace: call.Workspace}}
	if delivers {
		s.places.collect(tenant, call, &a)
	}
	return a
}
