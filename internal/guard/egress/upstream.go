package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// upstreamFor never returns an error that quotes the setting, which may hold a
// password.
func (p *Proxy) upstreamFor(d Destination) (*url.URL, error) {
	if p.config.Upstream == nil {
		return nil, nil
	}
	upstream, err := p.config.Upstream(&http.Request{URL: &url.URL{Scheme: d.Scheme, Host: d.address()}})
	if err != nil || upstream != nil && upstream.Scheme != "http" && upstream.Scheme != "https" {
		return nil, errors.New("HTTP_PROXY and HTTPS_PROXY must be http:// or https:// URLs")
	}
	return upstream, nil
}

func upstreamAddress(upstream *url.URL) string {
	return net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), defaultPort(upstream.Scheme)))
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// tunnelThrough asks the user's proxy for a tunnel to d.
func (p *Proxy) tunnelThrough(ctx context.Context, upstream *url.URL, d Destination) (net.Conn, error) {
	raw, err := p.config.Dial(ctx, "tcp", upstreamAddress(upstream))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if upstream.Scheme == "https" {
		conn = tls.Client(raw,
			&tls.Config{ServerName: upstream.Hostname(), RootCAs: p.transport().TLSClientConfig.RootCAs})
	}
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: d.address()},
		Host:   d.address(),
		Header: http.Header{},
	}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", basicAuth(user.Username(), password))
	}
	reader := bufio.NewReader(conn)
	if err = request.Write(conn); err == nil {
		var response *http.Response
		response, err = http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
		if err == nil && response.StatusCode/100 != 2 {
			err = fmt.Errorf("%s answered %d %s", upstreamAddress(upstream), response.StatusCode,
				http.StatusText(response.StatusCode))
		}
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return &bufferedConn{Conn: conn, reader: reader}, nil
}
