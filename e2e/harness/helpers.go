package harness

import (
	"os"
	"strings"
)

// ExampleHelper puts one of the example helpers in b's workspace, for a test's own server and with edits.
func (b *Belay) ExampleHelper(name, origin string, edits ...string) {
	b.T.Helper()
	data, err := os.ReadFile("../../examples/workspace/helpers/" + name + ".ts")
	if err != nil {
		b.T.Fatal(err)
	}
	source := strings.NewReplacer("http://127.0.0.1:8765", origin, "http://127.0.0.1:8766", origin).
		Replace(string(data))
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(source, edits[i]) {
			b.T.Fatalf("%s lacks %q", name, edits[i])
		}
		source = strings.Replace(source, edits[i], edits[i+1], 1)
	}
	b.Write("belay-workspace/helpers/"+name+".ts", source)
}

// ApproveAndContinue has the operator approve a held write, and waits for what the caller was doing.
func (b *Belay) ApproveAndContinue(held Result) Result {
	b.T.Helper()
	b.Operator().Run("approve", held.Approval.ID)
	return b.Run("wait", "--approval", held.Approval.ID)
}
