// Package sites is a supplier's portal and a firm's books, each with a login of its own. They keep everything in
// memory, and the books take the same invoice any number of times.
package sites

import (
	"crypto/rand"
	_ "embed"
	"html/template"
	"net/http"
)

// Where the example's tasks look for the sites.
const (
	SupplierAddr = "127.0.0.1:8767"
	BooksAddr    = "127.0.0.1:8768"
)

//go:embed pages.html
var pagesHTML string

// site shows its pages only to someone who has signed in.
type site struct {
	routes   *http.ServeMux
	pages    *template.Template
	password string
	home     string
	cookie   http.Cookie
}

func newSite(name, password, home string) site {
	return site{
		routes:   http.NewServeMux(),
		pages:    template.Must(template.New("").Parse(pagesHTML)),
		password: password,
		home:     home,
		cookie:   http.Cookie{Name: name + "_session", Value: rand.Text(), Path: "/", HttpOnly: true},
	}
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cookie, err := r.Cookie(s.cookie.Name)
	switch {
	case r.URL.Path == "/login" && r.PostFormValue("username") == "dana" && r.PostFormValue("password") == s.password:
		http.SetCookie(w, &s.cookie)
		http.Redirect(w, r, s.home, http.StatusSeeOther)
	case r.URL.Path == "/logout" && r.Method == http.MethodPost:
		http.SetCookie(w, &http.Cookie{Name: s.cookie.Name, Path: "/", MaxAge: -1})
		http.Redirect(w, r, s.home, http.StatusSeeOther)
	case err != nil || cookie.Value != s.cookie.Value:
		s.show(w, "login", nil)
	case r.URL.Path == "/":
		http.Redirect(w, r, s.home, http.StatusSeeOther)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func (s *site) show(w http.ResponseWriter, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = s.pages.ExecuteTemplate(w, page, data) // the browser may have left
}
