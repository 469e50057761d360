package policyfile

import (
	"cmp"
	"crypto/x509"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/fleet"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

// File follows the operator's policy.yaml.
// While the file is bad there is no policy, and so everything is refused.
type File struct {
	// Vault, if set before the first Refresh, must hold the client certificates that the policy names.
	Vault *vault.Vault

	path    string
	fleet   *fleetPolicy // with a shared database
	inForce atomic.Pointer[policy.Policy]
	named   atomic.Pointer[Named]
	lapses  atomic.Int64 // how often it has been found bad

	mu   sync.Mutex
	read os.FileInfo // of the file as last read; nil for none
}

// New follows the file at path. It has no policy until the first Refresh.
func New(path string) *File { return &File{path: path} }

// Share makes the file one of a fleet's, which all run under whichever was published last.
// A process that follows publishes only from a home that has published before.
func (f *File) Share(db *store.Store, member string, follows bool) {
	f.fleet = &fleetPolicy{file: f, folder: db.Folder(fleet.Folder), member: member, follows: follows}
}

// Exists reports whether this home has a file of its own.
func (f *File) Exists() bool { return statPolicy(f.path) != nil }

// Lapses counts how often the file has been found bad.
func (f *File) Lapses() int64 { return f.lapses.Load() }

// Latest is Current, after reading the file again if it has changed.
func (f *File) Latest() *policy.Policy {
	_ = f.Refresh() // each call reports a bad file
	return f.Current()
}

// CurrentOrDefault is for limits that must hold even while the file is bad. It must never decide what is allowed.
func (f *File) CurrentOrDefault() *policy.Policy { return cmp.Or(f.Current(), policy.Default()) }

// Current is the policy in force, or nil while the file is bad.
func (f *File) Current() *policy.Policy { return f.inForce.Load() }

// Roots are the authorities that the policy in force trusts.
func (f *File) Roots() []*x509.Certificate {
	if named := f.named.Load(); named != nil {
		return named.Roots
	}
	return nil
}

// Refresh reads the file again if it has changed, and says what is wrong with it.
func (f *File) Refresh() error {
	if f.fleet != nil {
		return f.fleet.refresh()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	info := statPolicy(f.path)
	if sameFile(info, f.read) && f.Current() != nil {
		return nil
	}
	f.read = info
	return f.enforce(Load(f.path))
}

// enforce puts a policy in force, unless it came with a problem or its certificates have one.
func (f *File) enforce(loaded *policy.Policy, named Named, problem error) error {
	if problem == nil && f.Vault != nil {
		problem = CheckCertificates(loaded, f.Vault)
	}
	if problem != nil {
		f.lapses.Add(1)
		f.inForce.Store(nil)
		return problem
	}
	f.named.Store(&named)
	f.inForce.Store(loaded)
	return nil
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

// Load reads a policy file and the files that it names. With no file it gives the defaults.
func Load(path string) (*policy.Policy, Named, error) {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		return policy.Default(), Named{}, nil
	}
	data, err := readPolicy(path)
	if err != nil {
		return nil, Named{}, err
	}
	return parsePolicy(path, data)
}

func readPolicy(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, op.Invalid(op.CodeBadPolicy, "the policy cannot be read: %v",
			err).WithHint("Nothing runs until it can")
	}
	return data, nil
}

func parsePolicy(path string, data []byte) (*policy.Policy, Named, error) {
	loaded, err := policy.Parse(path, data)
	if err != nil {
		return nil, Named{}, err
	}
	named, err := readNamed(path, loaded)
	if err != nil {
		return nil, Named{}, err
	}
	return loaded, named, nil
}
