package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// fit is how well a rule matches. Where servers differ on what a request means,
// the rule "perhaps" matches: it can then tighten the verdict but not settle it.
type fit int

const (
	no fit = iota
	perhaps
	yes
)

// route is a rule's request: "POST /path", "PUT|PATCH /a/*", "* https://host/**".
type route struct {
	methods  []string // none: any
	origin   *Pattern
	segments []string // still escaped, so that %2A is not a wildcard
}

func parseRoute(text string) (route, error) {
	var r route
	parts := strings.Fields(text)
	if len(parts) != 2 {
		return r, errors.New("request must be a method and a path, such as POST /orders")
	}
	if parts[0] != "*" {
		r.methods = strings.Split(strings.ToUpper(parts[0]), "|")
	}
	const writes = "POST PUT PATCH DELETE MERGE PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH QUERY PURGE"
	for _, method := range r.methods {
		if !slices.Contains(strings.Fields(writes), method) {
			return r, fmt.Errorf(
				"%q is not a write method such as POST, PUT, PATCH, DELETE or *; hold an effect that travels by GET with a control rule",
				method)
		}
	}
	target := parts[1]
	if strings.ContainsAny(target, "?#") {
		return r, errors.New("request matches the path without its query; select by a query field with when")
	}
	if !strings.HasPrefix(target, "/") {
		scheme, authority, rest := splitURL(target)
		origin, err := parsePattern(scheme + "://" + authority)
		if err != nil {
			return r, errors.New("the path in request must start with /, or with an origin such as https://host/")
		}
		r.origin, target = &origin, cmp.Or(rest, "/")
	}
	r.segments = strings.Split(target[1:], "/")
	return r, nil
}

// target is where a write goes, with each reading that a server may give it.
type target struct {
	origin   Origin
	path     string
	methods  []string   // the real one, then any override
	segments []string   // decoded one by one
	readings [][]string // lower-case, with tricks undone in different orders
}

func newTarget(origin Origin, rawPath string, methods []string) target {
	t := target{origin: origin, path: cmp.Or(rawPath, "/"), methods: methods}
	for segment := range strings.SplitSeq(t.path[1:], "/") {
		t.segments = append(t.segments, fields.Unescape(segment))
	}
	t.readings = [][]string{looseSegments(t.segments)}
	once := fields.Unescape(t.path)
	for _, p := range []string{t.path, once, fields.Unescape(once)} {
		parts := strings.Split(strings.ReplaceAll(p, `\`, "/"), "/")
		for i := range parts {
			parts[i], _, _ = strings.Cut(parts[i], ";")
			parts[i], _, _ = strings.Cut(parts[i], "\x00")
			parts[i] = fields.Unescape(parts[i])
		}
		clean := path.Clean("/" + strings.Join(parts, "/"))
		// Rails and others route /orders.json as /orders.
		for _, reading := range []string{strings.Join(parts, "/"), clean, strings.TrimSuffix(clean, path.Ext(clean))} {
			segments := looseSegments(strings.Split(reading, "/"))
			if !slices.ContainsFunc(t.readings, func(r []string) bool { return slices.Equal(r, segments) }) {
				t.readings = append(t.readings, segments)
			}
		}
	}
	return t
}

func looseSegments(segments []string) []string {
	var loose []string
	for _, segment := range segments {
		segment = strings.ToLower(strings.TrimSpace(segment))
		if segment != "" {
			loose = append(loose, segment)
		}
	}
	return loose
}

func (r route) match(t target) fit {
	result := yes
	if r.origin != nil && !r.origin.Match(t.origin) {
		if !r.origin.resembles(t.origin) {
			return no
		}
		result = perhaps
	}
	if r.methods != nil {
		result = min(result, share(t.methods, func(m string) bool { return slices.Contains(r.methods, m) }))
	}
	if result == no || matchSegments(r.segments, t.segments, true) {
		return result
	}
	loose := looseSegments(r.segments)
	if slices.ContainsFunc(t.readings, func(reading []string) bool { return matchSegments(loose, reading, false) }) {
		return perhaps
	}
	return no
}

// share reports whether none, some or all of the items pass.
func share[T any](items []T, pass func(T) bool) fit {
	switch {
	case !slices.ContainsFunc(items, pass):
		return no
	case slices.ContainsFunc(items, func(item T) bool { return !pass(item) }):
		return perhaps
	}
	return yes
}

// matchSegments matches a path. When strict, no wildcard takes a segment that a
// server might read as a way out of it.
func matchSegments(pattern, segments []string, strict bool) bool {
	wild := func(segment string) bool {
		again := fields.Unescape(segment)
		return !strict || !strings.ContainsAny(again, "/\\;\x00") && (again == "" || strings.Trim(again, ". ") != "")
	}
	// reached[j] says that the pattern so far matches the first j segments.
	reached := make([]bool, len(segments)+1)
	reached[0] = true
	for _, want := range pattern {
		if want == "**" {
			for j, segment := range segments {
				reached[j+1] = reached[j+1] || reached[j] && wild(segment)
			}
			continue
		}
		pieces := globPieces(want)
		for i := range pieces {
			if !strict {
				pieces[i] = strings.ToLower(pieces[i])
			}
		}
		for j, segment := range slices.Backward(segments) {
			reached[j+1] = reached[j] && matchGlob(pieces, segment) &&
				(len(pieces) == 1 || segment != "" && wild(segment))
		}
		reached[0] = false
	}
	return reached[len(segments)]
}

// globPieces returns the decoded text between the stars of a pattern.
func globPieces(pattern string) []string {
	pieces := strings.Split(pattern, "*")
	for i := range pieces {
		pieces[i] = fields.Unescape(pieces[i])
	}
	return pieces
}

func matchGlob(pieces []string, s string) bool {
	s, ok := strings.CutPrefix(s, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && s == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, s, ok = strings.Cut(s, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(s, pieces[len(pieces)-1])
}
