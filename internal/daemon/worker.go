package daemon

import (
	"context"
	"os"
	"strconv"

	"belay/internal/platform/home"
)

// Work runs a daemon that takes no calls and only has its services, on a shared database. Any
// number can use one home: each has a folder of its own there, which a later one uses again.
func Work(ctx context.Context, dir home.Dir, options Options) error {
	if err := dir.Create(); err != nil {
		return err
	}
	own, lock, err := freeFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	options.parent = dir
	d, err := open(own, options)
	if err != nil {
		return err
	}
	defer d.close()
	if err := d.pool.Browsers.Check(ctx, false); err != nil { // or it would fail every job that it takes
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	d.startBackground(life)
	return d.runServices(ctx)
}

func freeFolder(dir home.Dir) (home.Dir, *os.File, error) {
	for n := 1; ; n++ {
		own := home.Dir(dir.Join("workers", strconv.Itoa(n)))
		if err := os.MkdirAll(string(own), 0o700); err != nil {
			return "", nil, err
		}
		lock, err := os.OpenFile(own.Lock(), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil || home.TryLock(lock) {
			return own, lock, err
		}
		lock.Close()
	}
}
