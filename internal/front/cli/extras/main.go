// Command extras writes what a package installs beside the binary: the man page and
// the shells' completions, made from the command tree. It is not part of belay.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"

	"belay/internal/front/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: extras FOLDER")
	}
	if err := writeAll(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func writeAll(folder string) error {
	root := cli.Tree()
	for name, write := range map[string]func(io.Writer) error{
		"completions/belay.bash": func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"completions/_belay":     root.GenZshCompletion,
		"completions/belay.fish": func(w io.Writer) error { return root.GenFishCompletion(w, true) },
		"completions/belay.ps1":  root.GenPowerShellCompletionWithDesc,
		"man/belay.1.gz": func(w io.Writer) error {
			packer := gzip.NewWriter(w)
			_, err := io.WriteString(packer, manual(root))
			return errors.Join(err, packer.Close())
		},
	} {
		var content bytes.Buffer
		path := filepath.Join(folder, name)
		if err := errors.Join(
			write(&content), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content.Bytes(), 0o644),
		); err != nil {
			return err
		}
	}
	return nil
}
