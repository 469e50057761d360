package policy

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"
)

func FuzzPolicyFile(f *testing.F) {
	f.Add(
		"version: 1\nallow: [public, loopback, 'https://*.a.example']\nremote: [http://127.0.0.1:3000]\nfiles: {max_size: 20MB}\n",
	)
	f.Add(
		"version: 1\nsites:\n  - origin: https://b.example\n    automation: robots\n    writes:\n      - {request: PUT|POST /a/*/**, when: {op: get}, require: {n: {min: 1, pattern: a+}}, then: allow}\n      - {control: 'button \"Delete\"', then: deny}\n",
	)
	f.Fuzz(func(t *testing.T, file string) {
		p, err := Parse("p.yaml", []byte(file))
		if err != nil && !strings.HasPrefix(err.Error(), "p.yaml line ") {
			t.Fatalf("an error with no place: %v", err)
		}
		if err == nil && (Scope{Policy: p}).Write(post(siteB+"/a/b", "op=get&n=2")).Verdict == "" {
			t.Fatal("there is no verdict")
		}
	})
}

func FuzzRoute(f *testing.F) {
	f.Add("PUT|POST /a/*.json/**", "/a/b.json/%2e%2e/c")
	f.Add("* https://*.example/**", "/;x")
	origin, _ := ParseOrigin(siteB)
	f.Fuzz(func(t *testing.T, rule, path string) {
		r, err := parseRoute(rule)
		if err != nil {
			return
		}
		to := newTarget(origin, "/"+path, []string{"POST"})
		if everything, _ := parseRoute("* /**"); everything.match(to) == no {
			t.Fatalf("* /** misses %q", path)
		}
		if r.match(to) != no && r.methods != nil && !strings.Contains(strings.ToUpper(rule), "POST") {
			t.Fatalf("%q matches a POST", rule)
		}
	})
}

func FuzzOriginPatternReadsBack(f *testing.F) {
	for _, seed := range []string{"public", "https://*.a.example", "http://localhost:*", "http://[::1]:80",
		"HTTPS://bücher.example/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePattern(text); err == nil {
			if again, err := parsePattern(p.String()); err != nil || again.String() != p.String() {
				t.Fatalf("%q is stored as %q, which reads back as %q, %v", text, p, again, err)
			}
		}
	})
}

func FuzzRobots(f *testing.F) {
	f.Add("User-agent: *\nAllow: /a*b$\r\nDisallow: /%7E # note", "/axb?q")
	f.Fuzz(func(t *testing.T, robots, path string) {
		if !RobotsAllow([]byte(robots), path) && !strings.Contains(strings.ToLower(robots), "disallow") {
			t.Fatal("it is forbidden by no rule")
		}
	})
}

func FuzzAnAcceptedPatternCompilesSmall(f *testing.F) {
	f.Add(`Request (?P<number>PR-\d{4,8}).{0,200}\pL+`)
	f.Add(`((ab){30}|c*){30}`)
	f.Fuzz(func(t *testing.T, pattern string) {
		growth, err := CheckPattern(pattern)
		if err != nil {
			return
		}
		regexp.MustCompile(pattern)
		parsed, _ := syntax.Parse(pattern, syntax.Perl)
		if program, _ := syntax.Compile(parsed.Simplify()); len(program.Inst) > 3*(growth+len(pattern))+3 {
			t.Fatalf("%q has %d steps, and a growth of %d", pattern, len(program.Inst), growth)
		}
	})
}
