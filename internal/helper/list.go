package helper

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
)

// loadLimit bounds loading a helper only to describe it.
const loadLimit = 3 * time.Second

// Listing is one helper, as helper list gives it.
type Listing struct {
	Name  string                     `json:"name"`
	Proof string                     `json:"proof"` // proven, void or unproven
	Kind  string                     `json:"kind,omitempty"`
	About string                     `json:"about,omitempty"`
	Sites []string                   `json:"sites,omitempty"`
	Input map[string]json.RawMessage `json:"input,omitempty"`
	Error string                     `json:"error,omitempty"` // why it cannot be loaded
}

// List carries out helper list.
func (r *Runner) List(ctx context.Context, host Host, call op.Call) op.Result {
	names, err := workspace{call.Workspace, r.home}.names()
	if err != nil && !op.HasCode(err, op.CodeNoFile) {
		return op.Failure(err)
	}
	result, listings := op.OK(""), []Listing{}
	for _, name := range names {
		listing, standing := Listing{Name: name, Proof: "unproven"}, "unproven"
		if p, edited := r.standing(call, name); p != nil {
			listing.Proof, standing = "proven", "proven "+p.Date.Format(time.DateOnly)
		} else if edited != "" {
			listing.Proof, standing = "void", "proof void: "+op.Quote(edited)+" has changed"
		}
		e := r.newExecution(host, call)
		if h, err := e.load(ctx, e.within(e.top(), loadLimit), name); err != nil {
			listing.Error = op.AsError(err).Message
			result.Say(name + "  broken: " + listing.Error)
		} else {
			h.end()
			listing.Kind, listing.About, listing.Sites, listing.Input = h.Kind, h.About, h.Sites, h.Input
			result.Say(h.signature(),
				fmt.Sprintf("  %s  %s on %s  %s", op.Quote(op.Clip(h.About, 300)), h.Kind, h.sites, standing))
		}
		listings = append(listings, listing)
	}
	result.Value = listings
	if len(names) == 0 {
		result.Say("no helpers in " + op.Quote(call.Workspace) + ". Make one with belay helper new NAME")
	}
	return result
}

// Mentions are the lines that tell an agent who opens url of the proven helpers
// and the notes for that site. It runs no code.
func (r *Runner) Mentions(call op.Call, url string) (lines []string) {
	const most = 8
	origin, err := policy.ParseOrigin(url)
	if _, statErr := os.Stat(call.Workspace); err != nil || statErr != nil {
		return nil
	}
	w := workspace{call.Workspace, r.home}
	names, _ := w.names() // a workspace that cannot be read has nothing to mention
	for _, name := range names {
		p, _ := r.standing(call, name)
		if p == nil {
			continue
		}
		if sites, err := policy.ParsePatterns(p.Sites...); err == nil && sites.Match(origin) {
			lines = append(lines,
				"proven helper: belay call "+op.Clip(p.Signature, 400)+"  "+op.Quote(op.Clip(p.About, 160)))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most], "and "+strconv.Itoa(len(lines)-most)+" more: belay helper list")
	}
	host := strings.ReplaceAll(origin.Host, ":", "-")
	for _, site := range []string{host + "-" + strconv.Itoa(origin.Port), host, origin.Site()} {
		if notes := "notes/" + site + ".md"; w.has(notes) {
			return append(lines, "notes on this site: "+op.Quote(filepath.Join(w.dir, notes)))
		}
	}
	return lines
}

// Source is the text of a helper's file as it now is.
func (r *Runner) Source(call op.Call, name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	source, err := workspace{call.Workspace, r.home}.read(fileOf(name), maxSource)
	return string(source), err
}
