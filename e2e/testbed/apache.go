package testbed

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Apache is a running Apache httpd. Each of its folders has a page "Stock levels", with a form that posts to it.
// /basic/ and /digest/ are for User alone.
type Apache struct {
	*server
	Origin   string
	Identity Identity // its own certificate
	// OldTLS speaks only TLS 1.2 with RSA key exchange, and renegotiates for a client certificate under /certified/.
	OldTLS string
	// Certified wants a client certificate in its first handshake.
	Certified string
}

const apacheConfig = `ServerName localhost
PidFile ${HOME}/pid
DefaultRuntimeDir ${HOME}
ErrorLog ${HOME}/error.log
CustomLog ${HOME}/access.log "%m %U %>s user=%u cert=%{SSL_CLIENT_S_DN_CN}x %{SSL_CIPHER}x"
DocumentRoot ${HOME}/site
DirectoryIndex index.html
ForceType text/html
Header set Cache-Control no-store
<Location /basic/>
  AuthType Basic
  AuthName Stock
  AuthUserFile ${HOME}/basic
  Require valid-user
</Location>
<Location /digest/>
  AuthType Digest
  AuthName Ledger
  AuthUserFile ${HOME}/digest
  Require valid-user
</Location>
SSLCertificateFile ${HOME}/server.pem
SSLCACertificateFile ${HOME}/authority.pem
Listen ${PLAIN}
Listen ${OLD}
Listen ${CERTIFIED}
<VirtualHost ${OLD}>
  SSLEngine on
  SSLProtocol TLSv1.2
  SSLCipherSuite AES128-GCM-SHA256
  <Location /certified/>
    SSLVerifyClient require
  </Location>
</VirtualHost>
<VirtualHost ${CERTIFIED}>
  SSLEngine on
  SSLVerifyClient require
</VirtualHost>
`

// UseApache starts a server for the length of a test. authority signs its certificate, and those that it accepts.
func UseApache(t T, authority Identity) *Apache {
	t.Helper()
	old, certified, own := ReservePort(t).Addr(), ReservePort(t).Addr(), authority.Server(t)
	return Use(t, func(ctx context.Context) (*Apache, error) {
		install, err := installed("apache")
		if err != nil {
			return nil, err
		}
		s, err := newServer("apache", "")
		if err != nil {
			return nil, err
		}
		files := apacheFiles()
		files["server.pem"], files["authority.pem"] = own.PEM()+own.KeyPEM(), authority.PEM()
		err = errors.Join(s.write(files), os.CopyFS(s.path("modules"), modulesOf(install)),
			copyProgram(filepath.Join(install, "usr/sbin/apache2"), s.path("apache2")))
		cmd := s.command(s.path("apache2"), "-d", s.dir, "-f", "httpd.conf", "-DFOREGROUND")
		cmd.Env = append(cmd.Env, "PLAIN="+s.addr(), "OLD="+old, "CERTIFIED="+certified)
		if err == nil {
			err = dropRoot(cmd)
		}
		if err == nil {
			err = s.start(ctx, cmd, s.answers("/"))
		}
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		return &Apache{
			server: s, Origin: s.origin(), Identity: own, OldTLS: "https://" + old, Certified: "https://" + certified,
		}, nil
	})
}

func modulesOf(install string) fs.FS {
	return os.DirFS(filepath.Join(install, "usr/lib/apache2/modules"))
}

// copyProgram puts a program where a user who is not root can run it.
func copyProgram(from, to string) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, program, 0o755)
}

func apacheFiles() map[string]string {
	var config strings.Builder
	for name := range strings.FieldsSeq(
		"mpm_event authn_core authn_file authz_core authz_user auth_basic auth_digest dir headers ssl") {
		fmt.Fprintf(&config, "LoadModule %s_module modules/mod_%[1]s.so\n", name)
	}
	hashed := sha1.Sum([]byte(Password))
	files := map[string]string{
		"httpd.conf": config.String() + apacheConfig,
		"basic":      User + ":{SHA}" + base64.StdEncoding.EncodeToString(hashed[:]) + "\n",
		"digest":     fmt.Sprintf("%s:Ledger:%x\n", User, md5.Sum([]byte(User+":Ledger:"+Password))),
	}
	for _, folder := range []string{"", "basic/", "digest/", "certified/"} {
		files["site/"+folder+"index.html"] = `<!doctype html><link rel=icon href="data:,"><h1>Stock levels</h1>` +
			`<form method=post action=paid.html><input name=amount value=5 aria-label=Amount>` +
			`<button>Pay</button></form>`
		files["site/"+folder+"paid.html"] = `<!doctype html><link rel=icon href="data:,"><h1>Paid</h1>`
	}
	return files
}

// Requests counts the lines of the access log that have text. A line is METHOD PATH STATUS user=U cert=C CIPHER.
func (a *Apache) Requests(text string) int {
	log, _ := os.ReadFile(a.path("access.log")) // it is made at the start
	return strings.Count(string(log), text)
}
