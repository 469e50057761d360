package testbed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The wiki's page for tests to edit, and its text at the start.
const (
	WikiPage = "Handbook"
	WikiText = "The office opens at nine."
)

var (
	//go:embed mediawiki.php
	wikiSettings string
	//go:embed mediawiki.go
	wikiRecipe string // this file, so that a change to it prepares the data anew
)

// MediaWiki is a running wiki with VisualEditor. User signs in on the page
// Special:UserLogin, and anyone may edit.
type MediaWiki struct {
	*server
	URL string // the origin, with no slash at its end
	DB  string // the SQLite file

	code string
}

// StartMediaWiki starts a wiki that has User and WikiPage.
func StartMediaWiki(ctx context.Context) (*MediaWiki, error) {
	install, err := installed("mediawiki")
	if err != nil {
		return nil, err
	}
	template, err := prepared(install, []byte(wikiRecipe+wikiSettings+User+Password), func(dir string) error {
		return prepareWiki(install, dir)
	})
	if err != nil {
		return nil, err
	}
	w, err := newWiki(install, template)
	if err != nil {
		return nil, err
	}
	cmd := w.php("-S", w.addr(), "-t", w.code)
	// The visual editor's API calls back into the same server, which one worker could not answer.
	cmd.Env = append(cmd.Env, "PHP_CLI_SERVER_WORKERS=4")
	if err := w.start(ctx, cmd, w.answers("/index.php?title="+WikiPage)); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func newWiki(install, template string) (*MediaWiki, error) {
	s, err := newServer("mediawiki", template)
	if err != nil {
		return nil, err
	}
	return &MediaWiki{
		server: s,
		URL:    s.origin(),
		DB:     s.path("data", "wiki.sqlite"),
		code:   filepath.Join(install, "usr/share/mediawiki"),
	}, nil
}

func (w *MediaWiki) php(args ...string) *exec.Cmd {
	cmd := w.command("php8.2", args...)
	cmd.Env = append(cmd.Env, "MW_CONFIG_FILE="+w.path("LocalSettings.php"), "WIKI_ORIGIN="+w.URL)
	return cmd
}

func (w *MediaWiki) maintenance(script string, args ...string) *exec.Cmd {
	return w.php(append([]string{filepath.Join(w.code, "maintenance", script)}, args...)...)
}

func prepareWiki(install, dir string) error {
	w, err := newWiki(install, "")
	if err != nil {
		return err
	}
	defer w.Close()
	err = runToEnd(
		w.maintenance("install.php", "--dbtype", "sqlite", "--dbname", "wiki", "--dbpath", w.path("data"), "--confpath",
			w.dir, "--server", w.URL, "--scriptpath", "", "--skins", "Vector", "--pass", Password, "Team wiki", User),
	)
	if err != nil {
		return err
	}
	written, err := os.ReadFile(w.path("LocalSettings.php"))
	if err != nil {
		return err
	}
	// Each copy of the folder must use its own database.
	settings := strings.ReplaceAll(string(written), `"`+w.dir, `__DIR__ . "`)
	if strings.Contains(settings, w.dir) {
		return fmt.Errorf("the wiki's settings still name %s:\n%s", w.dir, settings)
	}
	if err := w.write(map[string]string{"LocalSettings.php": settings + wikiSettings, "cache/.keep": ""}); err != nil {
		return err
	}
	if err := errors.Join(w.Edit(WikiPage, WikiText), runToEnd(w.maintenance("runJobs.php"))); err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(w.dir))
}

// Page returns a page's address. Add "&veaction=edit" for the visual editor, "&action=edit" for the form.
func (w *MediaWiki) Page(title string) string {
	return w.URL + "/index.php?title=" + url.QueryEscape(title)
}

// Edit saves a page as User, to set the scene for a test.
func (w *MediaWiki) Edit(title, text string) error {
	cmd := w.maintenance("edit.php", "--user", User, title)
	cmd.Stdin = strings.NewReader(text)
	return runToEnd(cmd)
}

// Revisions reads each saved text of an article from the database, oldest first.
func (w *MediaWiki) Revisions(title string) ([]string, error) {
	return queryStrings(w.DB, `SELECT old_text FROM page
		JOIN revision ON rev_page = page_id
		JOIN slots ON slot_revision_id = rev_id
		JOIN content ON content_id = slot_content_id
		JOIN text ON old_id = CAST(substr(content_address, length('tt:') + 1) AS INTEGER)
		WHERE page_namespace = 0 AND CAST(page_title AS TEXT) = ? ORDER BY rev_id`, strings.ReplaceAll(title, " ", "_"))
}

// Text reads an article's present text from the database.
func (w *MediaWiki) Text(title string) (string, error) {
	revisions, err := w.Revisions(title)
	if err != nil {
		return "", err
	}
	if len(revisions) == 0 {
		return "", fmt.Errorf("the wiki has no article %q", title)
	}
	return revisions[len(revisions)-1], nil
}
