package frontends

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// endless is a JSON string that never closes.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'a'
	}
	return len(p), nil
}

// None of these inputs ends, so only a limit can end the test.
func TestEndlessInputIsRefused(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Want(op.StatusInvalid, "task", "check", "/dev/zero").Has("larger than 4 MB")
	b.Want(op.StatusInvalid, "trace", "verify", "--file", "/dev/zero").Has("larger than 11 MB")

	server := b.Command("mcp")
	server.Stdin = io.MultiReader(strings.NewReader(`{"method":"`), endless{})
	if said, err := server.CombinedOutput(); err == nil || !strings.Contains(string(said), "connection_lost") {
		t.Errorf("belay mcp gave %v, %s", err, said)
	}

	b.Run("tabs") // which starts the daemon
	conn, err := net.Dial("unix", home.Dir(b.Home).Socket())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go io.Copy(conn, io.MultiReader(strings.NewReader(`{"token":"`), endless{})) // it ends when the socket closes
	var reply wire.Reply
	if err := json.NewDecoder(conn).Decode(&reply); err != nil || !op.HasCode(reply.Result.Err(), "bad_request") {
		t.Errorf("the daemon gave %+v, %v", reply, err)
	}
}
