package testbed

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed widgets/*.ts widgets/pages
var widgetSources embed.FS

// Widgets serves one page for each file in widgets/pages, built from the real libraries.
// A page reports its application's state by GET once it is drawn and at every change; the
// comment at the top of its file lists the controls and the keys.
type Widgets struct {
	*site

	mu      sync.Mutex
	reports map[string]report // the latest of each page
	changed chan struct{}
}

type report struct {
	at    float64 // the page's clock, since requests can overtake each other
	state map[string]any
}

// WidgetPages lists the names of the pages.
func WidgetPages() []string {
	files, _ := widgetSources.ReadDir("widgets/pages") // embedded above
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), path.Ext(file.Name())))
	}
	return names
}

// StartWidgets serves the pages, bundling them first if their sources have changed.
func StartWidgets(context.Context) (*Widgets, error) {
	install, err := installed("widgets")
	if err != nil {
		return nil, err
	}
	var recipe []byte
	err = fs.WalkDir(widgetSources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := widgetSources.ReadFile(name)
		recipe = append(append(recipe, name...), source...)
		return err
	})
	if err != nil {
		return nil, err
	}
	dir, err := prepared(install, recipe, bundleWidgets)
	if err != nil {
		return nil, err
	}

	w := &Widgets{reports: map[string]report{}, changed: make(chan struct{})}
	bundles := filepath.Join(dir, "bundles")
	mux := http.NewServeMux()
	mux.Handle("GET /bundles/", http.StripPrefix("/bundles/", http.FileServer(http.Dir(bundles))))
	mux.HandleFunc("GET /report/{page}", w.record)
	for _, name := range WidgetPages() {
		html := fmt.Sprintf(widgetPage, name)
		if _, err := os.Stat(filepath.Join(bundles, name+".css")); err == nil {
			html += `<link rel="stylesheet" href="/bundles/` + name + `.css">`
		}
		html += `<script src="/bundles/` + name + `.js"></script>`
		mux.HandleFunc("GET /"+name, func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, html) })
	}
	w.site, err = serveSite(mux)
	if err != nil {
		return nil, err
	}
	return w, nil
}

const widgetPage = `<!doctype html><html lang="en"><meta charset="utf-8"><title>%[1]s</title>
<link rel="icon" href="data:,">
<style>body { margin: 24px; font: 16px/1.5 sans-serif } #app { display: grid; gap: 16px; max-width: 640px }</style>
<main><h1>%[1]s</h1><div id="app"></div></main>`

// bundleWidgets works in dir, which is beside node_modules, so that imports resolve.
func bundleWidgets(dir string) error {
	if err := os.CopyFS(dir, widgetSources); err != nil {
		return err
	}
	result := api.Build(api.BuildOptions{
		AbsWorkingDir: dir, EntryPoints: []string{"widgets/pages/*"}, Outdir: "bundles",
		Bundle: true, Write: true, MinifyWhitespace: true, JSX: api.JSXAutomatic,
		Define: map[string]string{
			"process.env.NODE_ENV": `"production"`, "__VUE_OPTIONS_API__": "true",
			"__VUE_PROD_DEVTOOLS__": "false", "__VUE_PROD_HYDRATION_MISMATCH_DETAILS__": "false",
		},
		Alias: map[string]string{"vue": "vue/dist/vue.esm-bundler.js"}, // the build with the template compiler
	})
	if len(result.Errors) > 0 {
		return fmt.Errorf("bundling the widgets:\n%s",
			strings.Join(api.FormatMessages(result.Errors, api.FormatMessagesOptions{}), ""))
	}
	return nil
}

func (w *Widgets) record(rw http.ResponseWriter, r *http.Request) {
	at, err := strconv.ParseFloat(r.FormValue("at"), 64)
	latest := report{at: at}
	if err == nil {
		err = json.Unmarshal([]byte(r.FormValue("state")), &latest.state)
	}
	if err != nil {
		http.Error(rw, err.Error(), http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if page := r.PathValue("page"); at > w.reports[page].at {
		w.reports[page] = latest
		close(w.changed)
		w.changed = make(chan struct{})
	}
	rw.WriteHeader(http.StatusNoContent)
}

// Page returns the address of one of WidgetPages.
func (w *Widgets) Page(name string) string { return w.URL + "/" + name }

func (w *Widgets) watch(page string) (map[string]any, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reports[page].state, w.changed
}

// Await waits until the page's state has want under key, compared as JSON.
// Every page has "ready", which is true once it is drawn.
func (w *Widgets) Await(ctx context.Context, page, key string, want any) error {
	if !slices.Contains(WidgetPages(), page) {
		return fmt.Errorf("there is no widget page %q; choose from %v", page, WidgetPages())
	}
	wantJSON, err := json.Marshal(want)
	if err != nil {
		return err
	}
	var decoded any
	if err := json.Unmarshal(wantJSON, &decoded); err != nil {
		return err
	}
	for {
		state, changed := w.watch(page)
		if got, ok := state[key]; ok && reflect.DeepEqual(got, decoded) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%w: %s never had %s = %s; its state is %v", ctx.Err(), page, key, wantJSON, state)
		}
	}
}
