//go:build unix

package docs

import (
	"bytes"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"belay/e2e/testbed"
	"belay/examples/invoices/sites"
)

const invoicesGuide = "examples/invoices/README.md"

func TestInvoicesAreEnteredOnce(t *testing.T) {
	t.Parallel()
	supplier, books := sites.NewSupplier(), sites.NewBooks()
	r := newReader(t)
	for printed, site := range map[string]http.Handler{sites.SupplierAddr: supplier, sites.BooksAddr: books} {
		server := httptest.NewServer(site)
		t.Cleanup(func() { testbed.HangUp(server) })
		r.ports[printed] = server.Listener.Addr().String()
	}
	for _, pattern := range []string{"*.yaml", "workspace/helpers/*.ts"} {
		paths, _ := filepath.Glob(filepath.Join(r.belay.Dir, "examples/invoices", pattern))
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			r.belay.Write(path, r.onFreePorts(string(content)))
		}
	}
	steps := slices.Concat(readPages(t)[invoicesGuide].transcripts()...)
	for _, s := range steps {
		r.follow(s)
	}
	all := supplier.Invoices()
	wantBills(t, books, all)

	// From here on it is the timer's turn: no terminal, and a new daemon each time.
	hourly := func(shown string) {
		r.follow(step{place: "the service", command: serviceLine(t, "ExecStopPost") + "\n", shown: "…\n"})
		r.follow(step{place: "the service", command: "(" + serviceLine(t, "ExecStart") + ")\n", shown: shown})
	}
	all = append(all, sites.Invoice{Number: "INV-0044", Date: "2030-01-28", Total: "0.30"})
	supplier.List(all[1:]...)
	hourly("…\nb3: 3 of 3 done\n2 of them had been done before…\n…\n")
	supplier.List()
	hourly("…\nstandard input has no rows, so nothing was queued\n")
	wantBills(t, books, all)
}

// serviceLine returns the script of one of the service's commands, as systemd gives it to the shell.
func serviceLine(t *testing.T, name string) string {
	unit, _ := os.ReadFile(filepath.Join(root, "examples/invoices/belay-invoices.service"))
	found := regexp.MustCompile(`(?m)^` + name + `=/bin/sh -c '([^']+)'$`).FindSubmatch(unit)
	if found == nil {
		t.Fatalf("the service has no %s", name)
	}
	return strings.NewReplacer("\\\n", " ", "$$", "$").Replace(string(found[1]))
}

func wantBills(t *testing.T, books *sites.Books, invoices []sites.Invoice) {
	t.Helper()
	bills := books.Bills()
	if len(bills) != len(invoices) {
		t.Fatalf("the books have %d bills for %d invoices: %+v", len(bills), len(invoices), bills)
	}
	slices.SortFunc(bills, func(a, b sites.Bill) int { return strings.Compare(a.Number, b.Number) })
	for i, invoice := range invoices {
		bill := bills[i]
		want, _ := new(big.Rat).SetString(invoice.Total)
		got, isNumber := new(big.Rat).SetString(bill.Total)
		if bill.Number != invoice.Number || bill.Date != invoice.Date || !isNumber || got.Cmp(want) != 0 ||
			bill.FileName != invoice.Number+".pdf" || !bytes.Equal(bill.File, invoice.PDF()) {
			t.Errorf("%+v was entered as %+v", invoice, bill)
		}
	}
}
