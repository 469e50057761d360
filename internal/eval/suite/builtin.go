package suite

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"belay/internal/eval/suite/cases"
	"belay/internal/op"
)

//go:embed builtin
var builtin embed.FS

// Builtin gives the cases that come with belay.
func Builtin() (all []*cases.Case) {
	files, _ := fs.Sub(builtin, "builtin") // embedded above
	names, _ := fs.Glob(files, "*.case.yaml")
	for _, name := range names {
		data, _ := fs.ReadFile(files, name)
		all = append(all, cases.Parse(name, "", data)...)
	}
	for _, c := range all {
		c.Files = files
	}
	return all
}

// Available takes out the cases whose application is not on this machine, and says so for each site.
func Available(all []*cases.Case) (kept []*cases.Case, leftOut []string) {
	missing := map[string][]*cases.Case{}
	for _, c := range all {
		if len(c.Site.Serve) > 0 {
			if _, err := findProgram(c.Dir, c.Site.Serve[0]); err != nil {
				missing[c.Slices["site"]] = append(missing[c.Slices["site"]], c)
				continue
			}
		}
		kept = append(kept, c)
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		site := missing[name][0].Site
		leftOut = append(
			leftOut,
			fmt.Sprintf("the slice site=%s (%s), as %s is not installed. %s", name,
				op.Count(len(missing[name]), "case"), site.Serve[0], site.Hint),
		)
	}
	return kept, leftOut
}
