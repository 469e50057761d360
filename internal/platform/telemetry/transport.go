package telemetry

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"regexp"
	"slices"
)

// transport carries the SDK's requests to the collector.
//
// The SDK is told only the endpoint's origin, as the rest may hold a key: it would drop a query or a password,
// and quote a path in its errors. And it writes ids in capitals in JSON, where the log and traceparent do not.
type transport struct {
	*http.Transport
	settings *settings
	ids      *regexp.Regexp
}

func newTransport(s *settings) transport {
	return transport{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, ForceAttemptHTTP2: true},
		settings:  s,
		ids:       regexp.MustCompile(`Id":"[0-9A-F]+"`),
	}
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	header := request.Header.Clone()
	if header.Get("Content-Type") == "application/json" {
		body = t.ids.ReplaceAllFunc(body,
			func(id []byte) []byte { return slices.Concat(id[:1], bytes.ToLower(id[1:])) })
	}
	if t.settings.gzip {
		header.Set("Content-Encoding", "gzip")
		body = compress(body)
	}
	endpoint := t.settings.endpoint
	sent, err := http.NewRequestWithContext(request.Context(), request.Method, endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	sent.Header = header
	if endpoint.User != nil && header.Get("Authorization") == "" {
		password, _ := endpoint.User.Password()
		sent.SetBasicAuth(endpoint.User.Username(), password)
	}
	return t.Transport.RoundTrip(sent)
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return packed.Bytes()
}
