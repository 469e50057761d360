package demo

import (
	"bytes"
	"encoding/json"
	"html/template"
	"net/http"
	"sync/atomic"
)

// view turns pages into HTML. Every word that a visitor reads is in text/.
type view struct {
	templates *template.Template
	texts     map[string]map[string]string // by language
	look      atomic.Pointer[Look]
}

type page struct {
	Name    string // of its template; its title is the text "title_" + Name
	Subject string // follows the title
	Who     login
	Notice  string // a toast: the text "notice_" + Notice, if there is one
	Problem string // the key of an alert
	Framed  bool   // it is shown inside another page
	Look    Look
	Data    any
	T       map[string]string
}

// newView panics only if the embedded files are broken, which any test shows.
func newView() *view {
	v := &view{
		templates: template.Must(template.New("").Option("missingkey=error").ParseFS(assets, "templates/*.html")),
	}
	v.texts = map[string]map[string]string{}
	for _, language := range languages() {
		var text map[string]string
		data, err := assets.ReadFile("text/" + language + ".json")
		if err == nil {
			err = json.Unmarshal(data, &text)
		}
		if err != nil {
			panic(err)
		}
		v.texts[language] = text
	}
	return v
}

func (v *view) text(key string) string { return v.texts[v.look.Load().Language][key] }

func (v *view) show(w http.ResponseWriter, status int, p page) {
	p.Look = *v.look.Load()
	p.T = v.texts[p.Look.Language]
	var html bytes.Buffer
	if err := v.templates.ExecuteTemplate(&html, p.Name+".html", p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	w.Write(html.Bytes())
}

func (v *view) fail(w http.ResponseWriter, who login, status int, problem string) {
	v.show(w, status, page{Name: "error", Who: who, Problem: problem})
}

// Sections lists the navigation: each is a path and a page's name.
func (page) Sections() []string {
	return []string{"new", "requests", "drafts", "catalogue", "budgets", "statements"}
}

// Text returns the text whose key is kind_id, or nothing.
func (p page) Text(kind, id string) string { return p.T[kind+"_"+id] }

// Title is the page's title and first heading.
func (p page) Title() string {
	if p.Subject != "" {
		return p.Text("title", p.Name) + " " + p.Subject
	}
	return p.Text("title", p.Name)
}

// HasPopup reports whether a dialog may come to cover this page.
func (p page) HasPopup() bool {
	return p.Look.Popups == "consent" && !p.Framed || p.Look.Popups == "survey" && p.Name == "new"
}
