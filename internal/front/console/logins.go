package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"belay/internal/daemon"
)

const linkTTL = 5 * time.Minute

// logins has two halves. A browser sends the cookie to every port of the host, so it opens only the
// empty page. The key, which the page keeps for its own origin, opens the data and stops forged requests.
type logins struct {
	key    []byte
	cookie string
	secure bool

	mu    sync.Mutex
	links map[[sha256.Size]byte]link // those unused
}

type link struct {
	ends  time.Time
	grant string
}

func (l *logins) invite(grant string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.links == nil {
		l.links = map[[sha256.Size]byte]link{}
	}
	maps.DeleteFunc(l.links, func(_ [sha256.Size]byte, unused link) bool { return time.Now().After(unused.ends) })
	code := rand.Text()
	l.links[sha256.Sum256([]byte(code))] = link{time.Now().Add(linkTTL), grant}
	return code
}

// accept spends a link.
func (l *logins) accept(code string) (grant string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hash := sha256.Sum256([]byte(code))
	defer delete(l.links, hash)
	return l.links[hash].grant, time.Now().Before(l.links[hash].ends)
}

func (l *logins) sign(purpose, login string) string {
	mac := hmac.New(sha256.New, l.key)
	mac.Write([]byte(purpose + " " + login))
	return hex.EncodeToString(mac.Sum(nil))
}

// begin signs a browser in, if its link is good. This is the only time that it is given its key.
func (l *logins) begin(w http.ResponseWriter, r *http.Request) bool {
	grant, ok := l.accept(r.URL.Query().Get("code"))
	if !ok {
		return false
	}
	ends := time.Now().Add(daemon.ConsoleLoginTTL)
	login := strconv.FormatInt(ends.Unix(), 10) + "-" + rand.Text() + "_" + grant
	http.SetCookie(
		w,
		&http.Cookie{
			Name:     l.cookie,
			Value:    login + "." + l.sign("cookie", login),
			Path:     "/",
			Expires:  ends,
			HttpOnly: true,
			Secure:   l.secure,
			SameSite: http.SameSiteLaxMode,
		},
	)
	page := "/"
	if wanted, err := r.Cookie(l.cookie + "-page"); err == nil && ownPage().MatchString(wanted.Value) {
		page = wanted.Value
		http.SetCookie(w, l.pageCookie("", -1))
	}
	http.Redirect(w, r, page+"#key="+l.sign("key", login), http.StatusSeeOther)
	return true
}

// ownPage matches the addresses that signing in may lead back to. None can name another host.
var ownPage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/(approvals|live|runs|batches|alerts|helpers)(/[\w.:%~@-]+){0,2}$`)
})

// rememberPage has signing in lead back to the page that was asked for, such as a webhook's link.
func (l *logins) rememberPage(w http.ResponseWriter, r *http.Request) {
	const seconds = 15 * 60
	if path := r.URL.EscapedPath(); r.Method == http.MethodGet && ownPage().MatchString(path) {
		http.SetCookie(w, l.pageCookie(path, seconds))
	}
}

func (l *logins) pageCookie(page string, seconds int) *http.Cookie {
	return &http.Cookie{
		Name: l.cookie + "-page", Value: page, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: l.secure, SameSite: http.SameSiteLaxMode,
	}
}

func (l *logins) of(r *http.Request) (login, grant string, signedIn bool) {
	cookie, err := r.Cookie(l.cookie)
	if err != nil {
		return "", "", false
	}
	login, signature, _ := strings.Cut(cookie.Value, ".")
	stamp, _, _ := strings.Cut(login, "-")
	ends, _ := strconv.ParseInt(stamp, 10, 64) // one that is no number ended long ago
	_, grant, _ = strings.Cut(login, "_")
	return login, grant, hmac.Equal([]byte(signature), []byte(l.sign("cookie", login))) && time.Now().Unix() < ends
}

func (l *logins) hasKey(r *http.Request, login string) bool {
	return hmac.Equal([]byte(r.Header.Get("Belay-Key")), []byte(l.sign("key", login)))
}
