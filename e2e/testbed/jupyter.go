package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// JupyterLab's file for tests to edit, and its text at the start.
const (
	JupyterFile = "notes.txt"
	JupyterText = "First line.\n"
)

// Jupyter is a running JupyterLab with collaboration, so it saves over a WebSocket, by
// itself, about a second after an edit.
type Jupyter struct {
	*server
	URL   string // the origin, with no slash at its end
	Token string
	Root  string // the folder that it shows
}

// StartJupyter starts a JupyterLab whose folder has JupyterFile.
func StartJupyter(ctx context.Context) (*Jupyter, error) {
	install, err := installed("jupyter")
	if err != nil {
		return nil, err
	}
	s, err := newServer("jupyter", "")
	if err != nil {
		return nil, err
	}
	j := &Jupyter{server: s, URL: s.origin(), Token: rand.Text(), Root: s.path("files")}
	bin := filepath.Join(install, "bin")
	cmd := s.command(filepath.Join(bin, "jupyter-lab"),
		"--no-browser", "--allow-root", "--ip=127.0.0.1", "--port="+s.port.String(), "--ServerApp.port_retries=0",
		"--ServerApp.root_dir="+j.Root, "--IdentityProvider.token="+j.Token,
		"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly",
		"--ServerApp.jpserver_extensions=jupyter_lsp=False")
	cmd.Env = append(cmd.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	err = s.write(map[string]string{
		"files/" + JupyterFile: JupyterText,
		".jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings": `{"fetchNews": "false", "checkForUpdates": false}`,
	})
	if err == nil {
		err = s.start(ctx, cmd, s.answers("/api/status?token="+j.Token))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return j, nil
}

// Page returns an address that signs in and opens a file in its editor.
func (j *Jupyter) Page(file string) string {
	return j.URL + "/lab/tree/" + file + "?token=" + j.Token
}

// File reads a file from the disk.
func (j *Jupyter) File(name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(j.Root, name))
	return string(content), err
}

// AwaitFile waits until the file on disk contains text.
func (j *Jupyter) AwaitFile(ctx context.Context, name, text string) error {
	return poll(ctx, func() error {
		content, err := j.File(name)
		if err == nil && !strings.Contains(content, text) {
			return fmt.Errorf("%s is %q, without %q", name, content, text)
		}
		return err
	})
}
