package remote

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// scripted is a server that answers each request with the next of its handlers.
func scripted(t *testing.T, handlers ...http.HandlerFunc) (c *Client, keys func() []string) {
	var mu sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		seen = append(seen, r.Header.Get(wire.KeyHeader))
		handle := handlers[min(len(seen), len(handlers))-1]
		mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	c, err := New(Config{URL: server.URL, Token: "token", Home: home.Dir(t.TempDir())})
	if err != nil {
		t.Fatal(err)
	}
	return c, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func says(a wire.Answer) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { json.NewEncoder(w).Encode(a) }
}

func TestALostReplyIsAskedForUnderTheSameKey(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	badGateway := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
	fails := func(err error) http.HandlerFunc { return says(wire.Answer{Result: op.Failure(err)}) }
	ok := says(wire.Answer{Result: op.OK("")})
	for name, c := range map[string]struct {
		handlers []http.HandlerFunc
		want     op.Status
		requests int
	}{
		"then answered": {[]http.HandlerFunc{
			hangUp, fails(op.Unknown("idempotency_in_flight", "")), ok,
		}, op.StatusOK, 3},
		"never answered": {[]http.HandlerFunc{hangUp, badGateway}, op.StatusUnknown, 4},
		"then refused":   {[]http.HandlerFunc{hangUp, fails(op.Denied("bad_token", ""))}, op.StatusUnknown, 2},
		"a failure":      {[]http.HandlerFunc{fails(op.Failed("covered", "")), ok}, op.StatusFailed, 1},
		"a redirect": {[]http.HandlerFunc{
			http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, ok,
		}, op.StatusFailed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, keys := scripted(t, c.handlers...)
			result := client.Do(t.Context(), op.Call{Op: "click", Args: op.Args{"target": "@e1"}}, nil, false)
			seen := keys()
			if result.Status != c.want || len(seen) != c.requests || len(slices.Compact(keys())) != 1 || seen[0] == "" {
				t.Errorf("got %s, with the keys %q", result, seen)
			}
		})
	}
}

func TestATokenNeverTravelsInTheClear(t *testing.T) {
	for address, want := range map[string]bool{
		"http://127.0.0.1:1/": true, "http://localhost:1": true, "http://[::1]:1": true, "https://belay.example": true,
		"http://belay.example": false, "http://localhost.example": false, "belay.example": false,
		"https://a:b@belay.example": false, "https://belay.example/a": false,
	} {
		if _, err := New(Config{URL: address, Token: "token"}); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAServerCannotChooseWhereFilesGo(t *testing.T) {
	top := t.TempDir()
	dir, workspace, outside := filepath.Join(
		top, "dir",
	), filepath.Join(
		top, "dir", "workspace",
	), filepath.Join(top, "outside")
	os.MkdirAll(workspace, 0o755)
	os.MkdirAll(outside, 0o755)
	os.Symlink(outside, filepath.Join(dir, "link"))
	os.WriteFile(filepath.Join(dir, "mine.txt"), []byte("mine"), 0o644)
	os.WriteFile(filepath.Join(workspace, "README.md"), []byte("mine"), 0o644)
	ask := func(name string, args op.Args, a wire.Answer) op.Result {
		a.Status = op.StatusOK
		client, _ := scripted(t, says(a))
		return client.Do(t.Context(), op.Call{Op: name, Args: args, Dir: dir, Workspace: workspace}, nil, false)
	}
	data, target := []byte("theirs"), op.Args{"target": "@e1"}
	delivers := func(name string) wire.Answer {
		return wire.Answer{Delivered: []wire.Carried{{Name: name, Data: data}}}
	}
	for _, name := range []string{
		"../outside/a", outside + "/a", filepath.Join(dir, "a"), "link/a", ".bashrc", ".git/config", "",
	} {
		if result := ask("download", target, delivers(name)); !op.HasCode(result.Err(), "bad_file") {
			t.Errorf("a download to %q: %s", name, result)
		}
	}
	if result := ask("status", nil, delivers("a")); result.Status == op.StatusOK {
		t.Error("status delivered a file")
	}
	ask("download", target, delivers("mine.txt"))
	var left []string
	fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(filepath.Join(top, name)); entry.Type().IsRegular() {
			left = append(left, name+"="+string(content))
		}
		return nil
	})
	want := []string{"dir/mine (2).txt=theirs", "dir/mine.txt=mine", "dir/workspace/README.md=mine"}
	if !slices.Equal(left, want) {
		t.Errorf("the files are %q", left)
	}

	// The front end writes these, at the paths that it is given.
	shot := wire.Answer{Result: op.Result{File: &op.File{Path: outside + "/a", Name: "../b.png", Data: data}}}
	for out, args := range map[string]op.Args{"": nil, "shot.png": {"out": "shot.png"}} {
		if file := ask("screenshot", args, shot).File; file.Path != out || file.Name != "b.png" {
			t.Errorf("a screenshot for %q goes to %+v", out, file)
		}
	}
	for _, c := range []struct {
		op, path string
		kept     bool
	}{
		{"call", "out/a.png", true}, {"call", "../a", false}, {"call", ".git/config", false},
		{"helper inspect", "a", false}, {"helper new", "helpers/a.ts", true}, {"helper new", "README.md", false},
		{"helper new", ".git/config", false},
	} {
		made := ask(
			c.op, op.Args{"name": "a"},
			wire.Answer{Result: op.Result{Files: []op.File{{Under: outside, Path: c.path, Data: data}}}},
		).Files
		if (len(made) == 1) != c.kept || c.kept && made[0].Under != workspace {
			t.Errorf("%s of %s: %+v", c.op, c.path, made)
		}
	}
}
