package egress

import (
	"errors"
	"strings"

	"belay/internal/op"
)

// errCertificateWanted marks a site that asks for a client certificate, and has been given none that it accepts.
var errCertificateWanted = errors.New("the site asks for a client certificate that it trusts")

// errCertificateAttached marks the same on an attached Chrome, which does not let the proxy terminate TLS.
var errCertificateAttached = errors.New("the site asks for a client certificate, and Chrome gave none that it trusts")

// browserFailure is Chrome's own name for why a load failed.
type browserFailure struct {
	name string
	// blind says that the policy keeps the proxy from terminating this site's TLS.
	blind bool
}

func (f browserFailure) Error() string { return f.name }

// FaultBehind explains a load that Chrome ended with a network error, or gives nil if it cannot.
func (p *Proxy) FaultBehind(rawURL, failure string) *Fault {
	d, _ := destinationOf(rawURL)
	switch fault := p.LastFault(rawURL); {
	case fault != nil:
		return fault
	case strings.Contains(failure, "CLIENT_AUTH") && p.config.Authority == nil:
		return newFault(FaultTLS, d, errCertificateAttached)
	case strings.Contains(failure, "CLIENT_AUTH"):
		return newFault(FaultTLS, d, errCertificateWanted)
	case strings.Contains(failure, "ERR_CERT"):
		return newFault(FaultBadCertificate, d, browserFailure{failure, p.tlsTerms(d).Blind})
	}
	return nil
}

// Explain words a fault for a user. Its message is the cause alone.
func (f *Fault) Explain() *op.Error {
	const (
		trustIt = "If a private authority signed it, the operator can list that, " +
			"and any intermediate that the site leaves out, under trust_ca in policy.yaml"
		leaveIt = "end_tls: false for the site in policy.yaml leaves TLS to Chrome. " +
			"The cost is that Chrome may send a write again when its reply is lost"
	)
	if worded, ok := errors.AsType[*op.Error](f.Cause); ok {
		return op.Failed(worded.Code, "%s", worded.Message).WithHint("%s", worded.Hint)
	}
	cause, detail := strings.ReplaceAll(string(f.Kind), "_", " "), ""
	if f.Cause != nil {
		detail = " (" + op.Quote(op.Clip(f.Cause.Error(), 300)) + ")"
	}
	inChrome, byChrome := errors.AsType[browserFailure](f.Cause)
	hint := "Check the address and that the server is running"
	switch {
	case errors.Is(f.Cause, errCertificateAttached):
		hint = "A policy's client_cert does not work on an attached Chrome. " +
			"Unset BELAY_CDP to use it, or install the certificate in that Chrome"
	case errors.Is(f.Cause, errCertificateWanted):
		hint = "The operator stores one in the vault, and names it as the site's client_cert in policy.yaml"
	case byChrome && inChrome.blind:
		hint = "With end_tls: false Chrome checks the certificate itself, and does not read trust_ca. " +
			"The operator can remove that setting, or add the authority to Chrome's own store"
	case byChrome:
		hint = trustIt
	case f.Kind == FaultBadCertificate:
		hint = trustIt + ". Or, if Chrome trusts it, " + leaveIt
	case f.Kind == FaultTLS:
		hint = "If Chrome can load the site, " + leaveIt
	case f.Kind == FaultUpstreamProxy:
		hint = "Check the policy's pac, or the HTTPS_PROXY, HTTP_PROXY or ALL_PROXY that the daemon started with"
	default:
		detail = ""
	}
	return op.Failed(string(f.Kind), "%s", cause+detail).WithHint("%s", hint)
}
