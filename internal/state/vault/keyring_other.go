//go:build !linux

package vault

import "context"

// keyringUnlocked cannot tell here without prompting. These keyrings are
// unlocked at sign-in, and the deadline covers the rest.
func keyringUnlocked(context.Context) error { return nil }
