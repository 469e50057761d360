package testbed

import (
	"errors"
	"sync"
	"syscall"
)

// reservePort binds a socket that never listens. With SO_REUSEADDR, which servers set too,
// Linux lets them bind the port by number, and passes it over when it picks one.
func reservePort() (Port, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return Port{}, err
	}
	port := Port{release: sync.OnceValue(func() error { return syscall.Close(socket) })}
	err = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err == nil {
		err = syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	}
	if err != nil {
		return Port{}, errors.Join(err, port.Close())
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return Port{}, errors.Join(err, port.Close())
	}
	port.Number = bound.(*syscall.SockaddrInet4).Port
	return port, nil
}
