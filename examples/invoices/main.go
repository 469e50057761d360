// Command invoices serves the two sites that this example's guide works on.
package main

import (
	"fmt"
	"log"
	"net/http"
	"time"

	"belay/examples/invoices/sites"
)

func main() {
	go serve(sites.SupplierAddr, sites.NewSupplier())
	fmt.Printf("the supplier is at http://%s, and the books at http://%s\n", sites.SupplierAddr, sites.BooksAddr)
	serve(sites.BooksAddr, sites.NewBooks())
}

func serve(address string, site http.Handler) {
	server := &http.Server{Addr: address, Handler: site, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
