//go:build apps

package apps

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"belay/internal/browser/cdp"
	"belay/internal/browser/chrome"
	"belay/internal/browser/snapshot"
)

// oracle is a Chrome for belay to attach to, with a second connection that reads its accessibility tree.
type oracle struct {
	t        *testing.T
	endpoint string
	conn     *cdp.Conn
	worlds   sync.Map // the id of belay's isolated world, by our session
}

func startOracle(t *testing.T) *oracle {
	t.Helper()
	program, err := chrome.Find(os.Getenv("BELAY_CHROME"), false)
	if err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless",
		"--disable-gpu",
		"--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-port=0",
		"--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	process := exec.Command(program, args...)
	stderr, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var socket string
	for lines := bufio.NewScanner(stderr); socket == "" && lines.Scan(); {
		_, socket, _ = strings.Cut(lines.Text(), "DevTools listening on ")
	}
	drained := make(chan struct{}) // when every one of Chrome's processes has gone
	go func() { io.Copy(io.Discard, stderr); close(drained) }()
	transport, err := cdp.Dial(t.Context(), &http.Client{}, socket)
	if err != nil {
		process.Process.Kill()
		t.Fatal(err)
	}
	address, _ := url.Parse(socket)
	o := &oracle{t: t, endpoint: "http://" + address.Host, conn: cdp.New(transport)}
	go o.conn.Listen(o.noteWorld)
	t.Cleanup(func() {
		o.conn.Send("", "Browser.close", nil)
		<-drained
		o.conn.Close()
		process.Wait()
	})
	return o
}

func (o *oracle) noteWorld(event cdp.Event) {
	var created struct {
		Context struct {
			ID   int
			Name string
		}
	}
	if event.Method == "Runtime.executionContextCreated" && json.Unmarshal(event.Params, &created) == nil &&
		created.Context.Name == "belay" {
		o.worlds.LoadOrStore(event.Session, created.Context.ID)
	}
}

func (o *oracle) call(session, method string, params cdp.Params, result any) {
	o.t.Helper()
	if err := o.conn.Call(o.t.Context(), session, method, params, result); err != nil {
		o.t.Fatal(err)
	}
}

// seenControl is an element that at least one side takes for a control.
type seenControl struct {
	chrome, belay roleAndName
	unseen        bool   // only Chrome shows it, and a person cannot see it
	html          string // its opening tag, where the sides differ
}

// controls gives both sides' account of the tab at address.
func (o *oracle) controls(address string) []seenControl {
	o.t.Helper()
	session := o.attach(address)
	defer o.call("", "Target.detachFromTarget", cdp.Params{"sessionId": session}, nil)
	own, theirs := o.belaysNodes(session), o.chromesNodes(session)
	for node := range own {
		if _, shown := theirs[node]; !shown {
			theirs[node] = roleAndName{}
		}
	}
	var controls []seenControl
	for node := range theirs {
		c := seenControl{chrome: theirs[node], belay: own[node]}
		if !c.chrome.isControl() && !c.belay.isControl() {
			continue
		}
		if !c.belay.agreesWith(c.chrome) {
			var seen bool
			seen, c.html = o.inspect(session, node)
			c.unseen = !seen && c.belay.role == ""
		}
		controls = append(controls, c)
	}
	return controls
}

func (o *oracle) attach(address string) string {
	o.t.Helper()
	var list struct {
		TargetInfos []struct{ TargetID, Type, URL string }
	}
	o.call("", "Target.getTargets", nil, &list)
	for _, target := range list.TargetInfos {
		if target.Type == "page" && target.URL == address {
			var attached struct{ SessionID string }
			o.call("", "Target.attachToTarget", cdp.Params{"targetId": target.TargetID, "flatten": true}, &attached)
			o.call(attached.SessionID, "Runtime.enable", nil, nil)
			return attached.SessionID
		}
	}
	o.t.Fatalf("no tab is at %s: %+v", address, list)
	return ""
}

// belaysNodes asks belay's own script for the view that snapshot --all prints, and for the element of each ref.
func (o *oracle) belaysNodes(session string) map[int]roleAndName {
	o.t.Helper()
	const script = `belay.call("view", {budget: 0}).then((answer) => {
		const lines = JSON.parse(answer).value.lines.filter((line) => line.ref);
		return [JSON.stringify(lines), ...lines.map((line) => belay.element(line.ref))];
	})`
	world, _ := o.worlds.Load(session)
	var reply struct {
		Result struct {
			DeepSerializedValue struct {
				Value []struct{ Value json.RawMessage }
			}
		}
		ExceptionDetails json.RawMessage
	}
	o.call(session, "Runtime.evaluate", cdp.Params{"expression": script, "contextId": world, "awaitPromise": true,
		"serializationOptions": cdp.Params{"serialization": "deep", "maxDepth": 2}}, &reply)
	if reply.ExceptionDetails != nil {
		o.t.Fatalf("belay's script threw %s", reply.ExceptionDetails)
	}
	items := reply.Result.DeepSerializedValue.Value
	var text string
	var lines []snapshot.Line
	if json.Unmarshal(items[0].Value, &text) != nil || json.Unmarshal([]byte(text), &lines) != nil {
		o.t.Fatalf("belay's script answered %.500s", items[0].Value)
	}
	nodes := map[int]roleAndName{}
	for i, line := range lines {
		var node struct{ BackendNodeID int }
		if err := json.Unmarshal(items[i+1].Value, &node); err != nil {
			o.t.Fatalf("belay shows %s twice, or it is no element: %v", line, err)
		}
		if !line.Behind { // a snapshot does not print these
			nodes[node.BackendNodeID] = roleAndName{line.Role, line.Name}
		}
	}
	return nodes
}

func (o *oracle) chromesNodes(session string) map[int]roleAndName {
	o.t.Helper()
	var tree struct {
		Nodes []struct {
			Ignored          bool
			BackendDOMNodeID int
			Role, Name       struct{ Value string }
		}
	}
	o.call(session, "Accessibility.getFullAXTree", nil, &tree)
	// Chrome's own words for what ARIA makes a kind of button or link.
	kinds := map[string]string{
		"DisclosureTriangle": "button",
		"doc-noteref":        "link",
		"doc-backlink":       "link",
		"doc-biblioref":      "link",
		"doc-glossref":       "link",
	}
	nodes := map[int]roleAndName{}
	for _, node := range tree.Nodes {
		if kind, ok := kinds[node.Role.Value]; ok {
			node.Role.Value = kind
		}
		if !node.Ignored && node.BackendDOMNodeID != 0 {
			nodes[node.BackendDOMNodeID] = roleAndName{node.Role.Value, node.Name.Value}
		}
	}
	return nodes
}

// personSees shares no code with belay, and errs towards yes. It says no only if the element, its
// contents and its labels are all undrawn (as a closed select's options are), transparent, no
// larger than a pixel, inside a box that clips them to nothing, or off the page's top or left.
const personSees = `function () {
	const clipsAll = (el) => el &&
	((getComputedStyle(el).overflow !== "visible" && el !== document.body && el !== document.documentElement &&
		Math.min(el.offsetWidth, el.offsetHeight) <= 1) || clipsAll(el.parentElement));
	const shows = (el) => {
		const box = el.getBoundingClientRect();
		return el.checkVisibility({opacityProperty: true, visibilityProperty: true}) && !clipsAll(el) &&
			box.width > 1 && box.height > 1 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
	};
	return {seen: [this, ...this.querySelectorAll("*"), ...(this.labels ?? [])].some(shows),
	html: this.outerHTML.split(">")[0].slice(0, 160) + ">"};
}`

func (o *oracle) inspect(session string, node int) (seen bool, html string) {
	o.t.Helper()
	var resolved struct{ Object struct{ ObjectID string } }
	o.call(session, "DOM.resolveNode", cdp.Params{"backendNodeId": node}, &resolved)
	var reply struct {
		Result struct {
			Value struct {
				Seen bool
				HTML string
			}
		}
		ExceptionDetails json.RawMessage
	}
	o.call(session, "Runtime.callFunctionOn",
		cdp.Params{"objectId": resolved.Object.ObjectID, "functionDeclaration": personSees, "returnByValue": true},
		&reply)
	if reply.ExceptionDetails != nil {
		o.t.Fatalf("looking at an element threw %s", reply.ExceptionDetails)
	}
	return reply.Result.Value.Seen, reply.Result.Value.HTML
}
