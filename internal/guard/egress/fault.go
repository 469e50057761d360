package egress

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
)

// FaultKind says why the proxy answered in a site's place.
type FaultKind string

// The kinds of fault.
const (
	FaultBlocked        FaultKind = "blocked"
	FaultUnknownHost    FaultKind = "unknown_host"
	FaultRefused        FaultKind = "connection_refused"
	FaultUnreachable    FaultKind = "unreachable"
	FaultTimeout        FaultKind = "timeout"
	FaultBadCertificate FaultKind = "bad_certificate"
	FaultTLS            FaultKind = "tls_failed"
	FaultUpstreamProxy  FaultKind = "upstream_proxy" // the user's own proxy failed or said no
	FaultLost           FaultKind = "reply_lost"     // the request left and no answer came
	FaultWithheld       FaultKind = "reply_withheld" // the answer would have made Chrome send again
	FaultRepeat         FaultKind = "repeat"         // the ticket was spent
	FaultBadTicket      FaultKind = "bad_ticket"     // the ticket is unknown or withdrawn
)

// Reasons for which the proxy blocks by itself, as found in Block.Reason.
var (
	ErrOwnPort  = errors.New("that port is belay's own or Chrome's")
	ErrReadOnly = errors.New("that origin is open for GET subresources only")
	ErrRefused  = errors.New("that origin is not allowed")
)

const (
	faultHeader = "Belay-Fault"
	// maxFaults bounds what a page that tries endless hosts can make us keep.
	maxFaults = 1024
)

// Fault is a request that the proxy could not or would not complete.
type Fault struct {
	Kind   FaultKind
	Origin string
	Cause  error // may be nil; never shown to the page
}

func (f *Fault) Error() string {
	text := f.Origin + ": " + strings.ReplaceAll(string(f.Kind), "_", " ")
	if f.Cause != nil {
		text += ": " + f.Cause.Error()
	}
	return text
}

func (f *Fault) Unwrap() error { return f.Cause }

func newFault(kind FaultKind, d Destination, cause error) *Fault {
	return &Fault{Kind: kind, Origin: d.Origin(), Cause: cause}
}

// classify names a network error, or calls it fallback.
func classify(err error, d Destination, fallback FaultKind) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	var (
		certificate *tls.CertificateVerificationError
		record      tls.RecordHeaderError
		network     net.Error
	)
	kind := fallback
	switch {
	case errors.As(err, &certificate):
		kind = FaultBadCertificate
	case refusesCertificate(err) && !errors.Is(err, errCertificateWanted):
		kind, err = FaultTLS, fmt.Errorf("%w: %w", errCertificateWanted, err)
	case errors.As(err, &record):
		kind = FaultTLS
	case errors.Is(err, errConnectionRefused):
		kind = FaultRefused
	case errors.As(err, &network) && network.Timeout():
		kind = FaultTimeout
	}
	return newFault(kind, d, err)
}

// FaultOf returns the fault that a response to rawURL stands for, or nil if the
// response is the site's own. A page can read the mark on a fault, so the mark
// is good for one origin only, and is removed from that origin's own responses.
func (p *Proxy) FaultOf(rawURL string, header http.Header) *Fault {
	d, ok := destinationOf(rawURL)
	mark := header.Get(faultHeader)
	name, _, _ := strings.Cut(mark, " ")
	kind := FaultKind(name)
	if !ok || mark == "" || !hmac.Equal([]byte(mark), []byte(p.mark(kind, d.Origin()))) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.replied[d.Origin()]; last != nil && last.Kind == kind {
		return last
	}
	return newFault(kind, d, nil)
}

// LastFault returns why the latest tunnel to origin failed, or nil if it did
// not. Chrome hides the answer to a CONNECT, so FaultOf cannot tell.
func (p *Proxy) LastFault(origin string) *Fault {
	d, _ := destinationOf(origin)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tunnelFaults[d.Origin()]
}

func (p *Proxy) mark(kind FaultKind, origin string) string {
	mac := hmac.New(sha256.New, []byte(p.markKey))
	mac.Write([]byte(string(kind) + " " + origin))
	return string(kind) + " " + hex.EncodeToString(mac.Sum(nil)[:16])
}

func (p *Proxy) remember(faults map[string]*Fault, fault *Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(faults) >= maxFaults {
		for origin := range faults {
			delete(faults, origin)
			break
		}
	}
	faults[fault.Origin] = fault
}

// answerFault replies in the site's place, and keeps the connection.
func (p *Proxy) answerFault(w http.ResponseWriter, fault *Fault) {
	p.remember(p.replied, fault)
	status := http.StatusBadGateway
	if fault.Kind == FaultBlocked {
		status = http.StatusForbidden
	}
	body := "belay: " + (&Fault{Kind: fault.Kind, Origin: fault.Origin}).Error() + "\n"
	header := w.Header()
	header.Set(faultHeader, p.mark(fault.Kind, fault.Origin))
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}
