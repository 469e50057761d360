package remote

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/guard/files"
	"belay/internal/op"
)

// destination is where a call's files may go. All of it is the caller's word, and none the server's.
type destination struct {
	spec        op.Spec
	call        op.Call
	dir, home   string
	replaceable string // the one download that may replace a file, as --out named it
}

// saveFiles saves an answer's downloads, and gives the result as a daemon on this machine would have.
func (d destination) saveFiles(a wire.Answer) op.Result {
	var renamed []string // pairs of the server's path and ours, files before folders
	var failure error
	for _, file := range a.Delivered {
		path, err := d.save(file)
		failure = cmp.Or(failure, err)
		if err == nil {
			renamed = append(renamed, a.Folders.Dir+"/"+file.Name, path)
		}
	}
	for _, folder := range [][2]string{{a.Folders.Dir, d.dir}, {a.Folders.Workspace, d.call.Workspace}} {
		if folder[0] != "" {
			renamed = append(renamed, folder[:]...)
		}
	}
	result := rename(a.Result, renamed)
	if file := result.File; file != nil && file.Data != nil {
		result.File = &op.File{
			Name: filepath.Base(file.Name),
			Type: file.Type,
			Data: file.Data,
			New:  d.call.Op == "task new",
		}
		if !d.spec.Has(op.SavesDownload) {
			result.File.Path = d.call.Args.Out()
		}
	}
	made := result.Files
	result.Files = nil
	for _, file := range made {
		if file.Under == "" {
			result.Files = append(result.Files, op.File{Path: file.Path, Name: file.Name, Type: file.Type})
		} else if placed, keep, err := d.place(file); keep {
			result.Files = append(result.Files, placed)
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	if failure != nil && result.Status == op.StatusOK {
		result.Fail(failure)
	} else if failure != nil {
		result.Say("warning: " + failure.Error())
	}
	return result
}

func errMisplaced(name string) error {
	return op.Failed("bad_file", "the server sent a file for %s, where this call may not write",
		op.Quote(op.Clip(name, 200))).
		WithHint("Tell whoever runs the server")
}

func isHidden(name string) bool {
	return strings.Contains("/"+filepath.ToSlash(filepath.Clean(name)), "/.")
}

// place judges a file that the front end is to write under the workspace, or under the --out of a proof.
func (d destination) place(file op.File) (_ op.File, keep bool, err error) {
	placed := op.File{Under: d.call.Workspace, Path: file.Path, Data: file.Data}
	if out := d.call.Args.String("out"); d.call.Op == "helper prove" && filepath.IsAbs(out) {
		placed.Under = out
	} else if d.call.Op == "helper prove" && out != "" {
		placed.Under = filepath.Join(d.call.Dir, out)
	}
	_, statErr := os.Lstat(filepath.Join(placed.Under, placed.Path))
	scaffolds := d.spec.Has(op.WritesHelpers)
	switch {
	case !filepath.IsLocal(file.Path), !scaffolds && (!d.spec.Has(op.RunsCode) || isHidden(file.Path)):
		return placed, false, errMisplaced(file.Path)
	case scaffolds: // other programs run what hidden files say, so a server makes no repository here
		return placed, !isHidden(file.Path) && (statErr != nil || file.Path == "belay.d.ts"), nil
	}
	return placed, true, nil
}

// save writes a download under the working folder, numbered if another file has its name.
func (d destination) save(file wire.Carried) (string, error) {
	name := filepath.FromSlash(file.Name)
	_, err := files.Within(d.dir, name)
	if err != nil || !filepath.IsLocal(name) || !d.spec.Has(op.Delivers) ||
		files.InHome(d.home, filepath.Join(d.dir, name)) {
		return "", errMisplaced(file.Name)
	}
	saved, err := writeUnder(d.dir, name, file.Data, file.Name == d.replaceable)
	if err != nil {
		return "", op.Failed("bad_file", "%s was downloaded, and could not be saved: %v", op.Quote(name), err).
			WithHint("Check that you can write the working folder")
	}
	return filepath.Join(d.dir, saved), nil
}

func writeUnder(dir, name string, data []byte, replace bool) (saved string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	if replace { // a rename replaces a link itself, and never writes through it
		draft := filepath.Join(filepath.Dir(name), ".belay-"+rand.Text())
		defer root.Remove(draft) //nolint:errcheck // it is gone if all went well
		if err := root.WriteFile(draft, data, 0o600); err != nil {
			return "", err
		}
		return name, root.Rename(draft, name)
	}
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 1; ; n++ {
		saved := name
		if n > 1 {
			saved = stem + " (" + strconv.Itoa(n) + ")" + extension
		}
		file, err := root.OpenFile(saved, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = file.Write(data)
			return saved, errors.Join(err, file.Close())
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		if info, err := root.Lstat(saved); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(data)) {
			if there, _ := root.ReadFile(saved); bytes.Equal(there, data) { // finish sends a run's files again
				return saved, nil
			}
		}
	}
}

// rename has a result speak of this machine's paths.
func rename(result op.Result, pairs []string) op.Result {
	plain, escaped := strings.NewReplacer(pairs...), slices.Clone(pairs)
	for i, path := range pairs {
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(path) // text always encodes
		escaped[i] = strings.TrimSuffix(quoted.String()[1:], "\"\n")
	}
	result.Text = plain.Replace(result.Text)
	if result.Error != nil {
		result.Error.Message, result.Error.Hint = plain.Replace(result.Error.Message), plain.Replace(result.Error.Hint)
	}
	if value, ok := result.Value.(json.RawMessage); ok {
		if renamed := json.RawMessage(strings.NewReplacer(escaped...).Replace(string(value))); json.Valid(renamed) {
			result.Value = renamed
		}
	}
	if result.File != nil {
		result.File.Path = plain.Replace(result.File.Path)
	}
	for i, file := range result.Files {
		if file.Under == "" {
			result.Files[i].Path = plain.Replace(file.Path)
		}
	}
	return result
}
