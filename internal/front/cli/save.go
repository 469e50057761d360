package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"belay/internal/op"
)

// saveFile writes the file that a result carries, with the caller's own rights.
func saveFile(result op.Result) op.Result {
	file := result.File
	if file == nil || file.Data == nil {
		return result
	}
	data := file.Data
	file.Data = nil
	var err error
	if file.Path == "" {
		file.Path, err = writeTemporary(file.Name, data)
	} else if _, absent := os.Lstat(file.Path); file.New && absent == nil {
		err = fmt.Errorf("%s exists already", op.Quote(file.Path))
	} else if err = os.MkdirAll(filepath.Dir(file.Path), 0o777); err == nil {
		err = os.WriteFile(file.Path, data, 0o666)
	}
	if err != nil {
		result.File = nil
		result.Fail(
			op.Failed("bad_file", "the file could not be saved: %v", err).
				WithHint("Give --out a path that you can write"),
		)
		return result
	}
	file.Path, _ = filepath.Abs(file.Path)
	result.Say(fmt.Sprintf("saved %s (%d bytes)", file.Path, len(data)))
	return result
}

func writeTemporary(name string, data []byte) (string, error) {
	file, err := os.CreateTemp("", "belay-*-"+filepath.Base(name))
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), errors.Join(err, file.Close())
}

// saveFiles writes a result's files with the caller's own rights. The folder may
// be an agent's, so no link in it is followed to the outside.
func saveFiles(result op.Result) op.Result {
	for i, file := range result.Files {
		if file.Under == "" {
			continue
		}
		if err := writeUnder(file); err != nil {
			result.Files = nil
			result.Fail(
				op.Failed("bad_file", "%s could not be saved: %v", op.Quote(filepath.Join(file.Under, file.Path)), err).
					WithHint("Check that you can write that folder"),
			)
			return result
		}
		result.Files[i] = op.File{Path: filepath.Join(file.Under, file.Path)}
	}
	return result
}

func writeUnder(file op.File) error {
	if err := os.MkdirAll(file.Under, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(file.Under)
	if err != nil {
		return err
	}
	path := filepath.FromSlash(file.Path)
	if err = root.MkdirAll(filepath.Dir(path), 0o777); err == nil {
		err = root.WriteFile(path, file.Data, 0o666)
	}
	return errors.Join(err, root.Close())
}
