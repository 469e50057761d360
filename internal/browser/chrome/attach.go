package chrome

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// Endpoint reads BELAY_CDP: a URL, a host and port, or a port on loopback.
func Endpoint(setting string) (*url.URL, error) {
	address := setting
	if _, err := strconv.ParseUint(address, 10, 16); err == nil {
		address = "127.0.0.1:" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, endpoint.Scheme) {
		return nil, op.Invalid("bad_cdp", "BELAY_CDP is not the address of a browser").
			WithHint("Write it as http://127.0.0.1:9222")
	}
	return endpoint, nil
}

// Attach connects to a running browser, exactly once: Chrome may ask its user
// for consent to each connection, and ctx must leave time for that.
func Attach(ctx context.Context, endpoint *url.URL) (cdp.Transport, error) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	socket, err := socketURL(ctx, client, *endpoint)
	var transport cdp.Transport
	if err == nil {
		transport, err = cdp.Dial(ctx, client, socket)
	}
	if err != nil {
		return nil, op.Failed("no_chrome", "no browser accepted a connection at %s (BELAY_CDP)", endpoint.Host).
			WithHint("Start Chrome with --remote-debugging-port and a --user-data-dir of its own, allow the connection if it asks, or unset BELAY_CDP")
	}
	return transport, nil
}

func socketURL(ctx context.Context, client *http.Client, endpoint url.URL) (string, error) {
	if strings.HasPrefix(endpoint.Scheme, "ws") {
		return endpoint.String(), nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.JoinPath("json", "version").String(), nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	// A browser that asks for consent serves no description, only this path.
	endpoint.Scheme, endpoint.Path = strings.Replace(endpoint.Scheme, "http", "ws", 1), "/devtools/browser"
	var version struct{ WebSocketDebuggerURL string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&version) == nil {
		if named, err := url.Parse(version.WebSocketDebuggerURL); err == nil && named.Path != "" {
			endpoint.Path = named.Path
		}
	}
	return endpoint.String(), nil
}
