package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
)

// answer is a reply that is ready to be written, or kept.
type answer struct {
	Status int
	Body   []byte
}

// statusOf is a result's HTTP status. An unknown outcome is no 5xx, since proxies and clients repeat those unasked.
func statusOf(result op.Result) int {
	if result.Error != nil && result.Status != op.StatusUnknown {
		switch result.Error.Code {
		case op.CodeBadToken:
			return http.StatusUnauthorized
		case "unknown_operation":
			return http.StatusNotFound
		case "wrong_method":
			return http.StatusMethodNotAllowed
		case op.CodeUnknownWorkspace:
			return http.StatusPreconditionFailed
		case "body_too_large":
			return http.StatusRequestEntityTooLarge
		case "too_many_requests":
			return http.StatusTooManyRequests
		}
	}
	switch result.Status {
	case op.StatusOK:
		return http.StatusOK
	case op.StatusWaiting:
		return http.StatusAccepted
	case op.StatusInvalid:
		return http.StatusBadRequest
	case op.StatusDenied:
		return http.StatusForbidden
	case op.StatusUnknown:
		return http.StatusConflict
	}
	return http.StatusUnprocessableEntity
}

func answerOf(a wire.Answer) answer {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(a); err != nil {
		return failure(
			op.Unknown(op.CodeInternal, "the call ended as %s, and its result cannot be written: %v", a.Status, err),
		)
	}
	return answer{statusOf(a.Result), bytes.TrimSpace(body.Bytes())}
}

func failure(err error) answer { return answerOf(wire.Answer{Result: op.Failure(err)}) }

func refuse(w http.ResponseWriter, err error) { failure(err).write(w) }

func (a answer) write(w http.ResponseWriter) {
	switch a.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="belay"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	// It fails only where there are no deadlines.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.Status)
	w.Write(a.Body)
	w.Write([]byte("\n"))
}

// readBody gives a request's body. The caller calls done, even after an error, once it holds nothing of that.
func (s *server) readBody(w http.ResponseWriter, r request, limit int64) (body []byte, done func(), err error) {
	tooLarge := op.Invalid("body_too_large", "the request is larger than %d MB", limit>>20).
		WithHint("Send less at once")
	done = func() {}
	if r.ContentLength > limit {
		return nil, done, tooLarge
	}
	from := http.MaxBytesReader(w, r.Body, limit)
	body, err = io.ReadAll(io.LimitReader(from, smallBody))
	if len(body) == smallBody {
		release, refused := s.limits.bytes.take(r.token, int(cmp.Or(max(r.ContentLength, 0), limit)))
		if refused != nil {
			_, _ = io.Copy(io.Discard, from) // a client that is still sending may miss the answer
			return nil, done, refused
		}
		done = release
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), from))
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, done, tooLarge
	} else if err != nil {
		return nil, done, op.Invalid("bad_request", "the request did not arrive whole").WithHint("Send it again")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or it would end a long call
	return body, done, nil
}
