package testbed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// GiteaRepo is the path of the one repository. It is public, has a README.md on the
// branch main and the labels bug, enhancement and question, and has no issues.
const GiteaRepo = "/" + User + "/handbook"

var (
	//go:embed gitea.ini
	giteaSettings string
	//go:embed gitea.go
	giteaRecipe string // this file, so that a change to it prepares the data anew
)

// Gitea is a running Gitea. User signs in at /user/login.
type Gitea struct {
	*server
	URL string // the origin, with no slash at its end
	DB  string // the SQLite file
}

// Issue is an issue as Gitea's database has it.
type Issue struct {
	Number      int
	Title, Body string
	Closed      bool
	Labels      []string // sorted
	Comments    []string // oldest first
}

// StartGitea starts a Gitea that has User and GiteaRepo.
func StartGitea(ctx context.Context) (*Gitea, error) {
	install, err := installed("gitea")
	if err != nil {
		return nil, err
	}
	template, err := prepared(install, []byte(giteaRecipe+giteaSettings+User+Password), func(dir string) error {
		return prepareGitea(ctx, install, dir)
	})
	if err != nil {
		return nil, err
	}
	g, err := newGitea(install, template)
	if err != nil {
		return nil, err
	}
	if err := g.serve(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func newGitea(install, template string) (*Gitea, error) {
	s, err := newServer("gitea", template)
	if err != nil {
		return nil, err
	}
	settings := strings.NewReplacer("{port}", s.port.String(), "{dir}", s.dir).Replace(giteaSettings)
	// Gitea refuses to run as root, and nobody cannot read root's cache: it gets its own copy.
	err = errors.Join(s.write(map[string]string{"custom/conf/app.ini": settings}),
		linkOrCopy(filepath.Join(install, "bin", "gitea"), s.path("gitea")))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return &Gitea{server: s, URL: s.origin(), DB: s.path("data", "gitea.db")}, nil
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, program, 0o755)
}

func (g *Gitea) gitea(args ...string) (*exec.Cmd, error) {
	cmd := g.command(g.path("gitea"), append(args, "--work-path", g.dir, "--config", g.path("custom/conf/app.ini"))...)
	return cmd, dropRoot(cmd)
}

func (g *Gitea) serve(ctx context.Context) error {
	cmd, err := g.gitea("web")
	if err != nil {
		return err
	}
	return g.start(ctx, cmd, g.answers("/api/healthz"))
}

func prepareGitea(ctx context.Context, install, dir string) error {
	g, err := newGitea(install, "")
	if err != nil {
		return err
	}
	defer g.Close()
	for _, args := range [][]string{
		{"migrate"},
		{"admin", "user", "create", "--username", User, "--password", Password, "--email", "robin@example.test",
			"--must-change-password=false"},
	} {
		cmd, err := g.gitea(args...)
		if err == nil {
			err = runToEnd(cmd)
		}
		if err != nil {
			return err
		}
	}
	if err := g.serve(ctx); err != nil {
		return err
	}
	labels := "/repos" + GiteaRepo + "/labels"
	err = errors.Join(
		g.Post(ctx, "/user/repos",
			`{"name": "handbook", "description": "How we work.", "auto_init": true, "readme": "Default",
				"default_branch": "main"}`),
		g.Post(ctx, labels, `{"name": "bug", "color": "#ee0701"}`),
		g.Post(ctx, labels, `{"name": "enhancement", "color": "#84b6eb"}`),
		g.Post(ctx, labels, `{"name": "question", "color": "#cc317c"}`),
	)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, g.Log())
	}
	g.stop()
	return os.CopyFS(filepath.Join(dir, "data"), os.DirFS(g.path("data")))
}

// Post sends JSON as User to a path under /api/v1, to set the scene for a test.
func (g *Gitea) Post(ctx context.Context, path, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(User, Password)
	request.Header.Set("Content-Type", "application/json")
	return send(request)
}

// Issues reads every issue from the database, oldest first.
func (g *Gitea) Issues() ([]Issue, error) {
	type row struct {
		id int
		Issue
	}
	rows, err := query(g.DB, func(r *row) []any { return []any{&r.id, &r.Number, &r.Title, &r.Body, &r.Closed} },
		`SELECT id, "index", name, content, is_closed FROM issue WHERE NOT is_pull ORDER BY id`)
	if err != nil {
		return nil, err
	}
	var issues []Issue
	for _, r := range rows {
		r.Labels, err = queryStrings(g.DB,
			`SELECT name FROM label JOIN issue_label ON label_id = label.id WHERE issue_id = ? ORDER BY name`, r.id)
		if err != nil {
			return nil, err
		}
		// Other types are events, such as a label being added.
		r.Comments, err = queryStrings(g.DB, `SELECT content FROM comment WHERE type = 0 AND issue_id = ? ORDER BY id`,
			r.id)
		if err != nil {
			return nil, err
		}
		issues = append(issues, r.Issue)
	}
	return issues, nil
}

// File reads a file on the branch main from the repository itself.
func (g *Gitea) File(path string) (string, error) {
	repo := g.path("data", "repositories", strings.ToLower(GiteaRepo)+".git")
	cmd := g.command("git", "--git-dir", repo, "cat-file", "blob", "main:"+path)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	content, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("reading %s: %w: %s", path, err, &complaint)
	}
	return string(content), nil
}
