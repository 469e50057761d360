package httpapi

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/platform/pack"
)

const (
	// A tenant keeps its latest workspaces, each until it has long been unused.
	maxWorkspaces = 200
	workspaceTTL  = 30 * 24 * time.Hour
	// folderTTL is how long a session that is never closed keeps its working folder.
	folderTTL = 24 * time.Hour
)

// places are the folders that stand in for remote callers' own. No name in them is a caller's choice.
type places struct {
	// scratch holds a working folder for each session. It is outside the home, where no download or upload may be.
	scratch    string
	workspaces string

	mu       sync.Mutex
	sessions map[string]*place // by working folder
}

type place struct {
	workspace string
	used      time.Time
	delivered map[string]bool // the files that a run keeps, which its caller has been sent
}

func newPlaces(dir home.Dir) (*places, error) {
	scratch, err := os.MkdirTemp("", "belay-serve-")
	if err == nil {
		scratch, err = filepath.EvalSymlinks(scratch)
	}
	return &places{scratch: scratch, workspaces: dir.Join("tenants"), sessions: map[string]*place{}}, err
}

func (p *places) close() { _ = os.RemoveAll(p.scratch) } // what stays is private, and temporary

func folderName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:12])
}

func (p *places) dirOf(placed op.Call) string {
	return filepath.Join(p.scratch, folderName(placed.Tenant), folderName(placed.Session))
}

// open makes a session's working folder.
func (p *places) open(dir string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.of(dir)
	return os.MkdirAll(dir, 0o700)
}

// of needs the lock.
func (p *places) of(dir string) *place {
	if p.sessions[dir] == nil {
		p.sessions[dir] = &place{delivered: map[string]bool{}}
	}
	p.sessions[dir].used = time.Now()
	return p.sessions[dir]
}

func (p *places) workspacesOf(tenant string) string {
	return filepath.Join(p.workspaces, folderName(tenant))
}

// workspaceOf finds the tenant's copy of a pack.
// With no hash, it is the one that the session last used, or an empty one.
func (p *places) workspaceOf(placed op.Call, hash string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if hash == "" {
		if last := p.sessions[p.dirOf(placed)]; last != nil && last.workspace != "" {
			last.used = time.Now()
			return last.workspace, nil
		}
		empty := filepath.Join(p.workspaces, "empty")
		return empty, os.MkdirAll(empty, 0o700)
	}
	if sum, err := hex.DecodeString(hash); err != nil || len(sum) != sha256.Size {
		return "", op.Invalid("bad_request", "workspace must be the SHA-256 of a packed workspace, in hex").
			WithHint("See %s", documentPath)
	}
	workspace := filepath.Join(p.workspacesOf(placed.Tenant), hash)
	if os.Chtimes(workspace, time.Now(), time.Now()) != nil {
		return "", op.Invalid(op.CodeUnknownWorkspace, "the server does not have that workspace, so nothing was done").
			WithHint("PUT it at %s%s first", wire.WorkspacesPath, hash)
	}
	p.of(p.dirOf(placed)).workspace = workspace
	return workspace, nil
}

func (s *server) putWorkspace(w http.ResponseWriter, r request) {
	var body pack.Pack
	placed, err := r.who.Place(op.Call{Tenant: r.URL.Query().Get("tenant")})
	if err == nil && r.who.Role() == op.RoleApprover { // or it could crowd out those that runs are pinned to
		err = op.Denied(op.CodeWrongRole, "an approver's token may not send a workspace").
			WithHint("It takes the role agent or operator")
	}
	if err == nil {
		var done func()
		body, done, err = s.readBody(w, r, wire.MaxRequest)
		defer done()
	}
	if err == nil && r.URL.Path != wire.WorkspacesPath+body.Hash() {
		err = op.Invalid("bad_workspace", "the path does not end in the SHA-256 of the body").
			WithHint("Put it at %s%s", wire.WorkspacesPath, body.Hash())
	}
	if err == nil {
		_, err = body.Place(s.places.workspacesOf(placed.Tenant))
	}
	if err == nil {
		err = pruneWorkspaces(s.places.workspacesOf(placed.Tenant))
	}
	if err != nil {
		refuse(w, err)
		return
	}
	answerOf(wire.Answer{Result: op.OK("")}).write(w)
}

// pruneWorkspaces removes a tenant's workspaces that are too old or too many.
func pruneWorkspaces(folder string) error {
	entries, err := os.ReadDir(folder)
	var kept []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range kept {
		if i >= maxWorkspaces || time.Since(info.ModTime()) > workspaceTTL {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, info.Name())))
		}
	}
	return err
}

func (p *places) sweep() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for dir, place := range p.sessions {
		if time.Since(place.used) > folderTTL {
			delete(p.sessions, dir)
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

func within(folder, path string) (string, bool) {
	relative, found := strings.CutPrefix(filepath.Clean(path), folder+string(filepath.Separator))
	return relative, found
}
