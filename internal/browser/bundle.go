package browser

import (
	"embed"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"belay/internal/platform/faults"
)

//go:embed script/*.js shim/*.js
var sources embed.FS

// scripts are the two programs that each document is given.
type scripts struct{ isolated, shim string }

// shadowable are the properties of an element that our script reads. On a form,
// a field of the same name, such as "children", takes their place in every world.
const shadowable = `children childNodes firstChild nextSibling previousSibling parentNode parentElement
	firstElementChild lastElementChild nextElementSibling previousElementSibling childElementCount localName
	nodeType shadowRoot assignedSlot textContent isConnected className classList getAttribute hasAttribute
	matches closest contains querySelector querySelectorAll getElementsByTagName getBoundingClientRect
	getClientRects checkVisibility getAnimations getRootNode`

// scriptSettings is script/settings.js.
type scriptSettings struct {
	Channel         string   `json:"channel"`
	Shadowable      []string `json:"shadowable"`
	AliasSuffix     string   `json:"aliasSuffix"`
	ShowsHiddenText bool     `json:"showsHiddenText"`
}

// newScripts bundles the page scripts. channel is random, and names the events by which the two worlds talk.
func newScripts(channel string) (scripts, error) {
	settings := scriptSettings{
		Channel:         channel,
		Shadowable:      strings.Fields(shadowable),
		AliasSuffix:     "$" + channel[len(channel)-8:],
		ShowsHiddenText: faults.Off("hidden-text"),
	}
	// Each shadowable property is read through an alias that no page can guess, which the script defines.
	aliases := map[string]any{}
	for _, name := range settings.Shadowable {
		aliases[name] = name + settings.AliasSuffix
	}
	isolated, err := bundle("script/api.js", settings, api.BuildOptions{
		MangleProps: "^(" + strings.Join(settings.Shadowable, "|") + ")$",
		MangleCache: aliases,
	})
	if err != nil {
		return scripts{}, err
	}
	shim, err := bundle("shim/main.js", channel, api.BuildOptions{})
	return scripts{isolated: "if (!globalThis.belay?.call) " + isolated, shim: shim}, err
}

// bundle makes one strict statement that loads an embedded module and passes argument to its start function.
// It is minified, as Chrome scans the source again for every document.
func bundle(module string, argument any, options api.BuildOptions) (string, error) {
	encoded, err := json.Marshal(argument)
	if err != nil {
		return "", err
	}
	options.Stdin = &api.StdinOptions{Contents: fmt.Sprintf("import {start} from %q; start(%s)", module, encoded)}
	options.Plugins = []api.Plugin{{Name: "embedded", Setup: loadEmbedded}}
	options.Bundle = true
	options.Format = api.FormatESModule
	options.MinifyWhitespace = true
	options.MinifyIdentifiers = true
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", fmt.Errorf("bundling %s: %s", module, result.Errors[0].Text)
	}
	return `(() => {"use strict";` + string(result.OutputFiles[0].Contents) + "})()", nil
}

// loadEmbedded has esbuild take every module from the binary, and none from the disk.
func loadEmbedded(build api.PluginBuild) {
	const namespace = "embedded"
	build.OnResolve(api.OnResolveOptions{Filter: "."}, func(from api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Join(path.Dir(from.Importer), from.Path), Namespace: namespace}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: "."}, func(module api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := sources.ReadFile(module.Path)
		return api.OnLoadResult{Contents: new(string(source))}, err
	})
}
