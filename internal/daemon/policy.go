package daemon

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"belay/internal/op"
	"belay/internal/rules/policy"
)

// policyFile follows the operator's policy.yaml.
// While the file is bad there is no policy, and so everything is refused.
type policyFile struct {
	path    string
	fleet   *fleetPolicy // with a shared database
	inForce atomic.Pointer[policy.Policy]
	trusted atomic.Pointer[[]*x509.Certificate]
	lapses  atomic.Int64 // how often it has been found bad

	mu   sync.Mutex
	read os.FileInfo // of the file as last read; nil for none
}

func (f *policyFile) current() *policy.Policy { return f.inForce.Load() }

func (f *policyFile) roots() []*x509.Certificate {
	if roots := f.trusted.Load(); roots != nil {
		return *roots
	}
	return nil
}

// refresh reads the file again if it has changed, and says what is wrong with it.
func (f *policyFile) refresh() error {
	if f.fleet != nil {
		return f.fleet.refresh()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	info := statPolicy(f.path)
	if sameFile(info, f.read) && f.current() != nil {
		return nil
	}
	loaded, roots, err := LoadPolicy(f.path)
	f.read = info
	f.enforce(loaded, roots)
	return err
}

// policyFault is what a caller is told of a refresh's error.
// The fault is not in its call, and the file is no tenant's business.
func policyFault(who caller, err error) error {
	fault := *op.AsError(err)
	switch {
	case fault.Status != op.StatusInvalid:
		return err
	case who.remote && (who.tenant != "" || !who.operator):
		return op.Failed("bad_policy", "the server's policy has a fault, so nothing was done").
			WithHint("Tell whoever runs the server, and try again once it is mended")
	}
	fault.Code = "bad_policy"
	return &fault
}

func (f *policyFile) enforce(loaded *policy.Policy, roots []*x509.Certificate) {
	if loaded == nil {
		f.lapses.Add(1)
	}
	f.inForce.Store(loaded)
	f.trusted.Store(&roots)
}

// statPolicy is nil for no file. A link that leads nowhere is a file, and a bad one.
func statPolicy(path string) os.FileInfo {
	info, _ := os.Lstat(path)
	if info != nil && info.Mode()&os.ModeSymlink != 0 {
		if target, err := os.Stat(path); err == nil {
			return target
		}
	}
	return info
}

func sameFile(a, b os.FileInfo) bool {
	return a == nil && b == nil ||
		a != nil && b != nil && os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// LoadPolicy reads a policy file and the authorities that it trusts. With no file it gives the defaults.
func LoadPolicy(path string) (*policy.Policy, []*x509.Certificate, error) {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		return policy.Default(), nil, nil
	}
	data, err := readPolicy(path)
	if err != nil {
		return nil, nil, err
	}
	return parsePolicy(path, data)
}

func readPolicy(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, op.Invalid("bad_policy", "the policy cannot be read: %v", err).WithHint("Nothing runs until it can")
	}
	return data, nil
}

func parsePolicy(path string, data []byte) (*policy.Policy, []*x509.Certificate, error) {
	loaded, err := policy.Parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	var roots []*x509.Certificate
	for _, name := range loaded.TrustCA {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		found := certificatesIn(name)
		if len(found) == 0 {
			return nil, nil, op.Invalid("bad_policy", "%s: trust_ca names %s, which is not a readable PEM certificate", path, op.Quote(name)).
				WithHint("Mend or remove that entry")
		}
		roots = append(roots, found...)
	}
	return loaded, roots, nil
}

func certificatesIn(path string) (certificates []*x509.Certificate) {
	data, _ := os.ReadFile(path) // an unreadable file has none
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
