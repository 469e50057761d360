package egress

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// outbound is the browser's request as the server should see it.
func outbound(ctx context.Context, r *http.Request, c course, body *upload) *http.Request {
	target := *r.URL
	target.Scheme, target.Host, target.User = c.to.Scheme, c.to.address(), nil
	keepSpelling(&target, r.Host, c.via != nil)
	out := &http.Request{
		Method:        r.Method,
		URL:           &target,
		Host:          r.Host,
		Header:        r.Header.Clone(),
		ContentLength: r.ContentLength,
	}
	if r.ContentLength != 0 {
		out.Body = body
	}
	removeHopHeaders(out.Header)
	out.Header.Del(TicketHeader)
	if upgrade := r.Header.Get("Upgrade"); upgrade != "" {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", upgrade)
	}
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header.Set("User-Agent", "") // or Go adds its own
	}
	return out.WithContext(ctx)
}

// keepSpelling stops Go from escaping characters that Chrome leaves alone,
// which would break a signed URL.
func keepSpelling(target *url.URL, host string, absolute bool) {
	switch {
	case target.RawPath == "":
	case absolute:
		target.Opaque = "//" + host + target.RawPath
	case !strings.HasPrefix(target.RawPath, "//"):
		target.Opaque = target.RawPath
	}
}

func removeHopHeaders(header http.Header) {
	for _, names := range header["Connection"] {
		for name := range strings.SplitSeq(names, ",") {
			header.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range [...]string{
		"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		delete(header, name)
	}
}

// relay passes a response on as it arrives.
func relay(w http.ResponseWriter, response *http.Response) {
	removeHopHeaders(response.Header)
	response.Header.Del(faultHeader)
	header := w.Header()
	header["Content-Type"], header["Date"] = nil, nil // or Go adds its own
	maps.Copy(header, response.Header)
	w.WriteHeader(response.StatusCode)
	// Once Chrome has the headers it no longer resends, whatever follows.
	controller := http.NewResponseController(w)
	_ = controller.Flush()
	size := int64(32 << 10)
	if response.ContentLength >= 0 {
		size = min(size, response.ContentLength+1)
	}
	buffer := make([]byte, size)
	for {
		n, err := response.Body.Read(buffer)
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return
			}
			_ = controller.Flush()
		}
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			// Ending the body cleanly would pass half a file off as the whole.
			panic(http.ErrAbortHandler)
		}
	}
}

// upload lends a request's body to the transport, which may still be reading it
// when the exchange is over.
type upload struct {
	mu      sync.Mutex
	body    io.Reader
	drained bool
}

func (u *upload) Read(b []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.drained {
		return 0, io.ErrClosedPipe
	}
	return u.body.Read(b)
}

func (u *upload) Close() error { return nil }

// drain reads what the server did not. Go would otherwise close the connection
// under Chrome's upload, and Chrome would start it again.
func (u *upload) drain() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.drained = true
	_, _ = io.Copy(io.Discard, u.body)
}
