package mcp

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"belay/internal/op"
)

func TestOnlyALocalClientWithTheTokenIsServed(t *testing.T) {
	for _, c := range []struct {
		host, origin, authorization string
		want                        int
	}{
		{"127.0.0.1:9", "", "Bearer key", 0},
		{"localhost:9", "http://localhost:9", "bearer key", 0},
		{"127.0.0.1:9", "", "", http.StatusUnauthorized},
		{"127.0.0.1:9", "", "Bearer ke", http.StatusUnauthorized},
		{"127.0.0.1:9", "", "Basic key", http.StatusUnauthorized},
		{"rebound.example:9", "", "Bearer key", http.StatusForbidden},
		{"127.0.0.1:9", "http://127.0.0.1:10", "Bearer key", http.StatusForbidden},
		{"127.0.0.1:9", "null", "Bearer key", http.StatusForbidden},
	} {
		r := httptest.NewRequest(http.MethodPost, "http://"+c.host+Path, nil)
		r.Header.Set("Authorization", c.authorization)
		if c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		if status, _ := refusal(r, []string{"127.0.0.1:9", "localhost:9"}, "key"); status != c.want {
			t.Errorf("%+v got %d", c, status)
		}
	}
}

func TestItListensOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", "[::]:0", "host.example:0", "", "70000"} {
		if _, err := Listen(address); !op.HasCode(err, "bad_argument") {
			t.Errorf("%q gave %v", address, err)
		}
	}
	for _, address := range []string{"0", ":0", "localhost:0", "127.0.0.1:0"} {
		listener, err := Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
		if listener.Addr().String()[:10] != "127.0.0.1:" {
			t.Errorf("%q is served at %s", address, listener.Addr())
		}
	}
}
