package gate

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"time"

	"belay/internal/rules/policy"
)

const (
	robotsLife    = time.Hour
	robotsTimeout = 10 * time.Second
	robotsLimit   = 512 << 10
	// maxRobotsFiles is how many are kept for a session. Another is fetched again.
	maxRobotsFiles = 32
)

// robotsFile is a site's reply to GET /robots.txt. Status 0 is no reply.
type robotsFile struct {
	status int
	body   []byte
	read   time.Time
}

// askRobots lets a decision that allows stand only if the site's robots.txt agrees.
func (g *Gate) askRobots(rawURL string, allowed policy.Decision) policy.Decision {
	origin, _ := policy.ParseOrigin(rawURL)
	file, _ := g.robots.Get(origin)
	if file.status == 0 || file.status >= http.StatusTooManyRequests || time.Since(file.read) > robotsLife {
		file = g.fetchRobots(origin)
		g.robots.Add(origin, file)
	}
	if d := g.Scope().Robots(rawURL, file.status, file.body); !d.Allowed || d.Reported {
		return d
	}
	return allowed
}

// fetchRobots goes through the session's proxy, so that every address is judged as the browser's are.
func (g *Gate) fetchRobots(origin policy.Origin) robotsFile {
	ctx, cancel := context.WithTimeout(g.ctx, robotsTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin.String()+"/robots.txt", nil)
	proxy, proxyErr := url.Parse(g.proxy.URL())
	if err != nil || proxyErr != nil {
		return robotsFile{}
	}
	request.Header.Set("User-Agent", "belay")
	proxy.User = url.UserPassword(g.proxy.Credentials())
	client := http.Client{Transport: &http.Transport{
		Proxy:             http.ProxyURL(proxy),
		DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{
			InsecureSkipVerify: true, //nolint:gosec // verifyPeer does it
			VerifyConnection:   g.verifyPeer(origin),
		},
	}}
	response, err := client.Do(request)
	if err != nil {
		return robotsFile{}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, robotsLimit))
	if err != nil || g.proxy.FaultOf(response.Request.URL.String(), response.Header) != nil {
		return robotsFile{}
	}
	return robotsFile{status: response.StatusCode, body: body, read: time.Now()}
}

// verifyPeer trusts what our Chrome does: the system's roots, and the proxy's own key.
func (g *Gate) verifyPeer(origin policy.Origin) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		key := sha256.Sum256(leaf.RawSubjectPublicKeyInfo)
		if own := g.gates.Authority; own != nil && own.SPKIHash() == base64.StdEncoding.EncodeToString(key[:]) {
			return nil
		}
		options := x509.VerifyOptions{DNSName: state.ServerName, Intermediates: x509.NewCertPool()}
		if options.DNSName == "" { // an address is not sent as a server name
			options.DNSName = origin.Host
		}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := leaf.Verify(options)
		return err
	}
}
