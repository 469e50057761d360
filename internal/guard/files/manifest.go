package files

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"belay/internal/op"
	"belay/internal/platform/home"
)

// Delivery is a download that has left quarantine.
type Delivery struct {
	Report
	Path string `json:"path"`
}

// Manifest is where a run's downloads go, and those that have gone there. It outlives the daemon.
type Manifest struct {
	Format    int        `json:"format"`
	To        Target     `json:"to"` // its Name is a folder within its Folder
	Delivered []Delivery `json:"delivered"`
}

// Within is the target for a path that the caller named, which must be in the caller's folder and not hidden.
func Within(folder, path string) (Target, error) {
	name := path
	if filepath.IsAbs(path) {
		name, _ = within(folder, filepath.Join(ResolveExisting(filepath.Dir(path)), filepath.Base(path)))
	}
	name = filepath.Clean(name)
	_, stays := within(folder, ResolveExisting(filepath.Join(folder, name)))
	if !stays || !filepath.IsLocal(name) || isHidden(name) {
		return Target{}, op.Denied("file_not_allowed", "%s is outside the working folder, or hidden", op.Quote(path)).
			WithHint("Downloads go to a plain path under %s", op.Quote(folder))
	}
	return Target{Folder: folder, Name: name}, nil
}

// DeliverInto is Deliver into the folder to.Name, under the download's own name, numbered if that is taken.
func (q *Quarantine) DeliverInto(item Item, to Target) (path string, err error) {
	folder, extension := to.Name, filepath.Ext(item.Name)
	to.Name = filepath.Join(folder, item.Name)
	for n := 2; ; n++ {
		path, err = q.Deliver(item.ID, to)
		if !op.HasCode(err, op.CodeFileExists) {
			return path, err
		}
		to.Name = filepath.Join(folder, strings.TrimSuffix(item.Name, extension)+" ("+strconv.Itoa(n)+")"+extension)
	}
}

func (q *Quarantine) manifestPath(run string) string {
	return filepath.Join(q.dir, "runs", filepath.Base(run)+".json")
}

// Manifest reads a run's manifest. It is zero if none was saved.
func (q *Quarantine) Manifest(run string) (m Manifest, err error) {
	data, err := os.ReadFile(q.manifestPath(run))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err != nil {
		return m, diskError(err)
	}
	err = json.Unmarshal(data, &m)
	if m.Format > recordFormat {
		return m, op.Failed(op.CodeNewerFormat, "the list of run %s's downloads has format %d, and this belay reads up to %d", run, m.Format, recordFormat).
			WithHint("Upgrade belay")
	}
	if err != nil {
		return m, op.Failed("quarantine_damaged", "the list of run %s's downloads is damaged", run).
			WithHint("Start the task again")
	}
	return m, nil
}

// SaveManifest replaces a run's manifest.
func (q *Quarantine) SaveManifest(run string, m Manifest) error {
	m.Format = recordFormat
	data, _ := json.Marshal(m) // plain values always encode
	if err := home.Replace(q.manifestPath(run), data); err != nil {
		return diskError(err)
	}
	return nil
}

// Present lists the deliveries that are still in place. A file that was fetched twice counts once.
func (m Manifest) Present() (present []Delivery) {
	seen := map[[2]string]bool{}
	for _, d := range m.Delivered {
		file := [2]string{d.Name, d.SHA256}
		if info, err := os.Stat(d.Path); err == nil && info.Size() == d.Size && !seen[file] {
			seen[file] = true
			present = append(present, d)
		}
	}
	return present
}
