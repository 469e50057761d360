package egress

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// abandonedWait is how long a ticket's answer is still awaited after the
// browser has given up on it. An answer turns an unknown write into a known one.
const abandonedWait = 2 * time.Minute

func isWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

func isSubresourceRead(r *http.Request) bool {
	// Chrome sends Sec-Fetch-Mode to secure origins only.
	navigates := r.Header.Get("Sec-Fetch-Mode") == "navigate" || r.Header.Get("Upgrade-Insecure-Requests") != ""
	return !isWrite(r.Method) && !navigates && r.ContentLength == 0 && r.Header.Get("Upgrade") == ""
}

// forward serves a request that the proxy can read.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, d Destination) {
	body := &upload{body: r.Body}
	if r.ContentLength != 0 {
		// A server may answer before it has read everything.
		_ = http.NewResponseController(w).EnableFullDuplex()
		defer body.drain()
	}
	ticket, fault := p.redeem(r, d)
	if fault != nil {
		p.answerFault(w, fault)
		return
	}
	ctx, answered, cancel := p.exchangeContext(r, ticket)
	defer cancel()
	once := ticket != nil || isWrite(r.Method)
	response, outcome := p.exchange(ctx, r, d, body, once)
	challenged := outcome.Status == http.StatusUnauthorized && response.Header.Get("Www-Authenticate") != ""
	ticket.recordOutcome(outcome, challenged)
	if response == nil {
		p.answerFault(w, outcome.Fault)
		return
	}
	defer func() { _ = response.Body.Close() }()
	answered()

	switch status := response.StatusCode; {
	case status == http.StatusProxyAuthRequired,
		once && (status == http.StatusRequestTimeout || status == http.StatusMisdirectedRequest):
		p.answerFault(w,
			newFault(FaultWithheld, d, fmt.Errorf("the answer was %d %s", status, http.StatusText(status))))
	case status == http.StatusSwitchingProtocols && r.Header.Get("Upgrade") != "":
		switchProtocols(w, response)
	case status < http.StatusOK:
		p.answerFault(w, newFault(FaultLost, d, fmt.Errorf("the answer was %d", status)))
	default:
		relay(w, response)
	}
}

// exchangeContext ends when the browser leaves, except that a ticket's request
// outlives it until answered is called.
func (p *Proxy) exchangeContext(r *http.Request, ticket *Ticket) (ctx context.Context, answered, cancel func()) {
	if ticket == nil {
		ctx, cancel = context.WithCancel(r.Context())
		return ctx, func() {}, cancel
	}
	ctx, cancel = context.WithCancel(p.ctx)
	heard := make(chan struct{})
	context.AfterFunc(r.Context(), func() {
		defer cancel()
		select {
		case <-heard:
		case <-ctx.Done():
		case <-time.After(abandonedWait):
		}
	})
	return ctx, func() { close(heard) }, cancel
}

// exchange judges a request and sends it. The response is nil unless the fate
// is Answered.
func (p *Proxy) exchange(
	ctx context.Context, r *http.Request, d Destination, body *upload, once bool,
) (*http.Response, Outcome) {
	c := course{to: d, method: r.Method, path: r.URL.Path}
	if access, reason := p.judge(d); access == Refused || access == ReadOnly && !isSubresourceRead(r) {
		return nil, Outcome{
			Fate:  NeverLeft,
			Fault: p.block(Block{Destination: d, Method: c.method, Path: c.path, Reason: reason}),
		}
	}
	if fault := p.judgeRequest(d, r); fault != nil {
		return nil, Outcome{Fate: NeverLeft, Fault: fault}
	}
	// Proxies often refuse a tunnel to port 80, so plain http is handed over whole.
	if upstream, _ := p.upstreamFor(ctx, d); upstream != nil && !isSOCKS(upstream) && d.Scheme == "http" {
		var fault *Fault
		if _, c.via, fault = p.route(ctx, c); fault != nil {
			return nil, Outcome{Fate: NeverLeft, Fault: fault}
		}
	}
	c.http1 = signsInConnection(r) || r.Header.Get("Upgrade") != ""
	ctx = context.WithValue(ctx, courseKey{}, c)
	sender, err := p.senderFor(ctx, r, c, once)
	if err != nil {
		return nil, Outcome{Fate: NeverLeft, Fault: classify(err, d, FaultTLS)}
	}
	response, err := sender.RoundTrip(outbound(ctx, r, c, body))
	if err != nil {
		fault := classify(err, d, FaultLost)
		if once {
			fault = newFault(FaultLost, d, err)
		}
		return nil, Outcome{Fate: Lost, Fault: fault}
	}
	if c.via != nil && response.StatusCode == http.StatusProxyAuthRequired {
		_ = response.Body.Close()
		// The site itself could have said this, so the request may have arrived.
		return nil, Outcome{
			Fate: Lost,
			Fault: newFault(FaultUpstreamProxy, d,
				fmt.Errorf("%s wants another name or password%s", upstreamAddress(c.via),
					unsupportedScheme(response.Header))),
		}
	}
	return response, Outcome{Fate: Answered, Status: response.StatusCode, Location: response.Header.Get("Location")}
}

func (p *Proxy) senderFor(ctx context.Context, r *http.Request, c course, once bool) (http.RoundTripper, error) {
	switch {
	case signsInConnection(r):
		return p.pin(ctx, r, c.to)
	case !once:
		return p.transport(), nil
	}
	// A Transport retries by itself, even with no keep-alives. A ClientConn
	// cannot, and on a new one a failure is never just a stale connection.
	conn, err := p.transport().NewClientConn(ctx, c.to.Scheme, c.to.address())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return conn, nil
}

// switchProtocols joins the two ends of a WebSocket.
func switchProtocols(w http.ResponseWriter, response *http.Response) {
	server, ok := response.Body.(io.ReadWriteCloser)
	if !ok {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	response.Header.Del(faultHeader)
	_, _ = buffer.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = response.Header.Write(buffer)
	_, _ = buffer.WriteString("\r\n")
	_ = buffer.Flush()
	splice(&bufferedConn{Conn: conn, reader: buffer.Reader}, server)
}
