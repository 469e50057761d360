package cli

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"belay/internal/agent"
	"belay/internal/agent/model"
	"belay/internal/op"
	"belay/internal/platform/home"
)

const driveFormat = 1

// drive is a run with a model or an outside agent. While it waits for an
// approval it is kept in the home, so that wait can go on with it. It holds no key.
type drive struct {
	Format   int             `json:"format"`
	Model    model.Settings  `json:"model"`
	Context  int             `json:"context,omitempty"`
	Agent    string          `json:"agent,omitempty"`
	Hosts    []string        `json:"hosts,omitempty"`
	Write    []string        `json:"write,omitempty"`
	Learn    bool            `json:"learn,omitempty"`
	Operator bool            `json:"operator,omitempty"` // it was started with the operator's token
	Call     op.Call         `json:"call"`
	Source   string          `json:"source"`
	At       agent.Suspended `json:"at"`
}

func drivePath(dir home.Dir, approval string) string {
	return dir.Join("suspended", fmt.Sprintf("%x.json", approval))
}

func (d *drive) save(dir home.Dir) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return home.Replace(drivePath(dir, d.At.Approval), data)
}

// loadDrive gives the drive that is suspended at an approval, or nil.
func loadDrive(approval string) (*drive, error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(drivePath(dir, approval))
	if err != nil {
		return nil, nil //nolint:nilerr,nilnil // a caller who cannot read it has suspended nothing
	}
	d := &drive{}
	if json.Unmarshal(data, d) != nil || d.Format != driveFormat {
		return nil, op.Invalid(op.CodeNewerFormat, "the run that waits for %s was kept by another version of belay",
			op.Quote(approval)).
			WithHint("Upgrade belay")
	}
	return d, nil
}

// claim keeps a second command from driving the same job in the same session.
func claim(dir home.Dir, job agent.Job) (release func(), err error) {
	identity := fmt.Appendf(nil, "%q", []string{job.Base.Tenant, job.Base.Session, job.Task.Hash, job.Task.InputsHash})
	path := dir.Join("suspended", fmt.Sprintf("%x.lock", sha256.Sum256(identity)))
	if err := errors.Join(dir.Create(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return nil, op.AsError(err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, op.AsError(err)
	}
	locked := home.TryLock(file)
	opened, _ := file.Stat()
	if named, _ := os.Stat(path); !locked || !os.SameFile(opened, named) { // its last holder may just have removed it
		file.Close()
		return nil, op.Failed(op.CodeBusy, "another command is carrying out this task with these inputs").
			WithHint("Do not repeat it. See belay status")
	}
	return func() {
		_ = os.Remove(path) // one that stays is used again
		file.Close()
	}, nil
}
