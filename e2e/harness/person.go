package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/browser/chrome"
)

// Person is someone at the console, in a Chromium that belay knows nothing of.
type Person struct {
	Origin  string // the console's
	t       testing.TB
	conn    *cdp.Conn
	session string
}

// NewPerson starts a browser and signs it in to b's console.
// The test fails if a page throws or breaks its content policy.
func NewPerson(b *Belay) *Person {
	b.T.Helper()
	return NewPersonAt(b.T, b.Operator().OK("console").URL)
}

// NewPersonAt is NewPerson for a link from belay console.
func NewPersonAt(t testing.TB, address string) *Person {
	t.Helper()
	return Open(t, address).Sees("Live")
}

// Open starts a browser at an address of a console, signed in or not.
func Open(t testing.TB, address string) *Person {
	t.Helper()
	process, err := chrome.Launch(chrome.Options{Setting: os.Getenv("BELAY_CHROME"), Profiles: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	p := &Person{t: t, conn: cdp.New(process)}
	var listening sync.WaitGroup
	listening.Go(func() {
		p.conn.Listen(func(e cdp.Event) {
			if e.Method == "Runtime.exceptionThrown" ||
				e.Method == "Log.entryAdded" && strings.Contains(string(e.Params), `"source":"security"`) {
				t.Errorf("the console's page: %s", e.Params)
			}
		})
	})
	t.Cleanup(func() { _ = process.Close(); listening.Wait() })
	var made struct{ TargetID, SessionID string }
	p.Call("Target.createTarget", cdp.Params{"url": "about:blank"}, &made)
	p.Call("Target.attachToTarget", cdp.Params{"targetId": made.TargetID, "flatten": true}, &made)
	p.session = made.SessionID
	p.Call("Runtime.enable", nil, nil)
	p.Call("Log.enable", nil, nil)
	p.Call("Emulation.setFocusEmulationEnabled", cdp.Params{"enabled": true}, nil)
	p.Use(false, false)
	link, _ := url.Parse(address)
	p.Origin = link.Scheme + "://" + link.Host
	p.Call("Security.setIgnoreCertificateErrors", cdp.Params{"ignore": true}, nil) // a Server's is its own
	return p.Go(link.RequestURI())
}

// Call sends the tab a command.
func (p *Person) Call(method string, params cdp.Params, result any) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	if err := p.conn.Call(ctx, p.session, method, params, result); err != nil {
		p.t.Fatal(err)
	}
}

// Use chooses a phone or a desktop, and its colours.
func (p *Person) Use(phone, dark bool) {
	size := cdp.Params{"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": phone}
	if phone {
		size["width"] = 390
	}
	p.Call("Emulation.setDeviceMetricsOverride", size, nil)
	p.Call(
		"Emulation.setEmulatedMedia",
		cdp.Params{
			"features": []cdp.Params{
				{"name": "prefers-color-scheme", "value": map[bool]string{true: "dark", false: "light"}[dark]},
			},
		},
		nil,
	)
}

// Screen is the size of a window.
type Screen struct {
	Name          string
	Width, Height int
}

// SmallScreens are those on which a card does not fit.
func SmallScreens() []Screen { return []Screen{{"phone", 390, 664}, {"laptop", 1366, 657}} }

// On gives the window a size.
func (p *Person) On(s Screen) *Person {
	p.Call("Emulation.setDeviceMetricsOverride",
		cdp.Params{"width": s.Width, "height": s.Height, "deviceScaleFactor": 1, "mobile": s.Width < 500}, nil)
	return p
}

// SeesInView waits until an element that matches a selector has a text, and is on the screen with nothing over it.
func (p *Person) SeesInView(selector, text string) *Person {
	p.t.Helper()
	p.Until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((el) => {
		const box = el.getBoundingClientRect(), x = box.x + box.width / 2;
		return el.innerText.includes(%q) &&
			[box.top + 3, box.bottom - 3].every((y) => el.contains(document.elementFromPoint(x, y)));
	})`, selector, text), nil)
	return p
}

// SeesNo fails if the page shows any of the texts now.
func (p *Person) SeesNo(texts ...string) *Person {
	p.t.Helper()
	var page string
	p.Eval("document.body.innerText", &page)
	for _, text := range texts {
		if strings.Contains(page, text) {
			p.t.Fatalf("the page shows %q:\n%s", text, page)
		}
	}
	return p
}

// Downloads gives the content of the file of that name, which the page hands to the browser during act.
func (p *Person) Downloads(name string, act func()) string {
	p.t.Helper()
	folder := p.t.TempDir()
	allow := cdp.Params{"behavior": "allow", "downloadPath": folder}
	if err := p.conn.Call(p.t.Context(), "", "Browser.setDownloadBehavior", allow, nil); err != nil {
		p.t.Fatal(err)
	}
	act()
	var content []byte
	Eventually(p.t, "the download of "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(folder, name))
		return len(content) > 0
	})
	return string(content)
}

// Look saves a picture of the screen as it is, if BELAY_SCREENS names a folder.
func (p *Person) Look(name string) *Person {
	if folder := os.Getenv("BELAY_SCREENS"); folder != "" {
		var taken struct{ Data []byte }
		p.Call("Page.captureScreenshot", nil, &taken)
		if err := os.WriteFile(filepath.Join(folder, name+".png"), taken.Data, 0o644); err != nil {
			p.t.Error(err)
		}
	}
	return p
}

// Go loads one of the console's addresses.
func (p *Person) Go(path string) *Person {
	p.t.Helper()
	p.Call("Page.navigate", cdp.Params{"url": p.Origin + path}, nil)
	return p
}

// Eval gives the value of an expression in the page.
func (p *Person) Eval(expression string, into any) {
	p.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	p.Call("Runtime.evaluate", cdp.Params{"expression": expression, "awaitPromise": true, "returnByValue": true},
		&reply)
	if reply.ExceptionDetails != nil {
		p.t.Fatal(reply.ExceptionDetails.Exception.Description)
	}
	if into != nil {
		if err := json.Unmarshal(reply.Result.Value, into); err != nil {
			p.t.Fatal(err)
		}
	}
}

// Until waits for an expression to be truthy, and gives its value.
func (p *Person) Until(expression string, into any) {
	p.t.Helper()
	p.Eval(fmt.Sprintf(`(async () => {
		for (const start = Date.now(); Date.now() < start + 45000;
		await new Promise((next) => setTimeout(next, Math.min(100, 2 + (Date.now() - start) / 20)))) {
			const value = document.body && (%s);
			if (value) return value;
		}
		throw new Error("never: " + %q + "\nThe page has:\n" + document.body.innerText);
	})()`, expression, expression), into)
}

// Sees waits until the page shows each text.
func (p *Person) Sees(texts ...string) *Person {
	p.t.Helper()
	list, _ := json.Marshal(texts)
	p.Until(string(list)+".every((text) => document.body.innerText.includes(text))", nil)
	return p
}

// Click presses the last control that begins with text, or the field that is labelled so.
func (p *Person) Click(text string) *Person {
	p.t.Helper()
	return p.ClickAt(p.Aim(text))
}

// Aim scrolls to what Click would press, and gives its middle.
func (p *Person) Aim(text string) (x, y float64) {
	p.t.Helper()
	var at [2]float64
	p.Until(fmt.Sprintf(`((el) => {
		el?.scrollIntoView({block: "center"});
		const box = el?.getBoundingClientRect();
		return box && [box.x + box.width / 2, box.y + box.height / 2];
	})([...(document.querySelector("dialog") ?? document).querySelectorAll("button, a, label, summary strong")]
		.findLast((el) => el.checkVisibility() && el.innerText.startsWith(%q)))`, text), &at)
	return at[0], at[1]
}

// ClickAt presses the mouse at a point.
func (p *Person) ClickAt(x, y float64) *Person {
	return p.NthClickAt(1, x, y)
}

// NthClickAt is ClickAt as a later press of a double click.
func (p *Person) NthClickAt(n int, x, y float64) *Person {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.Call("Input.dispatchMouseEvent", cdp.Params{"type": kind, "x": x, "y": y, "button": "left", "clickCount": n},
			nil)
	}
	return p
}

// TapAt touches a point with a finger.
func (p *Person) TapAt(x, y float64) *Person {
	p.Call("Input.dispatchTouchEvent",
		cdp.Params{"type": "touchStart", "touchPoints": []cdp.Params{{"x": x, "y": y}}}, nil)
	p.Call("Input.dispatchTouchEvent", cdp.Params{"type": "touchEnd", "touchPoints": []cdp.Params{}}, nil)
	return p
}

// Type presses a key for each character. A tab is Tab, and a new line is Enter.
func (p *Person) Type(text string) *Person {
	for _, r := range text {
		key := cdp.Params{"key": string(r), "text": string(r)}
		switch r {
		case '\t':
			key = cdp.Params{"key": "Tab", "windowsVirtualKeyCode": 9}
		case '\n':
			key = cdp.Params{"key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}
		}
		for _, key["type"] = range []string{"keyDown", "keyUp"} {
			p.Call("Input.dispatchKeyEvent", key, nil)
		}
	}
	return p
}

// Paste pastes text where the keyboard is.
func (p *Person) Paste(text string) *Person {
	p.Eval(fmt.Sprintf(`{
		const clipboardData = new DataTransfer();
		clipboardData.setData("text/plain", %q);
		document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true,
		cancelable: true}));
	}`, text), nil)
	return p
}

// Screenshot is a PNG of the whole page.
func (p *Person) Screenshot() []byte {
	var size [2]float64
	var taken struct{ Data []byte }
	p.Eval("[innerWidth, document.documentElement.scrollHeight]", &size)
	p.Call("Emulation.setDeviceMetricsOverride",
		cdp.Params{"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size[0] < 500}, nil)
	p.Call("Page.captureScreenshot", nil, &taken)
	return taken.Data
}
