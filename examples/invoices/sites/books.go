package sites

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
)

// Bill is an invoice as it was entered.
type Bill struct {
	Invoice
	ID       string
	FileName string
	File     []byte
}

// Books takes bills, each with a file.
type Books struct {
	site
	mu    sync.Mutex
	bills []Bill
}

// NewBooks returns books with no bills.
func NewBooks() *Books {
	b := &Books{site: newSite("books", "blue-piton-58", "/bills/new")}
	b.routes.HandleFunc("GET /bills/new", func(w http.ResponseWriter, _ *http.Request) { b.show(w, "form", nil) })
	b.routes.HandleFunc("GET /bills", b.list)
	b.routes.HandleFunc("POST /bills", b.enter)
	return b
}

// Bills returns all that were entered.
func (b *Books) Bills() []Bill {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.bills)
}

func (b *Books) list(w http.ResponseWriter, r *http.Request) {
	number := r.FormValue("number")
	b.show(w, "bills", slices.DeleteFunc(b.Bills(), func(bill Bill) bool { return number != "" && bill.Number != number }))
}

func (b *Books) enter(w http.ResponseWriter, r *http.Request) {
	file, header, err := r.FormFile("document")
	if err != nil {
		http.Error(w, "Attach the invoice", http.StatusUnprocessableEntity)
		return
	}
	defer file.Close()
	bill := Bill{Invoice: Invoice{r.FormValue("number"), r.FormValue("date"), r.FormValue("total")}}
	bill.FileName = header.Filename
	bill.File, err = io.ReadAll(file)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	bill.ID = fmt.Sprintf("B-%d", len(b.bills)+1)
	b.bills = append(b.bills, bill)
	http.Redirect(w, r, "/bills?number="+url.QueryEscape(bill.Number), http.StatusSeeOther)
}
