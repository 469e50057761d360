package harness

import (
	"net/http/httptest"

	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// Purchase is the purchasing site, with its task file and password in place.
type Purchase struct {
	*demo.Site
	Origin string
	Task   string // the task file's path
}

// NewPurchase serves the site for b, which must come from New.
func NewPurchase(b *Belay) *Purchase {
	b.T.Helper()
	site := demo.New()
	server := httptest.NewServer(site)
	b.T.Cleanup(func() {
		site.SetDelay(0)
		testbed.HangUp(server)
	})
	b.Operator().Stdin(demo.Password).OK("secret", "set", demo.SecretName, "--site", server.URL)
	return &Purchase{Site: site, Origin: server.URL, Task: b.Write("purchase.yaml", string(demo.Task(server.URL)))}
}

// Start begins a run for two monitors.
func (p *Purchase) Start(b *Belay, ref string) Result {
	b.T.Helper()
	return b.OK("start", p.Task, "--input", "quantity=2", "--input", "ref="+ref)
}

// SignIn fills in the sign-in page.
func (p *Purchase) SignIn(b *Belay) Result {
	b.T.Helper()
	b.OK("fill", `textbox "Username"`, demo.User)
	b.OK("fill", `textbox "Password"`, "--secret", demo.SecretName)
	return b.OK("click", `button "Sign in"`)
}

// FillIn fills in the request form, ready to submit.
func (p *Purchase) FillIn(b *Belay, ref string) {
	b.T.Helper()
	b.OK("select", `combobox "Item"`, "monitor-27")
	b.OK("fill", `textbox "Quantity"`, "2")
	b.OK("fill", `textbox "Reference"`, ref)
}

// Submit takes a new run up to its held write.
func (p *Purchase) Submit(b *Belay, ref string) Result {
	b.T.Helper()
	p.Start(b, ref)
	p.SignIn(b)
	p.FillIn(b, ref)
	return b.Want(op.StatusWaiting, "click", `button "Submit"`)
}

// Received is how many submissions have reached the site, whatever became of them.
func (p *Purchase) Received() int { return p.State().Writes["POST /requests"] }
