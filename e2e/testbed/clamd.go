package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// The scanner's one signature: it reports MalwareName for any file that contains the
// harmless text MalwareMarker, inside an archive too.
const (
	MalwareMarker = "belay-harmless-test-marker-7c1d"
	MalwareName   = "Belay.Test.Marker"
)

// Clamd is a running ClamAV daemon.
type Clamd struct {
	*server
	Addr   string // host:port
	Socket string // the path of its Unix socket
}

// StartClamd starts a scanner that knows only MalwareMarker, and reads no file over 1 MB.
func StartClamd(ctx context.Context) (*Clamd, error) {
	install, err := installed("clamd")
	if err != nil {
		return nil, err
	}
	libraries, err := filepath.Glob(filepath.Join(install, "usr/lib/*-linux-*"))
	if err != nil {
		return nil, err
	}
	s, err := newServer("clamd", "")
	if err != nil {
		return nil, err
	}
	c := &Clamd{server: s, Addr: s.addr(), Socket: s.path("clamd.sock")}
	cmd := s.command(filepath.Join(install, "usr/sbin/clamd"), "--config-file", s.path("clamd.conf"))
	cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+strings.Join(libraries, string(os.PathListSeparator)))
	err = s.write(map[string]string{
		"signatures/marker.ndb": fmt.Sprintf("%s:0:*:%x\n", MalwareName, MalwareMarker),
		"clamd.conf": fmt.Sprintf(
			"Foreground yes\nAlertExceedsMax yes\nMaxFileSize 1M\nDatabaseDirectory %s\nLocalSocket %s\nTCPAddr 127.0.0.1\nTCPSocket %s\n",
			s.path("signatures"), c.Socket, s.port),
	})
	if err == nil {
		err = s.start(ctx, cmd, c.ping)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return c, nil
}

func (c *Clamd) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := fmt.Fprint(conn, "nPING\n"); err != nil {
		return err
	}
	_, err = fmt.Fscanf(conn, "PONG\n")
	return err
}
