package main

import (
	"bytes"
	"embed"
	"os"
	"strings"
	"text/template"

	"belay/e2e/testbed"
)

//go:embed templates
var templates embed.FS

// writeFiles writes all that the agent is given. The brief is last, so that it is a sign that the trial is ready.
func (t trial) writeFiles(tool tool, s *scene) error {
	parsed, err := template.New("").Funcs(template.FuncMap{
		"quote":  func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" },
		"number": func(index int) int { return index + 1 },
		"unwrap": func(text string) string { return strings.ReplaceAll(text, "\n", " ") },
	}).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	values := map[string]any{
		"Dir": t.dir, "Tool": tool, "Tasks": tasksOf(t.round),
		"Tryton": s.tryton.URL, "Gitea": s.gitea.URL, "Wiki": s.wiki.URL, "WordPress": s.wordpress.URL,
		"User": testbed.User, "Password": testbed.Password, "Repo": testbed.GiteaRepo,
		"TrytonUser": testbed.TrytonUser, "TrytonDatabase": testbed.TrytonDatabase,
	}
	for _, file := range []struct {
		template, path string
		mode           os.FileMode
	}{
		{"policy.yaml", t.path("home", "policy.yaml"), 0o600},
		{"tool.sh", t.path("bin", tool.Name), 0o755},
		{"turn.sh", t.path("turn"), 0o755},
		{"tasks.md", t.path("tasks.md"), 0o644},
		{"brief.md", t.path("brief.md"), 0o644},
	} {
		var content bytes.Buffer
		if err := parsed.ExecuteTemplate(&content, file.template, values); err != nil {
			return err
		}
		if err := os.WriteFile(file.path, content.Bytes(), file.mode); err != nil {
			return err
		}
	}
	return nil
}
