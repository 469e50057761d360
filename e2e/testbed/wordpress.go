package testbed

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed wordpress.php
var wordPressSettings string

// WordPress is a running site with the block editor, on a MariaDB of its own. User signs in at /wp-login.php.
type WordPress struct {
	*server
	URL string // the origin, with no slash at its end

	database *server
	code     string
}

// StartWordPress starts a site as its installer leaves it, with User as its administrator.
func StartWordPress(ctx context.Context) (*WordPress, error) {
	install, err := installed("wordpress")
	if err != nil {
		return nil, err
	}
	database, err := newServer("mariadb", "")
	if err != nil {
		return nil, err
	}
	s, err := newServer("wordpress", "")
	if err != nil {
		return nil, errors.Join(err, database.Close())
	}
	w := &WordPress{server: s, URL: s.origin(), database: database, code: filepath.Join(install, "usr/share/wordpress")}
	err = w.startDatabase(ctx, install)
	if err == nil {
		err = w.serve(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *WordPress) socket() string { return w.database.path("socket") }

// startDatabase needs no accounts, as the only way in is a socket in a private folder.
func (w *WordPress) startDatabase(ctx context.Context, install string) error {
	if err := os.MkdirAll(w.database.path("data", "wordpress"), 0o700); err != nil { // to MariaDB, an empty database
		return err
	}
	cmd := w.database.command(filepath.Join(install, "usr/sbin/mariadbd"), "--no-defaults",
		"--basedir="+filepath.Join(install, "usr"), "--datadir="+w.database.path("data"), "--socket="+w.socket(),
		"--skip-networking", "--skip-grant-tables", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user=root")
	}
	return w.database.start(ctx, cmd, func(context.Context) error {
		conn, err := net.Dial("unix", w.socket())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (w *WordPress) serve(ctx context.Context) error {
	if err := w.write(map[string]string{"wp-config.php": wordPressSettings}); err != nil {
		return err
	}
	const installer = `define('WP_INSTALLING', true);
		require 'wp-load.php';
		require 'wp-admin/includes/upgrade.php';
		wp_install('Climbing club', $argv[1], 'robin@example.test', false, '', $argv[2]);`
	if err := runToEnd(w.php("-r", installer, User, Password)); err != nil {
		return err
	}
	cmd := w.php("-S", w.addr(), "-t", w.code)
	cmd.Env = append(cmd.Env, "PHP_CLI_SERVER_WORKERS=4") // the editor makes many requests at once
	return w.start(ctx, cmd, w.answers("/wp-login.php"))
}

func (w *WordPress) php(args ...string) *exec.Cmd {
	cmd := w.command("php8.2", append([]string{"-d", "include_path=" + w.code}, args...)...)
	cmd.Env = append(cmd.Env,
		"WP_CONFIG_FILE="+w.path("wp-config.php"),
		"WP_DATABASE_SOCKET="+w.socket(),
		"WP_ORIGIN="+w.URL,
	)
	return cmd
}

// Run runs a PHP file that begins by requiring wp-load.php, to set the scene for a test.
func (w *WordPress) Run(script string) error {
	cmd := w.php()
	cmd.Stdin = strings.NewReader(script)
	return runToEnd(cmd)
}

// Column reads a query's one column from the database. It goes through PHP to spare the module a MySQL driver.
func (w *WordPress) Column(statement string) ([]string, error) {
	const reader = `$db = new mysqli('localhost', 'root', '', 'wordpress', 0, getenv('WP_DATABASE_SOCKET'));
		$db->set_charset('utf8mb4');
		echo json_encode(array_column($db->query($argv[1])->fetch_all(), 0));`
	out, err := w.php("-r", reader, statement).CombinedOutput()
	var column []string
	if err == nil {
		err = json.Unmarshal(out, &column)
	}
	if err != nil {
		return nil, fmt.Errorf("reading WordPress's database: %w\n%s", err, out)
	}
	return column, nil
}

// Close stops the site and its database, and removes their data.
func (w *WordPress) Close() error { return errors.Join(w.server.Close(), w.database.Close()) }
