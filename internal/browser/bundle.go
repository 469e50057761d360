package browser

import (
	"embed"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/evanw/esbuild/pkg/api"

	"belay/internal/platform/faults"
)

//go:embed script/*.js shim/*.js
var sources embed.FS

// scripts are the two programs that each document is given.
type scripts struct{ isolated, shim string }

// shadowable are the properties of an element that our script reads. On a form,
// a field of the same name, such as "children", takes their place in every world.
const shadowable = `children childNodes firstChild nextSibling previousSibling parentNode parentElement firstElementChild lastElementChild
	nextElementSibling previousElementSibling childElementCount localName nodeType shadowRoot assignedSlot textContent isConnected className classList
	getAttribute hasAttribute matches closest contains querySelector querySelectorAll getElementsByTagName getBoundingClientRect
	getClientRects checkVisibility getAnimations getRootNode`

// newScripts joins the page scripts. secret names the events by which the two worlds talk.
func newScripts(secret string) scripts {
	suffix := "$" + secret[len(secret)-8:]
	arguments := strconv.Quote(
		secret,
	) + "," + strconv.Quote(
		suffix,
	) + "," + strconv.Quote(
		strings.Join(strings.Fields(shadowable), " "),
	)
	arguments += "," + strconv.FormatBool(faults.Off("hidden-text"))
	return scripts{
		isolated: compact(
			`globalThis.belay?.call || (() => {"use strict";` + unshadow(
				joinScripts("script"), suffix,
			) + "\nstart(" + arguments + ")})()",
		),
		shim: compact(
			`(() => {"use strict";` + joinScripts("shim") + "\ntrackActivity(" + strconv.Quote(secret) + ")})()",
		),
	}
}

// compact drops comments and spaces, as Chrome scans the source again for every document.
func compact(source string) string {
	result := api.Transform(source, api.TransformOptions{MinifyWhitespace: true, MinifyIdentifiers: true})
	if len(result.Errors) > 0 {
		return source // Chrome will say what is wrong with it
	}
	return string(result.Code)
}

func joinScripts(folder string) string {
	var all strings.Builder
	names, _ := fs.Glob(sources, folder+"/*.js")
	for _, name := range names {
		source, _ := sources.ReadFile(name)
		all.Write(source)
	}
	return all.String()
}

// unshadow makes each use of a shadowable property go through an alias that no
// page can guess, which start defines. It costs nothing when the script runs.
func unshadow(source, suffix string) string {
	names := strings.Fields(shadowable)
	parts := strings.Split(source, ".")
	for i := 1; i < len(parts); i++ {
		end := strings.IndexFunc(parts[i]+".", func(r rune) bool { return !unicode.IsLetter(r) })
		if isSpread := parts[i-1] == ""; end > 0 && !isSpread && slices.Contains(names, parts[i][:end]) {
			parts[i] = parts[i][:end] + suffix + parts[i][end:]
		}
	}
	return strings.Join(parts, ".")
}
