package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Folder is a set of files in the database, for what every process of a fleet must have.
type Folder struct {
	store *Store
	name  string
}

// Folder returns the folder with a name. One that has no files is empty.
func (s *Store) Folder(name string) Folder { return Folder{s, name} }

// FileInfo is one line of a folder's listing.
type FileInfo struct {
	Name    string
	Updated time.Time
}

const (
	selectFile = `SELECT content FROM files WHERE folder = $1 AND name = $2`
	putFile    = `INSERT INTO files (folder, name, content, updated) VALUES ($1, $2, $3, $4)
		ON CONFLICT (folder, name) DO UPDATE SET content = $3, updated = $4`
)

func scanContent(row scanner) (content []byte, err error) {
	err = row.Scan(&content)
	return notNull(content), err
}

func notNull(content []byte) []byte {
	if content == nil {
		return []byte{}
	}
	return content
}

// Read returns a file's content, or ErrNotFound.
func (f Folder) Read(ctx context.Context, name string) ([]byte, error) {
	content, err := first(ctx, f.store, scanContent, selectFile, f.name, name)
	if err != nil {
		return nil, err
	}
	return content, nil
}

// Put creates or replaces a file without waiting for the disk.
func (f Folder) Put(ctx context.Context, name string, content []byte) error {
	_, err := f.store.exec(ctx, f.store.quick, putFile, f.name, name, notNull(content), now())
	return err
}

// Update replaces a file, on disk, with what change makes of it, and no other Update comes between.
// change gets nil if there is no such file. It may read the store, but not write to it.
func (f Folder) Update(ctx context.Context, name string, change func(old []byte) ([]byte, error)) error {
	return f.store.write(ctx, f.store.durable, func(tx *sql.Tx) error {
		if err := f.store.serialise(ctx, tx, "file "+f.name+"/"+name); err != nil {
			return err
		}
		content, err := scanContent(tx.QueryRowContext(ctx, selectFile, f.name, name))
		if errors.Is(err, sql.ErrNoRows) {
			content = nil
		} else if err != nil {
			return err
		}
		content, err = change(content)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, putFile, f.name, name, notNull(content), now())
		return err
	})
}

// List returns the folder's files by name.
func (f Folder) List(ctx context.Context) ([]FileInfo, error) {
	return list(ctx, f.store, func(row scanner) (info FileInfo, err error) {
		err = row.Scan(&info.Name, timeColumn{&info.Updated})
		return info, err
	}, `SELECT name, updated FROM files WHERE folder = $1 ORDER BY name`, f.name)
}

// Remove erases a file, if there is one, and waits for the disk.
func (f Folder) Remove(ctx context.Context, name string) error {
	_, err := f.store.exec(ctx, f.store.durable, `DELETE FROM files WHERE folder = $1 AND name = $2`, f.name, name)
	return err
}

// Prune erases the files that were last written before a time.
func (f Folder) Prune(ctx context.Context, before time.Time) error {
	_, err := f.store.exec(ctx, f.store.quick, `DELETE FROM files WHERE folder = $1 AND updated < $2`, f.name,
		before.UnixMilli())
	return err
}
