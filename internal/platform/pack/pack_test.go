package pack

import (
	"os"
	"path/filepath"
	"testing"

	"belay/internal/op"
)

func TestPlacedWorkspaceHasTheHelpersAndNothingBeyondThem(t *testing.T) {
	workspace, outside := t.TempDir(), filepath.Join(t.TempDir(), "secret")
	for _, name := range []string{"helpers/a.ts", "lib/b.ts", ".git/config", "evidence/a/proof.json"} {
		os.MkdirAll(filepath.Dir(filepath.Join(workspace, name)), 0o700)
		os.WriteFile(filepath.Join(workspace, name), []byte(name), 0o600)
	}
	os.WriteFile(outside, []byte("secret"), 0o600)
	os.Symlink(outside, filepath.Join(workspace, "helpers", "link.ts"))
	packed, err := Read(workspace)
	if err != nil {
		t.Fatal(err)
	}
	if files, _ := packed.files(); len(files) != 2 || string(files["lib/b.ts"]) != "lib/b.ts" {
		t.Fatalf("it holds %q", files)
	}
	placed, err := packed.Place(t.TempDir())
	if again, _ := Read(placed); err != nil || again.Hash() != packed.Hash() {
		t.Fatalf("placed and read again it is %s: %v", again, err)
	}
}

func TestPackCannotNameAFileOutsideItsFolder(t *testing.T) {
	for _, name := range []string{"../x", "/x", "helpers/../../x", ""} {
		_, err := Pack(`{"format":1,"files":{"` + name + `":""}}`).Place(t.TempDir())
		if !op.HasCode(err, "bad_workspace") {
			t.Errorf("%q gave %v", name, err)
		}
	}
}
