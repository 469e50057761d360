package confine

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. An argument's is that of its low half.
const (
	callAt   = 0
	archAt   = 4
	firstAt  = 16
	secondAt = 24
	thirdAt  = 32
)

const (
	x32Calls   = 0x40000000
	socketKind = 0xf // the type of a socket, less its flags
)

// auditArch is how seccomp names this architecture, or 0 if the filter was not written for it.
func auditArch() uint32 {
	return map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
}

type program []unix.SockFilter

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func answer(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// when runs body, which must end in an answer, if the loaded word is one of values.
func when(body program, values ...uint32) (p program) {
	for i, value := range values {
		p = append(p,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - 1 - i)})
	}
	p[len(p)-1].Jf = uint8(len(body))
	return append(p, body...)
}

func join(parts ...program) program { return slices.Concat(parts...) }

// filterCalls refuses the ways out that Landlock does not judge: every socket but
// plain TCP, typing into the operator's terminal, the kernel's keyring, and io_uring,
// which makes sockets unseen. Unix sockets pass only if Landlock judges their paths.
func filterCalls(unixSockets bool) error {
	allow, deny := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES))
	absent := answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))
	kind := append(load(secondAt), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketKind})
	tcp := join(kind, when(join(load(thirdAt), when(allow, 0, unix.IPPROTO_TCP), deny), unix.SOCK_STREAM), deny)
	local, pair := allow, allow
	if !unixSockets { // one end of a datagram pair can still be sent to a path
		local, pair = deny, join(kind, when(allow, unix.SOCK_STREAM, unix.SOCK_SEQPACKET), deny)
	}
	filter := join(load(archAt), when(join(
		load(callAt),
		program{{Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32Calls, Jf: 1}},
		absent,
		when(absent, unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		when(join(load(secondAt), when(deny, unix.TIOCSTI, unix.TIOCLINUX), allow), unix.SYS_IOCTL),
		when(
			join(load(firstAt), when(tcp, unix.AF_INET, unix.AF_INET6), when(local, unix.AF_UNIX),
				when(allow, unix.AF_NETLINK), deny),
			unix.SYS_SOCKET,
		),
		when(join(load(firstAt), when(pair, unix.AF_UNIX), deny), unix.SYS_SOCKETPAIR),
		allow,
	), auditArch()), absent)
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return errno
	}
	return nil
}
