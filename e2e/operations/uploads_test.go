package operations

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"belay/internal/op"
)

const (
	invoice  = "Invoice 17: 640.00\n"
	uploader = `<label>File <input id=f type=file multiple></label><script>
		const xhr = (body) => { const x = new XMLHttpRequest; x.open("PUT", "/files?order=17"); x.send(body) };
		const put = (body) => fetch("/files?order=17", {method: "PUT", body});
		const parts = (...name) => { const data = new FormData; data.append("doc", f.files[0], ...name); return data };
		const read = (then) => { const r = new FileReader; r.onload = () => then(r.result);
			r.readAsDataURL(f.files[0]) };
		</script>
		<button onclick="xhr(f.files[0])">XHR</button> <button onclick="put(f.files[0])">Fetch</button>
		<button onclick="xhr(parts())">Form</button> <button onclick="put(parts('renamed.txt'))">Renamed</button>
		<button onclick="read((url) => put(JSON.stringify({url})))">Base64</button>`
)

func eachWay() []string { return strings.Fields("XHR Fetch Form Renamed Base64") }

func TestTheApproverSeesAnUploadedFile(t *testing.T) {
	a := newApp(t, uploader).remote("").open()
	a.OK("upload", "label=File", a.Write("invoice.txt", invoice))
	want := fmt.Sprintf(".txt, %d bytes, sha256 %x", len(invoice), sha256.Sum256([]byte(invoice)))
	for _, way := range eachWay() {
		held := a.clickIs(op.StatusWaiting, way).Approval
		if !strings.Contains(fmt.Sprint(held.Fields), want) || strings.Contains(held.Reason, "cannot be read") {
			t.Errorf("%s is held because %s, with %v", way, held.Reason, held.Fields)
		}
		a.Operator().OK("approve", held.ID)
	}
	a.site.Expect(4, strings.TrimSpace(invoice))
}

func TestRulesApplyToUploads(t *testing.T) {
	a := newApp(t, uploader)
	rule := func(order string) string {
		return "sites: [{origin: " + a.site.URL + ", writes: [{request: PUT /files, then: allow, require: {order: " +
			order + "}}]}]"
	}
	a.remote(rule("17")).open().OK("upload", "label=File", a.Write("invoice.txt", invoice))
	for _, way := range eachWay() {
		a.click(way)
	}
	a.site.Expect(len(eachWay()), "PUT /files")
	a.remote(rule("1800")).clickIs(op.StatusDenied, "XHR").Has(`order is "17"`)
	a.site.Expect(len(eachWay()), "PUT /files")
}

func TestAHiddenFileAmongSeveralIsNotGuessedAt(t *testing.T) {
	a := newApp(t, uploader+`<button onclick="const x = new XMLHttpRequest;
		x.open('PUT', '/files/' + f.files[1].name); x.send(f.files[1])">Named</button>`).remote("").open()
	a.OK("upload", "label=File", a.Write("a.txt", "one"), a.Write("data.txt", "three"))
	if held := a.clickIs(op.StatusWaiting, "XHR").Approval; strings.Contains(fmt.Sprint(held.Fields), "sha256") {
		t.Errorf("it is shown as %v", held.Fields)
	}
	a.clickIs(op.StatusWaiting, "Named").Has("file data.txt, 5 bytes")
}
