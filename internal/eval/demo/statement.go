package demo

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (s *Site) showStatements(w http.ResponseWriter, _ *http.Request, who login) {
	s.view.show(w, http.StatusOK, page{Name: "statements", Who: who})
}

func (s *Site) statementCSV(w http.ResponseWriter, _ *http.Request, _ login) {
	rows := [][]string{{"number", "item", "quantity", "cost_centre", "total", "ref"}}
	for _, r := range s.State().Requests {
		ref := r.Ref
		if strings.IndexAny(ref, "=+-@\t\r") == 0 {
			ref = "'" + ref // or a spreadsheet would run it as a formula
		}
		rows = append(rows, []string{r.Number, r.Item, strconv.Itoa(r.Quantity), r.CostCentre, r.Total.String(), ref})
	}
	offer(w, "statement.csv", "text/csv; charset=utf-8")
	_ = csv.NewWriter(w).WriteAll(rows) // fails only if the client has left
}

func (s *Site) statementPDF(w http.ResponseWriter, _ *http.Request, _ login) {
	lines := []string{s.view.texts["en"]["brand"] + ": " + s.view.texts["en"]["statement"], ""}
	for _, r := range s.State().Requests {
		lines = append(lines,
			fmt.Sprintf("%-8s %-11s %3d  %s %10s  %s", r.Number, r.Item, r.Quantity, r.CostCentre, r.Total, r.Ref))
	}
	offer(w, "statement.pdf", "application/pdf")
	w.Write(textPDF(lines))
}

func offer(w http.ResponseWriter, name, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
}

// textPDF sets lines in Courier on A4 pages. The built-in font has ASCII only.
func textPDF(lines []string) []byte {
	const linesPerPage = 52
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>"}
	var pages []string
	for chunk := range slices.Chunk(lines, linesPerPage) {
		var text strings.Builder
		for _, line := range chunk {
			fmt.Fprintf(&text, "<%x> Tj T* ", strings.Map(asciiOnly, line))
		}
		content := "BT /F1 10 Tf 14 TL 50 790 Td " + text.String() + "ET"
		objects = append(objects, fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(content), content))
		objects = append(objects, fmt.Sprintf(
			"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F1 3 0 R >> >> /Contents %d 0 R >>",
			len(objects)))
		pages = append(pages, fmt.Sprintf("%d 0 R", len(objects)))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d >>", strings.Join(pages, " "), len(pages))

	pdf := bytes.NewBufferString("%PDF-1.4\n")
	var index strings.Builder
	for i, object := range objects {
		fmt.Fprintf(&index, "%010d 00000 n \n", pdf.Len())
		fmt.Fprintf(pdf, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(pdf,
		"xref\n0 %[1]d\n0000000000 65535 f \n%[2]strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n",
		len(objects)+1, index.String(), pdf.Len())
	return pdf.Bytes()
}

func asciiOnly(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}
