package files

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"belay/internal/platform/home"
)

// place is copyOut for work that may be tried again, and must not be stopped by its own earlier download.
func (q *Quarantine) place(item Item, to Target, name string) error {
	if to.Owner != "" { // first, so that no crash leaves a file that nobody owns
		if err := home.Replace(q.claimPath(to, name, item.SHA256), nil); err != nil {
			return err
		}
	}
	err := q.copyOut(item, to, name)
	if !errors.Is(err, errTaken) || !to.Reuse {
		return err
	}
	there := hashOfFile(to.Folder, name)
	if there == item.SHA256 {
		return nil
	}
	if _, unclaimed := os.Stat(q.claimPath(to, name, there)); unclaimed != nil {
		return err
	}
	to.Overwrite = true // many sites make a document anew for each download
	return q.copyOut(item, to, name)
}

// claimPath is an empty file which says that the owner has had these bytes delivered to this place.
func (q *Quarantine) claimPath(to Target, name, hash string) string {
	claim := sha256.Sum256(fmt.Appendf(nil, "%q", []string{to.Owner, to.Folder, name, hash}))
	return filepath.Join(q.dir, "runs", "claims", hex.EncodeToString(claim[:]))
}

// hashOfFile returns "" for a link, and for whatever else is no readable file within the folder.
func hashOfFile(folder, name string) string {
	if info, err := os.Lstat(filepath.Join(folder, name)); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenInRoot(folder, name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
