//go:build unix

package chrome

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASandboxThatCannotStartIsNamed(t *testing.T) {
	for said, code := range map[string]string{
		"ERROR:zygote_host_impl_linux.cc:130] No usable sandbox! If this is a Debian system": "no_sandbox",
		"FATAL: The SUID sandbox helper binary was found, but is not configured correctly.":  "no_sandbox",
		"error while loading shared libraries: libnss3.so":                                   "chrome_exited",
	} {
		browser := filepath.Join(t.TempDir(), "browser")
		// A stack trace pushes the cause out of what is kept of the complaint.
		if err := os.WriteFile(
			browser, []byte("#!/bin/sh\necho '"+said+"' >&2\nseq 1000 >&2\nexit 1\n"), 0o700,
		); err != nil {
			t.Fatal(err)
		}
		p, err := Launch(Options{Setting: browser, Profiles: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		<-p.exited
		if err := p.Close(); err != nil || p.WhyExited().Code != code {
			t.Errorf("%q gave %v, %v", said, p.WhyExited(), err)
		}
	}
}
