package chrome

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// Chrome takes its defaults in silence if it cannot read the file.
func TestANewProfileHasNoViewerAndNoAutofill(t *testing.T) {
	profile := t.TempDir()
	if err := writePreferences(profile); err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile(filepath.Join(profile, "Default", "Preferences"))
	if err != nil {
		t.Fatal(err)
	}
	var set struct {
		Plugins, Autofill map[string]bool
		Passwords         *bool `json:"credentials_enable_service"`
	}
	if err := json.Unmarshal(written, &set); err != nil {
		t.Fatal(err)
	}
	autofills, isSet := set.Autofill["profile_enabled"]
	if !set.Plugins["always_open_pdf_externally"] || !isSet || autofills || set.Passwords == nil || *set.Passwords {
		t.Errorf("the preferences are %s", written)
	}
}
