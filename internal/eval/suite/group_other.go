//go:build !unix

package suite

import "os/exec"

// ownGroup can end only the command itself here, which its context does.
func ownGroup(*exec.Cmd) (end func()) { return func() {} }
