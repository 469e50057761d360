// Package console is the operator's web page: approvals, the live view, traces, batches,
// alerts and helpers. It must never answer anyone who has not signed in, load anything from
// elsewhere, or let text from a page or an agent become markup.
package console

import (
	"cmp"
	"embed"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"belay/internal/client/wire"
	"belay/internal/daemon"
	"belay/internal/op"
)

//go:embed static
var static embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// maxBody bounds what the page sends, but for a trace that it imports.
const maxBody = 1 << 20

// console answers each request as a copy of itself, whose operator has the rights of whoever is signed in.
type console struct {
	operator *daemon.Operator
	at       daemon.Address
	logins   *logins
	api      *http.ServeMux

	importing *sync.Mutex // a trace is held several times over as it is read
}

func routes() map[string]func(*console, http.ResponseWriter, *http.Request) {
	all := map[string]func(*console, http.ResponseWriter, *http.Request){
		"GET /api/events":                        (*console).events,
		"GET /api/live/{tenant}/{session}/{tab}": (*console).watch,
	}
	for pattern, answer := range map[string]func(*console, *http.Request) (any, error){
		"POST /api/do":                                  (*console).do,
		"GET /api/me":                                   (*console).me,
		"GET /api/approvals/{id}":                       (*console).approval,
		"GET /api/approvals/{id}/picture":               (*console).picture,
		"GET /api/verdicts":                             (*console).verdicts,
		"GET /api/batches":                              (*console).batches,
		"GET /api/batches/{tenant}/{name}":              (*console).batch,
		"GET /api/batches/{tenant}/{name}/results":      (*console).results,
		"GET /api/quarantine":                           (*console).quarantined,
		"GET /api/runs":                                 (*console).runs,
		"GET /api/runs/{tenant}/{name}":                 (*console).trace,
		"GET /api/runs/{tenant}/{name}/files/{hash}":    (*console).artefact,
		"POST /api/import":                              (*console).imported,
		"POST /api/live/{tenant}/{session}/{tab}/input": (*console).relay,
	} {
		all[pattern] = func(c *console, w http.ResponseWriter, r *http.Request) {
			value, err := answer(c, r)
			reply(w, value, err)
		}
	}
	return all
}

// Routes are the patterns of all that the page can ask for.
func Routes() []string { return slices.Sorted(maps.Keys(routes())) }

// New is a daemon.NewConsole.
func New(operator *daemon.Operator, at daemon.Address, key []byte) daemon.Console {
	c := &console{
		operator:  operator,
		at:        at,
		api:       http.NewServeMux(),
		importing: new(sync.Mutex),
		logins:    &logins{key: key, cookie: "belay-" + strconv.Itoa(at.Port), secure: at.Secure},
	}
	if at.Secure { // no other host, and no plain page, can set such a cookie
		c.logins.cookie = "__Host-" + c.logins.cookie
	}
	for pattern, handle := range routes() {
		c.api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			visit, _, signedIn := c.signedIn(r)
			if !signedIn { // its token has just ended
				serveFile(w, http.StatusUnauthorized, "/static/login.html")
				return
			}
			if err := visit.reach(r); err != nil {
				reply(w, nil, err)
				return
			}
			handle(visit, w, r)
		})
	}
	return c
}

// reach refuses an address that names another tenant, or another tenant's approval.
func (c *console) reach(r *http.Request) (err error) {
	if tenant := cmp.Or(r.PathValue("tenant"), strings.TrimSpace(r.URL.Query().Get("tenant"))); tenant != "" {
		err = c.operator.Reach(tenant)
	}
	if id := r.PathValue("id"); id != "" && err == nil {
		_, err = c.operator.Approval(r.Context(), id)
	}
	return err
}

// signedIn gives the console as the request's login has it, if that login and its token still last.
func (c *console) signedIn(r *http.Request) (visit *console, login string, ok bool) {
	login, grant, ok := c.logins.of(r)
	if !ok {
		return nil, "", false
	}
	operator, err := c.operator.As(r.Context(), grant)
	return &console{operator, c.at, c.logins, c.api, c.importing}, login, err == nil
}

func (c *console) lasts(r *http.Request) bool {
	_, _, ok := c.signedIn(r)
	return ok
}

func (c *console) me(*http.Request) (any, error) { return c.operator.Identity(), nil }

func (c *console) LoginPath(grant string) string { return "/login?code=" + c.logins.invite(grant) }

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
		"Cache-Control":   "no-store",
		"Referrer-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	_, login, signedIn := c.signedIn(r)
	port, scheme := strconv.Itoa(c.at.Port), "http://"
	if c.at.Secure {
		scheme = "https://"
	}
	limit := int64(maxBody)
	if r.URL.Path == "/api/import" {
		limit = wire.MaxRequest
	}
	origin, isAPI := r.Header.Get("Origin"), strings.HasPrefix(r.URL.Path, "/api/")
	switch {
	case !c.at.Served && r.Host != "127.0.0.1:"+port && r.Host != "localhost:"+port:
		http.Error(w, "The console answers only to its own address.", http.StatusForbidden)
	case origin != "" && origin != scheme+r.Host:
		http.Error(w, "The console answers only its own pages.", http.StatusForbidden)
	case r.URL.Path == "/static/console.css",
		r.URL.Path == "/static/icon.svg": // the page that asks for a login needs them
		serveFile(w, http.StatusOK, r.URL.Path)
	case r.URL.Path == "/login" && r.Method == http.MethodGet && c.logins.begin(w, r):
	case !signedIn, r.URL.Path == "/login":
		c.logins.rememberPage(w, r)
		serveFile(w, http.StatusUnauthorized, "/static/login.html")
	case r.Method != http.MethodGet && (origin == "" || !isAPI), isAPI && !c.logins.hasKey(r, login):
		http.Error(w, "The request did not come from the console's own page.", http.StatusForbidden)
	case c.at.Served && r.ContentLength > limit:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		reply(w, nil, op.Invalid("body_too_large", "the request is larger than %d MB", limit>>20))
	case isAPI:
		if c.at.Served {
			r.Body = http.MaxBytesReader(w, r.Body, limit)
		}
		c.api.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, "/static/"):
		serveFile(w, http.StatusOK, r.URL.Path)
	default:
		serveFile(w, http.StatusOK, "/static/index.html")
	}
}

func serveFile(w http.ResponseWriter, status int, name string) {
	data, err := fs.ReadFile(static, name[1:])
	if err != nil {
		http.Error(w, "There is no such file.", http.StatusNotFound)
		return
	}
	types := map[string]string{
		".html": "text/html",
		".css":  "text/css",
		".js":   "text/javascript",
		".svg":  "image/svg+xml",
	}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	w.WriteHeader(status)
	w.Write(data)
}

// reply writes an op.Result, as every front end does.
func reply(w http.ResponseWriter, value any, err error) {
	result, isResult := value.(op.Result)
	if err != nil {
		result = op.Failure(err)
	} else if !isResult {
		result = op.Result{Status: op.StatusOK, Value: value}
	}
	result.Error = forPage(result.Error)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // a page that has gone needs no answer
}

func decode(r *http.Request, into any) error {
	if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody)).Decode(into); err != nil {
		return op.Invalid("bad_request", "the request is not JSON of at most 1 MB")
	}
	return nil
}
