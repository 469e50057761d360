package suite

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

// bench is the suite's own daemon, which its trials share, each as a tenant.
type bench struct {
	plan     Plan
	folder   string
	operator wire.Client

	mu    sync.Mutex
	sites map[string][]byte // the policy's entry for each trial under way
}

func newBench(ctx context.Context, folder string, p Plan) (*bench, error) {
	dir := home.Dir(filepath.Join(folder, homeFolder))
	token, err := auth.OperatorToken(dir)
	if err != nil {
		return nil, err
	}
	b := &bench{
		plan:     p,
		folder:   folder,
		operator: wire.Client{Home: dir, Token: func() string { return token }},
		sites:    map[string][]byte{},
	}
	err = errors.Join(b.setSite("", nil), os.MkdirAll(filepath.Join(folder, tracesFolder), 0o777))
	if err == nil {
		err = b.operator.Do(ctx, op.Call{Op: "daemon status"}).Err()
	}
	return b, err
}

func (b *bench) close(ctx context.Context) { stopDaemon(ctx, b.operator.Home) }

func stopDaemon(ctx context.Context, dir home.Dir) {
	token, _ := os.ReadFile(dir.Token())
	operator := wire.Client{Home: dir, Token: func() string { return string(token) }}
	_, _ = operator.Try(ctx, op.Call{Op: "daemon stop"}) // there may be none
}

// setSite puts a trial's entry in the policy, or with nil takes it out.
func (b *bench) setSite(tenant string, entry []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sites[tenant] = entry
	if entry == nil {
		delete(b.sites, tenant)
	}
	text := fmt.Appendf(nil, `{"version": 1, "recovery": {"wait": %q}, "sites": [%s]}`, b.plan.RecoveryWait,
		bytes.Join(slices.Collect(maps.Values(b.sites)), []byte(", ")))
	return home.Replace(b.operator.Home.Policy(), text)
}

// decode reads a result's value, as it came from the daemon.
func decode(result op.Result, into any) error {
	data, _ := result.Value.(json.RawMessage)
	if err := result.Err(); err != nil || data == nil {
		return err
	}
	return json.Unmarshal(data, into)
}
