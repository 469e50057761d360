package harness

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
)

//go:embed orders/page.html
var ordersPage string

//go:embed orders/task.yaml
var ordersTask string

//go:embed orders/helper.ts.txt
var ordersHelper string

// Orders is a single-page application over GraphQL, in which an order is created and then released.
// It has no protection against duplicates.
type Orders struct {
	*Witness

	state  sync.Mutex
	orders []Order
	faults map[string]Fault
	shown  func()
}

// Order is one of the site's records.
type Order struct {
	ID         int    `json:"id"`
	Ref        string `json:"ref"`
	SupplierID int    `json:"supplierId"`
	Lines      []struct {
		ProductID int         `json:"productId"`
		Quantity  json.Number `json:"quantity"`
		Price     json.Number `json:"price"`
	} `json:"lines"`
	Releases int `json:"-"`
}

// Fault answers one mutation in the site's place. commit carries that out, and gives its reply.
type Fault func(w http.ResponseWriter, commit func() string)

// DropReply commits, and closes the connection.
func DropReply(_ http.ResponseWriter, commit func() string) {
	commit()
	panic(http.ErrAbortHandler)
}

// DropRequest closes the connection, and commits nothing.
func DropRequest(http.ResponseWriter, func() string) { panic(http.ErrAbortHandler) }

// NewOrders serves the site. It has one draft already, of someone else's, with the id 40.
func NewOrders(t testing.TB) *Orders {
	o := &Orders{Witness: NewWitness(t, "127.0.0.1"), faults: map[string]Fault{}}
	o.orders = []Order{{ID: 40, Ref: "THEIRS", SupplierID: 2}}
	o.Page("/", ordersPage)
	o.Handle("/graphql", o.graphQL)
	o.Handle("/order", o.show)
	return o
}

// Install writes the site's task and helper for a caller, with pairs of texts replaced in the task, and gives its path.
func (o *Orders) Install(b *Belay, edits ...string) string {
	b.Write("belay-workspace/helpers/order.ts", strings.ReplaceAll(ordersHelper, "SITE", o.URL))
	return b.Write("order.yaml", strings.ReplaceAll(strings.NewReplacer(edits...).Replace(ordersTask), "SITE", o.URL))
}

// Arm has a fault answer the next createOrder or releaseOrder.
func (o *Orders) Arm(mutation string, fault Fault) {
	o.state.Lock()
	defer o.state.Unlock()
	o.faults[mutation] = fault
}

// OnDraftShown has do called whenever the site is asked about an order that is a draft.
func (o *Orders) OnDraftShown(do func()) {
	o.state.Lock()
	defer o.state.Unlock()
	o.shown = do
}

// Add makes a draft by hand.
func (o *Orders) Add(order Order) int {
	o.state.Lock()
	defer o.state.Unlock()
	order.ID = 40 + len(o.orders)
	o.orders = append(o.orders, order)
	return order.ID
}

// With lists the orders that have a reference.
func (o *Orders) With(ref string) []Order {
	o.state.Lock()
	defer o.state.Unlock()
	return slices.DeleteFunc(slices.Clone(o.orders), func(order Order) bool { return order.Ref != ref })
}

func (o *Orders) show(w http.ResponseWriter, r *http.Request) {
	orders := o.With(r.FormValue("ref"))
	o.state.Lock()
	shown := o.shown
	o.state.Unlock()
	for _, order := range orders {
		state := "draft"
		if order.Releases > 0 {
			state = "released"
		} else if shown != nil {
			shown()
		}
		_, _ = fmt.Fprintf(w, "<p>Order %d %s</p>", order.ID, state)
	}
	if len(orders) == 0 {
		_, _ = io.WriteString(w, "<p>No such order")
	}
}

func (o *Orders) graphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables struct {
			Order Order
			ID    int
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request) // what does not parse is taken for the query
	w.Header().Set("Content-Type", "application/json")
	mutation, commit := "", func() string {
		return `{"data": {"suppliers": [{"id": 1, "name": "Acme"}, {"id": 2, "name": "Globex"}],
			"products": [{"id": 7, "name": "Bolt"}, {"id": 8, "name": "Nut"}]}}`
	}
	switch {
	case strings.Contains(request.Query, "createOrder"):
		mutation, commit = "createOrder", func() string {
			return fmt.Sprintf(`{"data": {"createOrder": {"id": %d}}}`, o.Add(request.Variables.Order))
		}
	case strings.Contains(request.Query, "releaseOrder"):
		mutation, commit = "releaseOrder", func() string {
			o.state.Lock()
			defer o.state.Unlock()
			o.orders[request.Variables.ID-40].Releases++
			return `{"data": {"releaseOrder": true}}`
		}
	}
	o.state.Lock()
	fault := o.faults[mutation]
	delete(o.faults, mutation)
	o.state.Unlock()
	if fault != nil {
		fault(w, commit)
		return
	}
	_, _ = io.WriteString(w, commit())
}
