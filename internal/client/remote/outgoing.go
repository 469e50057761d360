package remote

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/guard/files"
	"belay/internal/op"
)

// prepare takes this machine's paths out of a call, and says where its files may land.
func (c *Client) prepare(
	ctx context.Context, spec op.Spec, call op.Call, envelope *wire.Envelope,
) (d destination, err error) {
	if spec.Name != "" { // the server says what is wrong with one that this build does not know
		call.Args, err = spec.Check(call.Args)
		if err != nil {
			return d, err
		}
	}
	d = destination{spec: spec, call: call, dir: call.Dir, home: string(c.Home)}
	envelope.Args = maps.Clone(call.Args)
	switch out := call.Args.String("out"); {
	case spec.Has(op.SendsFiles):
		delete(envelope.Args, "file")
		envelope.Files, err = c.read(ctx, call)
	case call.Op == "quarantine release" && out != "":
		if !filepath.IsAbs(out) {
			out = filepath.Join(call.Dir, out)
		}
		d.dir, envelope.Args["out"] = filepath.Dir(out), filepath.Base(out)
	case call.Op == "download" && out != "":
		var to files.Target
		to, err = files.Within(call.Dir, out)
		if err != nil {
			return d, err
		}
		name := filepath.ToSlash(to.Name)
		info, err := os.Stat(filepath.Join(call.Dir, to.Name))
		if err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(out), "/") {
			name += "/"
		} else if err == nil && call.KeepFiles {
			return d, op.Failed(op.CodeFileExists, "%s exists already", op.Quote(out)).WithHint("Choose another name")
		} else if !call.KeepFiles {
			d.replaceable = name
		}
		envelope.Args["out"] = name
	}
	return d, err
}

// read holds each file to the checks of an upload on this machine, as the caller may be an agent that has no other way
// to read it.
func (c *Client) read(ctx context.Context, call op.Call) (carried []wire.Carried, err error) {
	staging, err := os.MkdirTemp("", "belay-upload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)
	size, uploads := int64(0), files.Uploads{Checks: files.Checks{Home: string(c.Home)}, Staging: staging}
	for _, name := range call.Args.Strings("file") {
		staged, err := uploads.Stage(ctx, call.Dir, name)
		if err != nil {
			return nil, err
		}
		size += staged.Size
		if size > wire.MaxUpload {
			return nil, op.Invalid(op.CodeTooLarge, "one upload through a server may have %d MB", wire.MaxUpload>>20).
				WithHint("Attach fewer or smaller files")
		}
		data, err := os.ReadFile(staged.Path)
		if err != nil {
			return nil, err
		}
		carried = append(carried, wire.Carried{Name: filepath.Base(staged.Path), Data: data})
	}
	return carried, nil
}
