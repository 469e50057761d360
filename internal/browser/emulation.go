package browser

import (
	"context"
	"errors"
	"strings"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

const (
	defaultWidth  = 1280
	defaultHeight = 800
)

// Emulation is the device that a context's pages believe they are on. Zero fields are the defaults.
type Emulation struct {
	Width, Height int
	Scale         float64
	Mobile        bool
	Locale        string
	Timezone      string
	ColorScheme   string
	Location      Location
}

// Location is a place on Earth, in degrees.
type Location struct {
	Latitude, Longitude float64
	Known               bool
}

// Emulation is what the context emulates now.
func (c *Context) Emulation() Emulation {
	return locked(c.browser, func() Emulation { return c.options.Emulation })
}

// Emulate changes the device of every tab, and of those to come.
func (c *Context) Emulate(ctx context.Context, e Emulation) error {
	previous := c.Emulation()
	for _, reply := range c.emulate(e) {
		// Tabs that share a process share these settings, and Chrome refuses the second to set one. That is no fault.
		if cause, ok := errors.AsType[*cdp.Error](reply.Wait(ctx, nil)); ok && cause.Code == cdp.InvalidParams {
			c.emulate(previous)
			return op.Invalid("bad_argument", "Chrome refused the setting: %s", cause.Message).
				WithHint("Write a locale as de-DE and a time zone as Asia/Tokyo")
		}
	}
	return nil
}

func (c *Context) emulate(e Emulation) (replies []*cdp.Reply) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	c.options.Emulation = e
	for _, l := range c.browser.links {
		if l.context == c && l.tab != nil && l.tab.obstacle() == nil {
			replies = append(replies, l.emulate()...)
		}
	}
	return replies
}

func (l *link) emulate() (replies []*cdp.Reply) {
	b, e := l.context.browser, l.context.options.Emulation
	send := func(method string, params cdp.Params) { replies = append(replies, l.send("Emulation."+method, params)) }
	if l.isPage && (e.Width > 0 || e.Scale > 0 || !b.window) {
		if e.Width == 0 {
			e.Width, e.Height = defaultWidth, defaultHeight
		}
		send("setDeviceMetricsOverride", cdp.Params{
			"width": e.Width, "height": e.Height, "screenWidth": e.Width, "screenHeight": e.Height,
			"deviceScaleFactor": max(e.Scale, 1), "mobile": e.Mobile,
		})
	}
	if e == (Emulation{}) {
		return replies
	}
	agent := b.userAgent
	if e.Mobile {
		agent = strings.Replace(agent, " Safari/", " Mobile Safari/", 1)
	}
	send("setTouchEmulationEnabled", cdp.Params{"enabled": e.Mobile})
	if e.Locale != "" {
		send("setLocaleOverride", nil) // one must be lifted before another is set
		send("setLocaleOverride", cdp.Params{"locale": e.Locale})
		send("setUserAgentOverride", cdp.Params{"userAgent": agent, "acceptLanguage": e.Locale})
	} else {
		send("setUserAgentOverride", cdp.Params{"userAgent": agent})
	}
	if e.Timezone != "" {
		send("setTimezoneOverride", cdp.Params{"timezoneId": ""}) // only a first one is checked
		send("setTimezoneOverride", cdp.Params{"timezoneId": e.Timezone})
	}
	if at := e.Location; at.Known {
		send("setGeolocationOverride", cdp.Params{"latitude": at.Latitude, "longitude": at.Longitude, "accuracy": 10})
	}
	if e.ColorScheme != "" {
		send("setEmulatedMedia",
			cdp.Params{"features": []cdp.Params{{"name": "prefers-color-scheme", "value": e.ColorScheme}}})
	}
	return replies
}
