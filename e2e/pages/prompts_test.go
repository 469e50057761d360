package pages

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
)

func (s *pageSite) saved(name string) string {
	s.T.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	if err != nil {
		s.T.Fatal(err)
	}
	return string(data)
}

func TestPrintDialogIsToldAndItsPDFOffered(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	site.Operator().Stdin("s3cret-token-value").OK("secret", "set", "token", "--site", site.URL)
	site.OK("open", site.URL+"/prompts.html")
	site.OK("download", `button "Receipt"`).Has("print dialog")
	if pdf := site.saved("Receipt R-5521.pdf"); !strings.HasPrefix(pdf, "%PDF") || !strings.Contains(pdf, "R-5521") {
		t.Errorf("the PDF is not the frame's: %.200q", pdf)
	}
	site.OK("click", `button "Print"`).Has("print dialog").Lacks("no change")

	site.OK("fill", "field=Token", "s3cret-token-value")
	site.OK("click", `button "Print"`).Has("shows a secret, so no PDF")
}

func TestPickersDropsAndRefusedPrompts(t *testing.T) {
	site, _ := openPage(t, "prompts.html")
	site.OK("download", `button "Export"`).Has("Save As")
	if got := site.saved("stock.csv"); got != "sku,count\nA1,4\n" {
		t.Errorf("it saved %q", got)
	}
	site.Write("taxi.txt", "taxi 12.50")
	site.OK("upload", `button "Import"`, "taxi.txt")
	site.OK("upload", "text=Drop receipts here", "taxi.txt").Has("dropped 1 file", "Got taxi 12.50")
	site.Fails("not_a_file_field", "upload", "text=Only text", "taxi.txt")
	site.OK("click", `button "Near me"`).Has("asked for the location, and was refused")
	site.got("taxi 12.50", "no location")
}
