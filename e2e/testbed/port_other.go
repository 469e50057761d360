//go:build !linux

package testbed

import "net"

// reservePort can only find a port that is free now: here a socket that held it would keep the server out too.
func reservePort() (Port, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Port{}, err
	}
	return Port{Number: listener.Addr().(*net.TCPAddr).Port, release: func() error { return nil }}, listener.Close()
}
