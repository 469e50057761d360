package policy

import (
	"net/netip"
	"strings"
)

// Class is the kind of network that an address belongs to.
type Class string

// The classes. The last three are never reachable.
const (
	Public    Class = "public"
	Loopback  Class = "loopback"
	Private   Class = "private"
	LinkLocal Class = "link-local"
	Metadata  Class = "metadata"
	Reserved  Class = "reserved" // unspecified, multicast, broadcast
)

// Forbidden reports whether no policy can open the class.
func (c Class) Forbidden() bool { return c != Public && c != Loopback && c != Private }

// Class judges the host as it is written. A name counts as public until
// Scope.Address has seen what it resolves to.
func (o Origin) Class() Class {
	switch o.Host {
	case "":
		return Reserved
	case "metadata", "metadata.google.internal", "metadata.goog", "instance-data", "instance-data.ec2.internal",
		"metadata.tencentyun.com", "metadata.platformequinix.com", "metadata.packet.net":
		return Metadata
	}
	if o.Host == "localhost" || strings.HasSuffix(o.Host, ".localhost") {
		return Loopback
	}
	if addr, err := netip.ParseAddr(o.Host); err == nil {
		return Classify(addr)
	}
	return Public
}

// Classify judges an address, and the IPv4 address that an IPv6 one may carry.
func Classify(addr netip.Addr) Class {
	addr = addr.WithZone("").Unmap()
	switch addr.String() {
	case "169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "192.0.0.192",
		"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "fd00:c1::a9fe:a9fe":
		return Metadata
	}
	switch {
	case addr.IsLoopback():
		return Loopback
	case addr.IsLinkLocalUnicast():
		return LinkLocal
	case !addr.IsGlobalUnicast(), within(addr, "0.0.0.0/8", "240.0.0.0/4"):
		return Reserved
	}
	if inner, ok := carriedIPv4(addr); ok {
		if class := Classify(inner); class == Loopback {
			return Reserved // a gateway's loopback, not ours
		} else if class != Public || !within(addr, "64:ff9b:1::/48") {
			return class
		}
	}
	if addr.IsPrivate() || within(addr, "100.64.0.0/10", "198.18.0.0/15", "192.0.0.0/24") ||
		addr.Is6() && !within(addr, "2000::/3") {
		return Private
	}
	return Public
}

func carriedIPv4(addr netip.Addr) (netip.Addr, bool) {
	b := addr.As16()
	switch {
	case addr.Is4():
	case within(addr, "64:ff9b::/96", "64:ff9b:1::/48", "::/96", "::ffff:0:0:0/96"): // NAT64, compatible, translated
		return netip.AddrFrom4([4]byte(b[12:])), true
	case within(addr, "2002::/16"): // 6to4
		return netip.AddrFrom4([4]byte(b[2:6])), true
	case within(addr, "2001::/32"): // Teredo
		return netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}), true
	}
	return netip.Addr{}, false
}

func within(addr netip.Addr, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if netip.MustParsePrefix(prefix).Contains(addr) {
			return true
		}
	}
	return false
}
