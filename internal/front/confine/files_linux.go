package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// mount closes what Landlock leaves open. Read-only mounts stop changes to modes,
// times and attributes, and an empty folder over each hidden one conceals its names.
func (p plan) mount() error {
	here, err := unix.Getwd()
	if err != nil {
		return err
	}
	err = unix.MountSetattr(
		unix.AT_FDCWD, "/", unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE},
	)
	if err != nil {
		return err
	}
	for _, path := range p.pinned() {
		if err := unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	for _, path := range p.Hide {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue // Landlock alone keeps it unread
		}
		err := unix.Mount("tmpfs", path, "tmpfs", plain|unix.MS_RDONLY, "mode=0")
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	err = errors.Join(unix.Mount("proc", "/proc", "proc", plain|unix.MS_NOEXEC|unix.MS_RDONLY, ""),
		unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "ptmxmode=666"))
	if p.ownsSharedMemory() {
		err = errors.Join(err, unix.Mount("tmpfs", "/dev/shm", "tmpfs", plain, ""))
	}
	return errors.Join(err, unix.Chdir(here)) // the working folder is still the one under the new mounts
}

// ownsSharedMemory reports whether /dev/shm can be replaced without covering a folder that was asked for.
func (p plan) ownsSharedMemory() bool {
	_, err := os.Stat("/dev/shm")
	return err == nil && !slices.ContainsFunc(p.Write, func(path string) bool { return within(path, "/dev/shm") })
}

// pinned are the writable paths, and every writable folder above the workspace, parents first. A mount
// point cannot be renamed, so the workspace, which the daemon reads, cannot be swapped for a link.
func (p plan) pinned() []string {
	paths := slices.Clone(p.Write)
	for dir := p.Workspace; dir != "/"; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(p.Write, func(folder string) bool { return within(dir, folder) }) {
			paths = append(paths, dir)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (p plan) landlock(ports []uint16) error {
	config := landlock.V6
	if p.ABI >= unixSocketsABI {
		config = landlock.V9
	}
	// Devices are named one by one: a disk's would show every file.
	rules := append(
		readableUnder("/", append(slices.Clone(p.Hide), "/dev")),
		landlock.PathAccess(ll.AccessFSReadDir, "/"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx",
			"/dev/pts").
			WithIoctlDev().
			IgnoreIfMissing(),
	)
	for fd := range 3 {
		if term.IsTerminal(fd) { // so that /dev/stderr can be opened
			rules = append(rules, landlock.RWFiles(fmt.Sprint("/proc/self/fd/", fd)).WithIoctlDev())
		}
	}
	if p.ownsSharedMemory() {
		rules = append(rules, landlock.RWDirs("/dev/shm"))
	}
	for _, path := range p.Write {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RWDirs(path).WithRefer())
		} else {
			rules = append(rules, landlock.RWFiles(path))
		}
	}
	for _, port := range ports {
		rules = append(rules, landlock.ConnectTCP(port))
	}
	return config.Restrict(rules...)
}

// readableUnder grants all of folder but what is hidden. Landlock can only grant,
// so the way to each hidden path is walked, and whatever is beside it is granted.
func readableUnder(folder string, hidden []string) (rules []landlock.Rule) {
	entries, _ := os.ReadDir(folder) // what cannot be listed stays shut
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case slices.Contains(hidden, path),
			!entry.IsDir() && !entry.Type().IsRegular(): // a link is judged by where it leads
		case slices.ContainsFunc(hidden, func(h string) bool { return within(h, path) }):
			rules = append(rules, readableUnder(path, hidden)...)
		default:
			rules = append(rules, landlock.ROFiles(path).IgnoreIfMissing())
		}
	}
	return rules
}
