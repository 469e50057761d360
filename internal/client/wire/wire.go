// Package wire is how a front end talks to the daemon: one JSON request and one JSON
// reply on a private socket. It must never decide what a caller may do.
package wire

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"runtime/debug"
	"strings"

	"belay/internal/client/shortcut"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// Request is one call, with who makes it.
type Request struct {
	Call     op.Call  `json:"call"`
	Token    string   `json:"token,omitempty"`
	Settings Settings `json:"settings"`
	Binding  *Binding `json:"binding,omitempty"`
}

// Reply answers a Request. Closing the connection before it comes cancels the call.
type Reply struct {
	Result op.Result `json:"result"`
	// Restart means that an idle daemon with other settings has stepped down, having done nothing.
	Restart bool `json:"restart,omitempty"`
}

// Settings are what a daemon takes from the process that starts it. A caller's
// are only compared with them, or it could have the daemon run any program.
type Settings struct {
	Build  string `json:"build"`
	Chrome string `json:"chrome,omitempty"`
	CDP    string `json:"cdp,omitempty"`
	// Database is the DatabaseID of a shared database.
	Database string `json:"database,omitempty"`
}

// OwnSettings are this process's.
func OwnSettings() Settings {
	return Settings{
		Build:    BuildOf(shortcut.Stamp()),
		Chrome:   os.Getenv("BELAY_CHROME"),
		CDP:      os.Getenv("BELAY_CDP"),
		Database: DatabaseID(os.Getenv(home.DatabaseVariable)),
	}
}

// BuildOf names the build of this version whose file has that stamp.
func BuildOf(stamp string) string { return Version() + " " + stamp }

// DatabaseID tells databases apart by their URLs, whoever signs in to them.
func DatabaseID(address string) string {
	if address == "" {
		return ""
	}
	if u, err := url.Parse(address); err == nil && u.Scheme != "" {
		query := u.Query()
		address = fmt.Sprint(
			[]string{
				u.Hostname(),
				cmp.Or(u.Port(), "5432"),
				cmp.Or(strings.Trim(u.Path, "/"), u.User.Username()),
				query.Get("host"),
				query.Get("port"),
				query.Get("dbname"),
				query.Get("service"),
				query.Get("search_path"),
				query.Get("options"),
			},
		)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(address)))
}

// release is set by the linker, in .goreleaser.yaml.
var release string //nolint:gochecknoglobals // the linker can set only a variable

// Version names this build of belay.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "0.1.0-dev"
}
