package wire

import (
	"context"
	"net/netip"
	"strings"

	"belay/internal/op"
)

const (
	// MaxUpload bounds the files of one upload through a server together, in bytes.
	MaxUpload = 32 << 20
	// KeyHeader names a call, so that repeating it gives the first answer.
	KeyHeader = "Idempotency-Key"
	// WorkspacesPath is where a packed workspace is put, under its hash.
	WorkspacesPath = "/v1/workspaces/"
)

// Server makes calls in place of the home's daemon.
// vouching is whether the caller's token may vouch for the binding's task.
type Server func(ctx context.Context, call op.Call, binding *Binding, vouching bool) op.Result

// PathOf is where a server takes an operation.
func PathOf(name string) string { return "/v1/" + strings.ReplaceAll(name, " ", "/") }

// MaxBody is the size of the largest body that a server takes for an operation.
func MaxBody(name string) int64 {
	if name == "upload" {
		return MaxUpload/3*4 + 1<<20
	}
	return MaxRequest
}

// Envelope is a call as it is posted to a server. It names none of the server's files.
type Envelope struct {
	Args      op.Args   `json:"args,omitempty"`
	Session   string    `json:"session,omitempty"`
	Tenant    string    `json:"tenant,omitempty"`
	Timeout   string    `json:"timeout,omitempty"`   // such as 30s
	Workspace string    `json:"workspace,omitempty"` // the hash of a pack; by default the session's last
	Binding   *Binding  `json:"binding,omitempty"`
	Vouch     bool      `json:"vouch,omitempty"`
	Files     []Carried `json:"files,omitempty"` // for upload
}

// Carried is a file on its way to or from a server.
type Carried struct {
	Name string `json:"name"` // with slashes, from the working folder
	Data []byte `json:"data"`
}

// Answer is a result as a server gives it.
type Answer struct {
	op.Result
	Delivered []Carried `json:"delivered,omitempty"` // downloads, for the caller to save
	Folders   Folders   `json:"folders,omitzero"`
}

// Folders are what the result's paths call the caller's folders.
type Folders struct {
	Dir       string `json:"dir,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// IsLoopback reports whether a host can only be this machine.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives no address
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
