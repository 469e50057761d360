package browser

import (
	"regexp"
	"strings"
	"testing"
)

func TestShadowablePropertiesAreReadThroughAliases(t *testing.T) {
	bundled, err := newScripts("belay0123456789")
	if err != nil {
		t.Fatal(err)
	}
	direct := regexp.MustCompile(`[^.]\.(` + strings.Join(strings.Fields(shadowable), "|") + `)[^\w$]`)
	if found := direct.FindString(bundled.isolated); found != "" {
		t.Errorf("the script reads %s, which a form's field can hide", found)
	}
	if !strings.Contains(bundled.isolated, ".children$23456789") {
		t.Error("the script has no alias for children")
	}
	// The daemon would not know a renamed key in an answer.
	if key := regexp.MustCompile(`[{,]\w+\$23456789:`).FindString(bundled.isolated); key != "" {
		t.Errorf("the object key %s was renamed: write it in quotes", key)
	}
}

func BenchmarkBundling(b *testing.B) {
	for b.Loop() {
		if _, err := newScripts("belay0123456789"); err != nil {
			b.Fatal(err)
		}
	}
}
