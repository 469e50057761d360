package main

import (
	"context"
	"errors"
	"fmt"

	"belay/internal/browser/cdp"
	"belay/internal/browser/chrome"
)

// barePage is a tab in a Chromium with belay's flags, driven over the pipe with
// no script, proxy, interception or check. It shows the floor that Chrome sets.
type barePage struct {
	meter
	conn    *cdp.Conn
	session string
	loaded  chan struct{}
}

func (r *rig) newBarePage(ctx context.Context) (*barePage, error) {
	process, err := chrome.Launch(chrome.Options{Setting: r.chrome, Profiles: r.scratch})
	if err != nil {
		return nil, err
	}
	r.atClose(process.Close)
	p := &barePage{conn: cdp.New(process), loaded: make(chan struct{}, 8)}
	go p.conn.Listen(func(e cdp.Event) {
		if e.Method == "Page.loadEventFired" {
			p.loaded <- struct{}{}
		}
	})
	var ids struct{ BrowserContextID, TargetID, SessionID string }
	err = p.conn.Call(ctx, "", "Target.createBrowserContext", cdp.Params{"proxyServer": "direct://"}, &ids)
	if err == nil {
		err = p.conn.Call(
			ctx,
			"",
			"Target.createTarget",
			cdp.Params{
				"url":              "about:blank",
				"browserContextId": ids.BrowserContextID,
				"newWindow":        true,
				"windowState":      "fullscreen",
			},
			&ids,
		)
	}
	if err == nil {
		err = p.conn.Call(ctx, "", "Target.attachToTarget", cdp.Params{"targetId": ids.TargetID, "flatten": true}, &ids)
	}
	p.session = ids.SessionID
	if err != nil {
		return nil, err
	}
	return p, errors.Join(
		p.call(ctx, "Emulation.setDeviceMetricsOverride",
			cdp.Params{"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false}, nil),
		p.call(ctx, "Emulation.setFocusEmulationEnabled", cdp.Params{"enabled": true}, nil),
		p.call(ctx, "Page.enable", nil, nil),
		p.call(
			ctx, "Runtime.evaluate",
			cdp.Params{"expression": "new Promise(requestAnimationFrame)", "awaitPromise": true}, nil,
		), // the blank page has loaded
	)
}

func (p *barePage) call(ctx context.Context, method string, params cdp.Params, result any) error {
	p.count("")
	return p.conn.Call(ctx, p.session, method, params, result)
}

func (p *barePage) evaluate(ctx context.Context, expression string, value any) error {
	var reply struct{ Result struct{ Value any } }
	reply.Result.Value = value
	return p.call(ctx, "Runtime.evaluate", cdp.Params{"expression": expression, "returnByValue": true}, &reply)
}

// loading does something that leads to another page, and waits for that.
func (p *barePage) loading(ctx context.Context, do func() error) error {
	for len(p.loaded) > 0 {
		<-p.loaded
	}
	if err := do(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	select {
	case <-p.loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *barePage) open(ctx context.Context, url string) error {
	return p.loading(ctx, func() error { return p.call(ctx, "Page.navigate", cdp.Params{"url": url}, nil) })
}

// click is one script call for the place, and three input events sent together.
func (p *barePage) click(ctx context.Context, selector string) error {
	var box struct{ X, Y, Width, Height float64 }
	err := p.evaluate(ctx, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector), &box)
	if err != nil {
		return err
	}
	event := func(kind, button string) cdp.Params {
		return cdp.Params{
			"type":       kind,
			"x":          box.X + box.Width/2,
			"y":          box.Y + box.Height/2,
			"button":     button,
			"clickCount": 1,
		}
	}
	p.conn.Send(p.session, "Input.dispatchMouseEvent", event("mouseMoved", "none"))
	p.conn.Send(p.session, "Input.dispatchMouseEvent", event("mousePressed", "left"))
	return p.call(ctx, "Input.dispatchMouseEvent", event("mouseReleased", "left"), nil)
}

func (p *barePage) fill(ctx context.Context, selector, text string) error {
	if err := p.evaluate(ctx, fmt.Sprintf("document.querySelector(%q).focus()", selector), nil); err != nil {
		return err
	}
	return p.call(ctx, "Input.insertText", cdp.Params{"text": text}, nil)
}

// bareFlow gives the form flow's input, and looks at nothing.
func (r *rig) bareFlow(p *barePage) contestant {
	return contestant{
		name:  "bare CDP, unchecked",
		meter: &p.meter,
		after: r.orderArrived,
		run: func(ctx context.Context) error {
			err := p.open(ctx, r.origin+"/form")
			for i, name := range []string{"first", "last", "email", "street", "city", "postcode"} {
				err = errors.Join(err, p.fill(ctx, "[name="+name+"]", formSteps()[i].text))
			}
			return errors.Join(err,
				p.evaluate(ctx, `document.forms[0].country.value = "Japan"`, nil),
				p.click(ctx, "[name=gift]"), p.click(ctx, "[type=button]"),
				p.loading(ctx, func() error { return p.click(ctx, "button:not([type])") }))
		},
	}
}
