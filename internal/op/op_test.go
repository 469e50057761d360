package op

import (
	"reflect"
	"strings"
	"testing"
)

func TestCheckGivesArgumentsTheirTypes(t *testing.T) {
	spec, _ := Lookup("scroll")
	if got, err := spec.Check(
		Args{"by": "40", "target": 7.0, "until": nil},
	); err != nil ||
		!reflect.DeepEqual(got, Args{"by": 40, "target": "7"}) {
		t.Errorf("got %v, %v", got, err)
	}
	for want, args := range map[string]Args{
		"a whole number": {"by": "far"}, "Use one of: up": {"direction": "in"}, "It takes: target": {"speed": 1},
	} {
		if _, err := spec.Check(
			args,
		); err == nil || AsError(err).Status != StatusInvalid ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
}

func TestTableNamesNothingTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, spec := range Table() {
		for _, name := range append(spec.paramNames(), "") {
			if seen[spec.Name+"/"+name] || name == "json" || name == "timeout" {
				t.Errorf("%s %s is taken", spec.Name, name)
			}
			seen[spec.Name+"/"+name] = true
		}
	}
}

func TestQuoteKeepsPageTextOnItsLine(t *testing.T) {
	if got, want := Quote(
		"a\"\n\x1b\u202e\u2028東👩‍💻\U000e0041",
	), `"a\"\n\u001b\u202e\u2028東👩‍💻\U000e0041"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGlob(t *testing.T) {
	for pattern, want := range map[string]bool{
		"/a/b": true, "/a": false, "*/b": true, "/a/*": true, "**": true, "/a*a/b": false, "*c*": false,
	} {
		if Glob(pattern, "/a/b") != want {
			t.Errorf("Glob(%q) = %v", pattern, !want)
		}
	}
}
