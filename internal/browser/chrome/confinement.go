package chrome

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Confinement is the package of a browser that may use only some of the user's folders.
type Confinement struct {
	Kind string // "snap" or "Flatpak"
	Name string // of the package
}

// ConfinementOf gives the package that a program is, or is a wrapper of. It is nil for an ordinary program.
func ConfinementOf(path string) *Confinement {
	const longestWrapper = 8 << 10
	target, _ := filepath.EvalSymlinks(path) // one that cannot be read will say so when it is launched
	var head []byte
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		head, _ = io.ReadAll(io.LimitReader(file, longestWrapper))
	}
	return confinementOf(path, target, string(head))
}

func confinementOf(path, target, head string) *Confinement {
	if filepath.Base(target) == "snap" || strings.Contains(path, "/snap/bin/") { // each is a link to snap itself
		return &Confinement{"snap", filepath.Base(path)}
	}
	if !strings.HasPrefix(head, "#!") {
		return nil
	}
	snap := regexp.MustCompile(`(?m)^[^#\n]*exec\s+(?:\S*/snap/bin/|\S*snap run )([\w-]+)`)
	if m := snap.FindStringSubmatch(head); m != nil {
		return &Confinement{"snap", m[1]}
	}
	flatpak := regexp.MustCompile(`(?m)^[^#\n]*flatpak run (?:-\S+ )*'?(\w+(?:\.[\w-]+){2,})`)
	if m := flatpak.FindStringSubmatch(head); m != nil {
		return &Confinement{"Flatpak", m[1]}
	}
	return nil
}

// folder is one that the package can always write, in a user's home.
func (c Confinement) folder(user string) string {
	if c.Kind == "snap" {
		return filepath.Join(user, "snap", c.Name, "common")
	}
	return filepath.Join(user, ".var", "app", c.Name, "cache")
}

// Limit says what will not work with belay's state in home, and how to mend that. It is "" if all will.
func (c Confinement) Limit(user, home string) string {
	inside, err := filepath.Rel(user, home)
	switch {
	case c.Kind == "Flatpak":
		return "downloads and uploads need: flatpak override --user --filesystem=" + home + " " + c.Name
	case err == nil && filepath.IsLocal(inside) && !strings.HasPrefix(inside, "."):
		return "" // a snap may use the user's folders, but for the hidden ones
	}
	return "a snap cannot use " + home + ", so downloads and uploads fail. Install Google Chrome's own package"
}

// profilesFor gives the folder for a browser's profiles: the usual one, if it can write that.
func profilesFor(path, usual string) string {
	user, err := os.UserHomeDir()
	if confinement := ConfinementOf(path); confinement != nil && err == nil {
		return filepath.Join(confinement.folder(user), "belay-profiles")
	}
	return usual
}
