package egress

import "syscall"

// errConnectionRefused is WSAECONNREFUSED, which package syscall does not name.
const errConnectionRefused = syscall.Errno(10061)
