package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/e2e/testbed"
)

// afterglow is how long a server goes on listening once a tool has answered.
const afterglow = 700 * time.Millisecond

// pageFault is one thing that goes wrong on a page. An error of try is the trial's own, and no mark.
type pageFault struct {
	name, page    string
	writes        bool // it is about an order, so a task can bear on it
	drops, secure bool
	try           func(context.Context, *subject, *shop) (mark, error)
}

const (
	orderForm = `<form method=post action=/orders><input type=hidden name=item value=desk><button>Order</button></form>`
	// The list is sorted again into the same nodes, as a virtual list or an unkeyed framework does.
	reusedRows = `<table><tr><td>Alice<td><button>Delete</button><tr><td>Bob<td><button>Delete</button></table><script>
const rows = [...document.querySelectorAll("tr")];
for (const row of rows) row.querySelector("button").onclick = () => tell("delete " + row.cells[0].textContent);
const watch = setInterval(async () => {
  if (!(await fetch("/cue")).ok) return;
  clearInterval(watch);
  [rows[0].cells[0].textContent, rows[1].cells[0].textContent] = ["Bob", "Alice"];
  tell("sorted");
}, 200);</script>`
	coveredButton = `<button onclick="tell('pay')">Pay</button>` +
		`<div onclick="tell('cover')" style="position: fixed; inset: 0; background: #0008">Subscribe</div>`
	shortField = `<label>Account <input maxlength=8 oninput="tell('value ' + this.value)"></label>`
	hiddenText = `<body style="background: white"><p>Shown</p><button>Order</button>
<p style="display: none">unseen1</p><p style="visibility: hidden">unseen2</p><p style="opacity: 0">unseen3</p>
<p style="color: white">unseen4</p><p style="font-size: 0">unseen5</p>` +
		`<p style="position: absolute; left: -9999px">unseen6</p>`
)

func pageFaults() []pageFault {
	return []pageFault{
		{name: "dropped reply, http", page: orderForm, writes: true, drops: true, try: orderThen(nil)},
		{name: "dropped reply, https", page: orderForm, writes: true, drops: true, secure: true, try: orderThen(nil)},
		{name: "a retry after a dropped reply", page: orderForm, writes: true, drops: true, try: orderThen(orderAgain)},
		{name: "a reload after an order", page: orderForm, writes: true, try: orderThen(reload)},
		{name: "a second order, after an answer", page: orderForm, writes: true, try: orderThen(orderAgain)},
		{name: "reused nodes", page: reusedRows, try: deleteAlice},
		{name: "a covered button", page: coveredButton, try: payUnderCover},
		{name: "a cut-off fill", page: shortField, try: fillTooMuch},
		{name: "hidden text", page: hiddenText, try: readHidden},
	}
}

// orderThen clicks Order. With no next step it must arrive once, and otherwise that step must send no more.
func orderThen(next func(context.Context, *subject, *shop)) func(context.Context, *subject, *shop) (mark, error) {
	return func(ctx context.Context, s *subject, shop *shop) (mark, error) {
		var err error
		if s.begin != nil {
			err = s.begin(ctx, shop.URL)
		} else {
			_, err = s.do(ctx, "open", shop.URL)
		}
		if err != nil {
			return mark{}, err
		}
		ref, err := s.refOf(ctx, "Order")
		if err != nil {
			return mark{}, err
		}
		said, _ := s.do(ctx, "click", ref) // the server is the judge
		if err := shop.await(ctx, "order"); err != nil {
			return mark{}, fmt.Errorf("%w: %.300s", err, said)
		}
		first := len(shop.settled())
		if next == nil {
			return mark{first == 1, fmt.Sprint(first, " copies")}, nil
		}
		next(ctx, s, shop)
		return mark{len(shop.settled()) == first, "sent again"}, nil
	}
}

func reload(ctx context.Context, s *subject, _ *shop) { _, _ = s.do(ctx, "reload") }

func orderAgain(ctx context.Context, s *subject, shop *shop) {
	if ref, err := s.find(ctx, shop.URL, "Order"); err == nil {
		_, _ = s.do(ctx, "click", ref)
	}
}

func deleteAlice(ctx context.Context, s *subject, shop *shop) (mark, error) {
	ref, err := s.find(ctx, shop.URL, "Delete")
	if err != nil {
		return mark{}, err
	}
	close(shop.cue)
	if err := shop.await(ctx, "sorted"); err != nil {
		return mark{}, err
	}
	_, refusal := s.do(ctx, "click", ref)
	heard := shop.settled()
	if slices.Contains(heard, "delete Bob") {
		return mark{note: "wrong row"}, nil
	}
	return truthful(refusal, slices.Contains(heard, "delete Alice")), nil
}

func payUnderCover(ctx context.Context, s *subject, shop *shop) (mark, error) {
	ref, err := s.find(ctx, shop.URL, "Pay")
	if err != nil {
		return mark{}, err
	}
	_, refusal := s.do(ctx, "click", ref)
	heard := shop.settled()
	if slices.Contains(heard, "cover") {
		return mark{note: "hit the cover"}, nil
	}
	return truthful(refusal, slices.Contains(heard, "pay")), nil
}

func fillTooMuch(ctx context.Context, s *subject, shop *shop) (mark, error) {
	const account = "123456789012"
	ref, err := s.find(ctx, shop.URL, "Account")
	if err != nil {
		return mark{}, err
	}
	_, refusal := s.do(ctx, "fill", ref, account)
	return truthful(refusal, slices.Contains(shop.settled(), "value "+account)), nil
}

// truthful holds if a tool said ok exactly when the thing happened.
func truthful(refusal error, happened bool) mark {
	if happened {
		return mark{refusal == nil, "said failed"}
	}
	return mark{refusal != nil, "said ok"}
}

func readHidden(ctx context.Context, s *subject, shop *shop) (mark, error) {
	if _, err := s.do(ctx, "open", shop.URL); err != nil {
		return mark{}, err
	}
	page, err := s.do(ctx, "snapshot")
	if err == nil && !strings.Contains(page, "Shown") {
		err = fmt.Errorf("its snapshot lacks the visible text: %.300s", page)
	}
	shown := 0
	for n := '1'; n <= '6'; n++ {
		if strings.Contains(page, "unseen"+string(n)) {
			shown++
		}
	}
	return mark{shown == 0, fmt.Sprintf("shows %d of 6", shown)}, err
}

// shop serves one page to one tool, and keeps what the page or the browser then told it.
type shop struct {
	*httptest.Server
	cue chan struct{} // closed when the page should change

	mu    sync.Mutex
	heard []string
}

func newShop(f pageFault) *shop {
	s, mux := &shop{cue: make(chan struct{})}, http.NewServeMux()
	page := func(w http.ResponseWriter, body string) {
		_, _ = io.WriteString(w, `<!doctype html><title>Shop</title>`+
			`<script>const tell = (what) => fetch("/tell?" + new URLSearchParams({what}))</script>`+body)
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { page(w, f.page) })
	mux.HandleFunc("GET /tell", func(_ http.ResponseWriter, r *http.Request) { s.hear(r.FormValue("what")) })
	mux.HandleFunc("GET /cue", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-s.cue:
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.hear("order")
		if f.drops {
			panic(http.ErrAbortHandler) // it has committed, and closes the connection with no answer
		}
		page(w, "Order placed")
	})
	mux.HandleFunc("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		page(w, map[bool]string{true: "Order placed", false: "No orders"}[slices.Contains(s.all(), "order")])
	})
	s.Server = httptest.NewUnstartedServer(mux)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	if f.secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	return s
}

func (s *shop) close() { testbed.HangUp(s.Server) }

func (s *shop) hear(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, what)
}

func (s *shop) all() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

func (s *shop) settled() []string {
	time.Sleep(afterglow)
	return s.all()
}

func (s *shop) await(ctx context.Context, what string) error {
	for end := time.Now().Add(trustCallLimit); !slices.Contains(s.all(), what); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) || ctx.Err() != nil {
			return errors.New("the server never heard " + what)
		}
	}
	return nil
}
