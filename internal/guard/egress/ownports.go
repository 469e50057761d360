package egress

import (
	"net"
	"net/netip"
	"sync"
)

// OwnPorts is the daemon-wide set of this machine's ports that no page may
// reach, whatever the policy says. Each proxy adds its own; the daemon adds the
// console's and Chrome's debugging port. The zero value is ready to use.
type OwnPorts struct {
	// Also, if set before any use, reports the ports of belay's other processes.
	Also func(port int) bool

	mu      sync.Mutex
	holders map[int]int
}

// Add puts port in the set until release is called.
func (o *OwnPorts) Add(port int) (release func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.holders == nil {
		o.holders = map[int]int{}
	}
	o.holders[port]++
	return sync.OnceFunc(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.holders[port]--
		if o.holders[port] == 0 {
			delete(o.holders, port)
		}
	})
}

func (o *OwnPorts) covers(addr netip.Addr, port int) bool {
	o.mu.Lock()
	held := o.holders[port] > 0
	o.mu.Unlock()
	return (held || o.Also != nil && o.Also(port)) && isThisMachine(addr)
}

func isThisMachine(addr netip.Addr) bool {
	if addr.IsLoopback() || addr.IsUnspecified() {
		return true
	}
	local, err := net.InterfaceAddrs()
	if err != nil {
		return true
	}
	for _, l := range local {
		if network, ok := l.(*net.IPNet); ok && network.IP.Equal(addr.AsSlice()) {
			return true
		}
	}
	return false
}
