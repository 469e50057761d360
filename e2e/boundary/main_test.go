// Package boundary tests what a session may reach, send and keep: sites, writes, secrets, logins and files.
package boundary

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
