package draft

import (
	"slices"
	"strings"

	"belay/internal/rules/policy"
)

// readGlobs spells the names of some reads in few words. A glob stands for GraphQL's queries, or for
// a verb that made reads of two operations, and never for a name that was seen to write.
func (d *drafter) readGlobs(names []string) (globs []string) {
	globOf, count := map[string]string{}, map[string]int{}
	for _, w := range d.Writes {
		if !w.Read || len(w.Operations) != 1 || globOf[w.Operations[0]] != "" {
			continue
		}
		name := w.Operations[0]
		parts := strings.Split(name, ".")
		switch {
		case w.IsQuery && parts[0] == "query":
			globOf[name] = "query.*"
		case w.ByVerb && len(parts) > 2:
			globOf[name] = parts[0] + ".*." + parts[len(parts)-1]
		case w.ByVerb && len(parts) == 2:
			globOf[name] = "*." + parts[1]
		}
		count[globOf[name]]++
	}
	for _, name := range names {
		glob := globOf[name]
		writes := func(w Write) bool { return !w.Read && slices.ContainsFunc(w.Operations, policy.Globs{glob}.Match) }
		if glob == "" || count[glob] < 2 || slices.ContainsFunc(d.Writes, writes) {
			glob = name
		}
		globs = append(globs, glob)
	}
	return distinct(globs)
}
