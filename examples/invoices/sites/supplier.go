package sites

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Invoice is one of the supplier's.
type Invoice struct{ Number, Date, Total string }

// PDF is the invoice's file.
func (i Invoice) PDF() []byte {
	text := fmt.Sprintf("BT /F1 14 Tf 72 760 Td (Invoice %s of %s for %s) Tj ET", i.Number, i.Date, i.Total)
	objects := []string{
		"<</Type/Catalog/Pages 2 0 R>>",
		"<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
		fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(text), text),
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
	}
	file, places := []byte("%PDF-1.4\n"), "xref\n0 6\n0000000000 65535 f \n"
	for n, object := range objects {
		places += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", n+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", places, len(file))
}

// Supplier lists invoices, and hands out their files.
type Supplier struct {
	site
	mu       sync.Mutex
	invoices []Invoice
}

// NewSupplier returns a portal with three invoices.
func NewSupplier() *Supplier {
	s := &Supplier{site: newSite("supplier", "green-sling-17", "/invoices")}
	s.invoices = []Invoice{
		{"INV-0041", "2030-01-07", "1250.00"},
		{"INV-0042", "2030-01-14", "89.90"},
		{"INV-0043", "2030-01-21", "412.35"},
	}
	s.routes.HandleFunc("GET /invoices", func(w http.ResponseWriter, _ *http.Request) {
		s.show(w, "invoices", s.Invoices())
	})
	s.routes.HandleFunc("GET /invoices/{number}", s.download)
	return s
}

// Invoices returns those that the portal lists.
func (s *Supplier) Invoices() []Invoice {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.invoices)
}

// List replaces the invoices that the portal lists.
func (s *Supplier) List(invoices ...Invoice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invoices = invoices
}

func (s *Supplier) download(w http.ResponseWriter, r *http.Request) {
	for _, invoice := range s.Invoices() {
		if invoice.Number == r.PathValue("number") {
			w.Header().Set("Content-Disposition", "attachment; filename="+invoice.Number+".pdf")
			w.Write(invoice.PDF())
			return
		}
	}
	http.NotFound(w, r)
}
