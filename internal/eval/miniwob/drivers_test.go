package miniwob

import (
	"regexp"
	"testing"
)

func TestSolversUseOnlyWhatAnAgentSees(t *testing.T) {
	s, err := loadSolvers()
	if err != nil {
		t.Fatal(err)
	}
	if len(s.widget) < 40 {
		t.Errorf("only %d task kinds have a solver", len(s.widget))
	}
	found := regexp.MustCompile(`\b(document|window|getComputedStyle|js|network|logs|css|testid)\b`).
		FindString(s.source)
	if found != "" {
		t.Errorf("a solver uses %s", found)
	}
}
