package harness

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"belay/e2e/testbed"
	"belay/internal/op"
)

// Server is a running belay serve, behind TLS with a certificate of its own.
type Server struct {
	Belay   *Belay // on the server's machine
	URL, CA string
	Client  *http.Client // it trusts the server, and follows no redirect
	Log     bytes.Buffer // its standard error, to be read once it has stopped
	flags   []string
	process *exec.Cmd
}

// Serve runs belay serve on a free port until the test ends. b must come from New.
func Serve(b *Belay, flags ...string) *Server {
	b.T.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		NotAfter:              time.Now().Add(24 * time.Hour),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "belay test"
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	folder := b.T.TempDir()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	s := &Server{Belay: b, CA: b.Write(filepath.Join(folder, "cert.pem"), string(certificate)), Client: &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	keyFile := b.Write(filepath.Join(folder, "key.pem"),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	s.flags = append(
		[]string{
			"serve",
			"--json",
			"--listen",
			testbed.ReservePort(b.T).Addr(),
			"--tls-cert",
			s.CA,
			"--tls-key",
			keyFile,
		},
		flags...)
	s.Belay = b.With("TMPDIR=" + b.T.TempDir()) // one that is killed leaves its folders
	s.Start()
	b.T.Cleanup(func() {
		if err := s.Stop(syscall.SIGTERM); err != nil {
			b.T.Errorf("belay serve ended with %v", err)
		}
	})
	return s
}

// Start runs a server that has been stopped, on the same port.
func (s *Server) Start(flags ...string) {
	s.Belay.T.Helper()
	s.process = s.Belay.Command(slices.Concat(s.flags, flags)...)
	s.process.Stderr, s.process.WaitDelay = io.MultiWriter(&s.Log, s.Belay.T.Output()), time.Second
	output, _ := s.process.StdoutPipe()
	if err := s.process.Start(); err != nil {
		s.Belay.T.Fatal(err)
	}
	var ready op.Result
	if err := json.NewDecoder(output).Decode(&ready); err != nil || ready.URL == "" {
		s.Belay.T.Fatalf("belay serve did not start: %v %v", err, ready.Error)
	}
	s.URL = ready.URL
}

// Stop signals the server, and waits for it to end.
func (s *Server) Stop(signal os.Signal) error {
	process := s.process
	if process == nil {
		return nil
	}
	s.process = nil
	s.Client.CloseIdleConnections()
	_ = process.Process.Signal(signal)
	return process.Wait()
}

// Token makes a token, and gives its secret.
func (s *Server) Token(name, role, tenant string, flags ...string) string {
	s.Belay.T.Helper()
	var made struct{ Token string }
	s.Belay.Operator().
		OK(append([]string{"token", "create", name, "--role", role, "--tenant", tenant}, flags...)...).
		Decode(&made)
	return made.Token
}

// As is the holder of a token on another machine, which has no daemon and no file of the server's.
func (s *Server) As(token string) *Belay {
	t := s.Belay.T
	return &Belay{
		T:    t,
		Home: t.TempDir(),
		Dir:  t.TempDir(),
		Env:  []string{"BELAY_SERVER=" + s.URL, "BELAY_SERVER_CA=" + s.CA, "BELAY_TOKEN=" + token},
	}
}

// Open sends a request with pairs of header names and values. The route is a method and a path.
func (s *Server) Open(route, token, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.Belay.T.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	return s.Client.Do(request)
}

// Reply is a whole answer of the server's.
type Reply struct {
	Result
	HTTP   int
	Header http.Header
}

// Ask is Open, read to its end.
func (s *Server) Ask(route, token, body string, headers ...string) Reply {
	s.Belay.T.Helper()
	response, err := s.Open(route, token, body, headers...)
	if err != nil {
		s.Belay.T.Fatal(err)
	}
	defer response.Body.Close()
	raw, _ := io.ReadAll(response.Body)
	reply := Reply{Result{Raw: string(bytes.TrimSpace(raw)), t: s.Belay.T}, response.StatusCode, response.Header}
	_ = json.Unmarshal(raw, &reply.Result.Result) // a page is no result
	return reply
}
