package session

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"

	"belay/internal/browser"
	"belay/internal/op"
)

const maxViewport = 7680

// EmulationOf applies an open call's device settings to those in force.
func EmulationOf(args op.Args, e browser.Emulation) (browser.Emulation, error) {
	devices := map[string]browser.Emulation{
		"phone":   {Width: 390, Height: 844, Scale: 3, Mobile: true},
		"tablet":  {Width: 820, Height: 1180, Scale: 2, Mobile: true},
		"laptop":  {Width: 1280, Height: 800, Scale: 2},
		"desktop": {Width: 1920, Height: 1080, Scale: 1},
	}
	if device, ok := devices[args.String("device")]; ok {
		e.Width, e.Height, e.Scale, e.Mobile = device.Width, device.Height, device.Scale, device.Mobile
	}
	if size := args.String("viewport"); args.Has("viewport") {
		width, height, _ := strings.Cut(strings.ToLower(size), "x")
		e.Width, _ = strconv.Atoi(width)
		e.Height, _ = strconv.Atoi(height)
		if min(e.Width, e.Height) < 100 || max(e.Width, e.Height) > maxViewport {
			return e, op.Invalid("bad_argument", "%s is not a viewport", op.Quote(size)).
				WithHint("Write it as 1280x800, each from 100 to %d", maxViewport)
		}
	}
	if scale := args.String("scale"); args.Has("scale") {
		e.Scale, _ = strconv.ParseFloat(scale, 64)
		if !(e.Scale >= 1 && e.Scale <= 4) {
			return e, op.Invalid("bad_argument", "%s is not a scale", op.Quote(scale)).
				WithHint("Give a number from 1 to 4")
		}
	}
	if locale := args.String("locale"); args.Has("locale") {
		tag, err := language.Parse(locale)
		if err != nil {
			return e, op.Invalid("bad_argument", "%s is not a locale", op.Quote(locale)).WithHint("Write it as de-DE")
		}
		e.Locale = tag.String()
	}
	if place := args.String("location"); args.Has("location") {
		e.Location = locationOf(place)
		if !e.Location.Known {
			return e, op.Invalid("bad_argument", "%s is not a location", op.Quote(place)).
				WithHint("Write it as 52.52,13.405: a latitude from -90 to 90, and a longitude from -180 to 180")
		}
	}
	e.Timezone = cmp.Or(args.String("timezone"), e.Timezone)
	e.ColorScheme = cmp.Or(args.String("color_scheme"), e.ColorScheme)
	return e, nil
}

func locationOf(place string) browser.Location {
	north, east, _ := strings.Cut(place, ",")
	latitude, errNorth := strconv.ParseFloat(strings.TrimSpace(north), 64)
	longitude, errEast := strconv.ParseFloat(strings.TrimSpace(east), 64)
	known := errNorth == nil && errEast == nil && math.Abs(latitude) <= 90 && math.Abs(longitude) <= 180
	return browser.Location{Latitude: latitude, Longitude: longitude, Known: known}
}

func (st *step) emulate(ctx context.Context) error {
	wanted, err := EmulationOf(st.args, st.context.Emulation())
	if err != nil || wanted == st.context.Emulation() {
		return err
	}
	return st.context.Emulate(ctx, wanted)
}

func (st *step) checkWindow() error {
	if st.args.Bool("headed") && !st.config.Window {
		return op.Invalid("bad_argument", "session %s is already running with no window", op.Quote(st.Name())).
			WithHint("Run belay close first, or use another --session")
	}
	return nil
}
