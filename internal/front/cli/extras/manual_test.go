package main

import (
	"strings"
	"testing"

	"belay/internal/front/cli"
	"belay/internal/op"
)

func TestTheManualHasEveryOperation(t *testing.T) {
	page := manual(cli.Tree())
	for _, spec := range op.Table() {
		if !strings.Contains(page, ".SS "+escape("belay "+spec.Name)) {
			t.Errorf("%s is missing", spec.Name)
		}
	}
	if !strings.Contains(page, `\-\-expect\-text`) || strings.Contains(page, "belay daemon run") {
		t.Error("it must have each command's flags, and no hidden command")
	}
}
