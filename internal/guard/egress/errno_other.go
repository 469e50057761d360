//go:build !windows

package egress

import "syscall"

const errConnectionRefused = syscall.ECONNREFUSED
