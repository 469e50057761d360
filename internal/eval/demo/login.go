package demo

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const cookieName = "purchasing_session"

type login struct{ User, CSRF string }

type privateHandler func(http.ResponseWriter, *http.Request, login)

// ExpireLogins signs everyone out.
func (s *Site) ExpireLogins() { s.update(func() { clear(s.logins) }) }

// private requires a login and, of a POST, that login's CSRF token.
func (s *Site) private(handle privateHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		who, ok := s.logins[cookieOf(r)]
		s.mu.Unlock()
		if !ok {
			toLogin(w, r)
			return
		}
		if r.Method == http.MethodPost {
			// ParseMultipartForm hides ParseForm's error behind ErrNotMultipart.
			formErr, err := r.ParseForm(), r.ParseMultipartForm(maxBody)
			if formErr != nil || err != nil && !errors.Is(err, http.ErrNotMultipart) {
				s.view.fail(w, who, http.StatusBadRequest, "error_body")
				return
			}
			if r.PostForm.Get("csrf_token") != who.CSRF {
				s.view.fail(w, who, http.StatusForbidden, "error_csrf")
				return
			}
		}
		if isWrite(r) && !who.mayWrite() {
			s.view.fail(w, who, http.StatusForbidden, "error_role")
			return
		}
		handle(w, r, who)
	}
}

func cookieOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func toLogin(w http.ResponseWriter, r *http.Request) {
	target := "/login"
	if next := r.URL.RequestURI(); !isWrite(r) && next != "/new" {
		target += "?next=" + url.QueryEscape(next)
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}

func (s *Site) showLogin(w http.ResponseWriter, r *http.Request) {
	s.view.show(w, http.StatusOK, page{Name: "login", Data: r.FormValue("next")})
}

func (s *Site) signIn(w http.ResponseWriter, r *http.Request) {
	next := r.FormValue("next")
	if !isAccount(r.PostFormValue("username")) || r.PostFormValue("password") != Password {
		s.view.show(w, http.StatusUnauthorized, page{Name: "login", Problem: "problem_login", Data: next})
		return
	}
	cookie := rand.Text()
	s.update(func() { s.logins[cookie] = login{User: r.PostFormValue("username"), CSRF: rand.Text()} })
	http.SetCookie(w,
		&http.Cookie{Name: cookieName, Value: cookie, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsAny(next, "\\\t\r\n") {
		next = "/new"
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (s *Site) signOut(w http.ResponseWriter, r *http.Request) {
	s.update(func() { delete(s.logins, cookieOf(r)) })
	http.Redirect(w, r, "/login", http.StatusSeeOther)
}
