package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"belay/internal/client/wire"
	"belay/internal/op"
)

func TestTheDocumentIsValidAndDescribesCallsAndAnswers(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(Document())
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for name, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) == 0 {
			t.Errorf("the schema %s is empty", name)
		}
	}
	input := func(name, body string) *openapi3filter.RequestValidationInput {
		request, item := httptest.NewRequest(
			http.MethodPost, wire.PathOf(name), strings.NewReader(body),
		), document.Paths.Value(
			wire.PathOf(name),
		)
		request.Header.Set("Content-Type", "application/json")
		return &openapi3filter.RequestValidationInput{
			Request: request, Route: &routers.Route{Spec: document, PathItem: item, Operation: item.Post},
			Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}
	}
	for _, c := range []struct {
		name, body string
		valid      bool
	}{
		{"click", `{"args": {"target": "@e1", "double": true}, "session": "a", "timeout": "3s"}`, true},
		{"click", `{"args": {}}`, false},
		{"click", `{"args": {"target": "@e1", "risk": "none"}}`, false},
		{"start", `{"args": {"task": "a.yaml", "source": "eA==", "input": {"n": 2}}, "binding": {"read_only": true}}`, true},
		{"start", `{"args": {"task": "a.yaml"}}`, false},
		{"upload", `{"args": {"target": "@e1"}, "files": [{"name": "a.txt", "data": "eA=="}]}`, true},
		{"status", `{"dir": "/"}`, false},
	} {
		if err := openapi3filter.ValidateRequest(t.Context(), input(c.name, c.body)); (err == nil) != c.valid {
			t.Errorf("%s %s: %v", c.name, c.body, err)
		}
	}
	held := op.Failure(op.Waiting("held", "it is held"))
	held.Approval, held.Value, held.File = &op.Approval{ID: "a1"}, []int{1}, &op.File{Data: []byte("a")}
	for status, result := range map[int]op.Result{
		200: op.OK("a"), 202: held, 400: op.Failure(op.Invalid("a", "b")), 403: op.Failure(op.Denied("a", "b")),
		409: op.Failure(op.Unknown("a", "b")), 422: op.Failure(op.Failed("a", "b")), 429: op.Failure(errFlood("calls")),
	} {
		a := answerOf(wire.Answer{Result: result, Delivered: []wire.Carried{{Name: "a", Data: []byte("a")}}})
		err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input("click", ""),
			Status:                 a.Status,
			Header:                 http.Header{"Content-Type": {"application/json"}},
			Body:                   io.NopCloser(bytes.NewReader(a.Body)),
		})
		if err != nil || a.Status != status {
			t.Errorf("%s is answered %d: %v", result.Status, a.Status, err)
		}
	}
}

func TestAFloodIsCountedAgainstTheAddressThatAProxyVouchesFor(t *testing.T) {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.RemoteAddr, request.Header["X-Forwarded-For"] = "127.0.0.1:1", []string{"127.0.0.2", "127.0.0.3, 127.0.0.4"}
	if direct, proxied := (&Endpoint{}).addressOf(
		request,
	), (&Endpoint{proxied: true}).addressOf(
		request,
	); direct != "127.0.0.1" ||
		proxied != "127.0.0.4" {
		t.Errorf("got %s and %s", direct, proxied)
	}
}

func TestOnlyTheSameTokenAndKeyOpenAnAnswer(t *testing.T) {
	sealed := sealer{"token", "key"}.seal(answer{200, json.RawMessage(`"<a>"`)})
	for s, want := range map[sealer]bool{{"token", "key"}: true, {"other", "key"}: false, {"token", "other"}: false} {
		if a, ok := s.open(sealed); ok != want || ok && string(a.Body) != `"<a>"` {
			t.Errorf("%v: got %s, %v", s, a.Body, ok)
		}
	}
}

func TestAKeyedCallOutlastsItsCallerOnlyWhileItIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		left, wanted, began := make(chan struct{}), make(chan struct{}), time.Now()
		go cancelWhenUnwanted(ctx, cancel, left, wanted)
		time.Sleep(time.Hour)
		close(left)
		time.Sleep(gracePeriod / 2)
		wanted <- struct{}{}
		if <-ctx.Done(); time.Since(began) != time.Hour+gracePeriod/2+gracePeriod {
			t.Errorf("it was cancelled after %s", time.Since(began))
		}
	})
}

func TestARenewedCertificateIsTakenAndABrokenOneIsNot(t *testing.T) {
	path, written := filepath.Join(t.TempDir(), "pair.pem"), time.Now()
	pair := &keyPair{cert: path, key: path}
	for _, serial := range []int64{1, 2, 0} {
		public, key, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
		signed, _ := x509.CreateCertificate(rand.Reader, template, template, public, key)
		private, _ := x509.MarshalPKCS8PrivateKey(key)
		content := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
		if serial != 0 {
			content = append(content, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})...)
		}
		written = written.Add(time.Minute)
		os.WriteFile(path, content, 0o600)
		os.Chtimes(path, written, written)
		if got, err := pair.current(nil); err != nil || got.Leaf.SerialNumber.Int64() != cmp.Or(serial, 2) {
			t.Fatalf("after writing %d: %v", serial, err)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	for _, body := range []string{"", "null", `{"args": {"a": 1}, "timeout": "1s"} `, `{"files": [{"data": "eA=="}]}`, "{}{}", "{"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, timeout, err := parseEnvelope(body)
		if err == nil &&
			(len(bytes.TrimSpace(body)) > 0 && !json.Valid(bytes.TrimSpace(body)) || timeout < 0 ||
				timeout > maxCallTimeout) ||
			err != nil && !op.HasCode(err, "bad_request") {
			t.Errorf("%q gives %v, %v", body, timeout, err)
		}
	})
}
