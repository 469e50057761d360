package pack

import (
	"os"
	"path/filepath"
	"testing"
)

func FuzzPlaceWritesOnlyItsOwnFolder(f *testing.F) {
	f.Add(`{"format":1,"files":{"helpers/a.ts":"YQ==","notes/b":""}}`)
	f.Add(`{"format":1,"files":{"../a":"","/b":"","c/../../d":"",".":""}}`)
	f.Fuzz(func(t *testing.T, packed string) {
		outer := t.TempDir()
		parent := filepath.Join(outer, "packs")
		_, err := Pack(packed).Place(parent)
		beside, _ := os.ReadDir(outer)
		inside, _ := os.ReadDir(parent)
		if len(beside) > 1 || len(inside) > 1 || (len(inside) == 1) != (err == nil) {
			t.Fatalf("%v left %v and %v", err, beside, inside)
		}
	})
}
