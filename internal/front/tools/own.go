package tools

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/front/skill"
	"belay/internal/op"
)

const groupFiles op.Group = "Files"

// ownCommands stand in for a shell, and never reach the daemon.
func ownCommands() []op.Spec {
	path := op.Param{
		Name:       "path",
		About:      "a file of the workspace, such as helpers/NAME.ts",
		Positional: true,
		Required:   true,
	}
	return []op.Spec{
		{Name: "list", Group: groupFiles, About: "List the workspace's files"},
		{Name: "get", Group: groupFiles, About: "Give a text file of the workspace", Params: []op.Param{path}},
		{
			Name:   "put",
			Group:  groupFiles,
			About:  "Write a text file of the workspace",
			Params: []op.Param{path, {Name: "text", About: "its whole content", Positional: true, Required: true}},
		},
		{
			Name:   "help",
			About:  "Explain a command or a topic",
			Params: []op.Param{{Name: "topic", About: "a command or a topic", Positional: true}},
		},
	}
}

func (b *Box) ownHandler(name string) func(op.Args) (string, error) {
	return map[string]func(op.Args) (string, error){
		"list": b.listFiles, "get": b.getFile, "put": b.putFile, "help": help,
	}[name]
}

func (b *Box) listFiles(op.Args) (string, error) {
	top, err := b.inWorkspace(".")
	if err != nil {
		return "", err
	}
	var list strings.Builder
	err = fs.WalkDir(os.DirFS(top.root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case list.Len() > op.Budget:
			list.WriteString("and more\n")
			return fs.SkipAll
		case entry.IsDir() && (hidden(entry.Name()) || b.isHome(filepath.Join(top.root, path))):
			return fs.SkipDir
		case entry.Type().IsRegular() && !hidden(entry.Name()):
			list.WriteString(op.Quote(path) + "\n")
		}
		return nil
	})
	if list.Len() == 0 {
		return "the workspace is empty. Begin with code do=\"helper new\"", err
	}
	return strings.TrimSpace(list.String()), err
}

func (b *Box) getFile(args op.Args) (string, error) {
	file, err := b.inWorkspace(args.String("path"))
	if err != nil {
		return "", err
	}
	data, err := file.read(maxText)
	if err == nil && slices.Contains(data, 0) {
		err = op.Invalid("bad_file", "%s is not text", op.Quote(file.path)).WithHint("Name a text file")
	}
	return string(data), err
}

func (b *Box) putFile(args op.Args) (string, error) {
	file, err := b.inWorkspace(args.String("path"))
	text := args.String("text")
	if err == nil && len(text) > maxText {
		err = op.Invalid(op.CodeTooLarge, "the text is larger than %d KB", maxText>>10).WithHint("Split it into files")
	}
	if err == nil {
		err = file.write([]byte(text))
	}
	return fmt.Sprintf("wrote %s (%d bytes)", op.Quote(filepath.ToSlash(file.path)), len(text)), err
}

func help(args op.Args) (string, error) {
	topic := args.String("topic")
	for _, f := range families() {
		for _, spec := range f.commands {
			if spec.Name != topic {
				continue
			}
			lines := []string{"tool " + f.name + ", do=" + op.Quote(spec.Name) + ": " + spec.About}
			for _, p := range spec.Params {
				lines = append(lines,
					strings.TrimSpace("  "+p.Name+" ("+schemaOf(p).Type+"): "+p.About+" "+strings.Join(p.Choices, "|")))
			}
			return strings.TrimSpace(strings.Join(append(lines, spec.Help), "\n")), nil
		}
	}
	text, err := skill.Read(topic)
	if err == nil && topic == "" {
		var asTools string
		asTools, err = skill.Read("mcp")
		_, text, _ = strings.Cut(text, "\n---\n\n")
		text += "\n\n" + asTools
	}
	return text, err
}
