package main

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

//go:embed form.html
var formPage string

//go:embed counter.html
var counterForm string

// site serves the form at /form, the same with a counter of clicks at /counter, and tables
// at /rows/N, and keeps the orders that it receives.
type site struct {
	mu     sync.Mutex
	orders []url.Values
}

func (s *site) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /form", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, formPage) })
	mux.HandleFunc("GET /counter",
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, formPage+counterForm) })
	mux.HandleFunc("POST /orders", s.takeOrder)
	mux.HandleFunc("GET /thanks", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><title>Thank you</title><h1>Order received</h1>")
	})
	mux.HandleFunc("GET /rows/{count}", serveRows)
	return mux
}

func (s *site) takeOrder(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.orders = append(s.orders, r.PostForm)
	http.Redirect(w, r, "/thanks", http.StatusSeeOther)
}

// wantOrder requires that exactly this order has arrived since it was last called.
func (s *site) wantOrder(want url.Values) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	orders := s.orders
	s.orders = nil
	if len(orders) != 1 || orders[0].Encode() != want.Encode() {
		return fmt.Errorf("the site received %v, want only %v", orders, want)
	}
	return nil
}

// serveRows gives a table with a link and a button in each row. A button counts its clicks in a status line.
func serveRows(w http.ResponseWriter, r *http.Request) {
	count, err := strconv.Atoi(r.PathValue("count"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	var page strings.Builder
	page.WriteString(
		`<!doctype html><title>Invoices</title><h1>Invoices</h1>` +
			`<p role="status" id="said" style="position: fixed; top: 0; right: 0">Flagged 0 times</p>
<script>let flagged = 0; addEventListener("click",
(e) => { if (e.target.localName === "button") said.textContent = "Flagged " + ++flagged + " times"; });</script>
<table><thead><tr><th>Invoice<th>Customer<th>Amount<th>Action<tbody>`,
	)
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&page, `<tr><td><a href="#%d">INV-%[1]d</a><td>Customer %[1]d<td>%d.00<td><button>Flag</button>`, n,
			n*10)
	}
	_, _ = io.WriteString(w, page.String()+"</table>")
}
