package httpapi

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/op"
)

// receive gives an upload a folder that holds its files and nothing else.
func receive(call op.Call, files []wire.Carried) (_ op.Call, remove func(), err error) {
	remove = func() {}
	if len(files) == 0 {
		return call, remove, nil
	}
	if !call.Has(op.SendsFiles) || call.Args.Has("file") || len(files) > 100 {
		return call, remove, op.Invalid("bad_request", "only upload takes files: up to 100, in place of args.file").
			WithHint("See %s", documentPath)
	}
	if err := os.MkdirAll(filepath.Dir(call.Dir), 0o700); err != nil {
		return call, remove, err
	}
	if call.Dir, err = os.MkdirTemp(filepath.Dir(call.Dir), "upload-"); err != nil {
		return call, remove, err
	}
	remove = func() { _ = os.RemoveAll(call.Dir) } // what stays goes with the server
	var names []string
	for i, file := range files {
		name := filepath.Join(strconv.Itoa(i), file.Name)
		plain := filepath.IsLocal(file.Name) && !strings.ContainsAny(file.Name, `/\`)
		if !plain || os.Mkdir(filepath.Join(call.Dir, strconv.Itoa(i)), 0o700) != nil ||
			os.WriteFile(filepath.Join(call.Dir, name), file.Data, 0o600) != nil {
			return call, remove, op.Invalid("bad_request", "a file cannot be kept as %s",
				op.Quote(op.Clip(file.Name, 200))).
				WithHint("Give it a plain name, with no folder")
		}
		names = append(names, name)
	}
	args := op.Args{"file": names}
	maps.Copy(args, call.Args)
	call.Args = args
	return call, remove, nil
}

// collect adds to an answer the downloads that have reached the session's folder, and those that its result names.
// A run's stay, since finish counts them.
func (p *places) collect(tenant string, call op.Call, a *wire.Answer) {
	var paths []string
	// There is no folder until the first download.
	_ = filepath.WalkDir(call.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, path)
		}
		return nil
	})
	// A file that the result does not mention is another call's, unless code was run, whose steps it leaves out.
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !call.Has(op.RunsCode) && !strings.Contains(a.Text, op.Quote(path)) ||
			!p.markDelivered(call.Dir, path, true)
	})
	named := slices.Clone(a.Files)
	if a.File != nil {
		named = append(named, *a.File)
	}
	// A resumed run delivers to the folder of its first session.
	folders := filepath.Join(p.scratch, folderName(tenant))
	for _, file := range named {
		_, ours := within(folders, file.Path)
		if ours && file.Data == nil && file.Under == "" && !slices.Contains(paths, file.Path) {
			paths = append(paths, file.Path)
		}
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err == nil && a.Run == "" {
			err = os.Remove(path)
			p.markDelivered(call.Dir, path, false)
		}
		quoted := op.Quote(filepath.Base(path))
		if errors.Is(err, fs.ErrNotExist) {
			a.Say("note: the server no longer has " + quoted + ", as it has been handed over before")
			continue
		} else if err != nil {
			a.Say("warning: " + quoted + " could not be handed over: " + err.Error())
			continue
		}
		inTenant, _ := within(folders, path)
		folder, name, _ := strings.Cut(filepath.ToSlash(inTenant), "/")
		a.Delivered = append(a.Delivered, wire.Carried{Name: name, Data: data})
		a.Folders.Dir = filepath.Join(folders, folder)
	}
	if call.Has(op.EndsSession) && a.Status == op.StatusOK {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sessions, call.Dir)
		_ = os.RemoveAll(call.Dir) // what stays goes with the server
	}
}

// markDelivered reports whether that is a change.
func (p *places) markDelivered(dir, path string, delivered bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	marks := p.of(dir).delivered
	was := marks[path]
	delete(marks, path)
	if delivered {
		marks[path] = true
	}
	return was != delivered
}
