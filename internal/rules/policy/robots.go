package policy

import (
	"strings"

	"belay/internal/rules/policy/fields"
)

const (
	robotsAgent   = "belay"
	maxRobotsSize = 512 << 10
)

// RobotsAllow judges a path, with its query, by a robots.txt. The groups that
// name belay replace those for *, the longest rule wins, and Allow wins a tie.
func RobotsAllow(robots []byte, target string) bool {
	if !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	if target = fields.Unescape(target); target == "/robots.txt" {
		return true
	}
	type best struct {
		length        int
		seen, forbids bool
	}
	var ours, anyone best
	var group []*best
	inRules := false
	text := strings.TrimPrefix(string(robots[:min(len(robots), maxRobotsSize)]), "\ufeff")
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch key {
		case "user-agent":
			if inRules {
				group, inRules = nil, false
			}
			if agent, _, _ := strings.Cut(strings.ToLower(value), "/"); agent == robotsAgent {
				group, ours.seen = append(group, &ours), true
			} else if agent == "*" {
				group = append(group, &anyone)
			}
		case "allow", "disallow":
			inRules = true
			pattern, anchored := strings.CutSuffix(value, "$")
			if !anchored {
				pattern += "*"
			}
			if value == "" || len(group) == 0 || !matchGlob(globPieces(pattern), target) {
				continue
			}
			for _, b := range group {
				if len(value) > b.length || len(value) == b.length && key == "allow" {
					b.length, b.forbids = len(value), key == "disallow"
				}
			}
		}
	}
	if ours.seen {
		return !ours.forbids
	}
	return !anyone.forbids
}
