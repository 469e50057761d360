package lab

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"

	"belay/internal/browser/chrome"
	"belay/internal/client/wire"
	"belay/internal/op"
)

// DebugPortWarning is the warning for a browser, named as in BELAY_CDP, that other machines could drive.
// It is "" for none.
func DebugPortWarning(setting string) string {
	endpoint, err := chrome.Endpoint(setting)
	if err != nil {
		return "" // no browser is attached
	}
	var table []byte
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		more, _ := os.ReadFile(path) // only Linux has it
		table = append(table, more...)
	}
	return warnOf(endpoint, listenersIn(string(table)))
}

func warnOf(endpoint *url.URL, listeners []netip.AddrPort) string {
	exposed := ""
	for _, listener := range listeners {
		if strconv.Itoa(int(listener.Port())) == endpoint.Port() && !listener.Addr().IsLoopback() {
			exposed = listener.String()
		}
	}
	if !wire.IsLoopback(endpoint.Hostname()) {
		exposed = endpoint.Host
	}
	if exposed == "" {
		return ""
	}
	return "warning: the debugging port " + op.Quote(exposed) +
		" is not on loopback, and whoever reaches it controls the browser. Keep it on 127.0.0.1"
}

// listenersIn reads the listening sockets of Linux's TCP table.
func listenersIn(table string) (listeners []netip.AddrPort) {
	const listening = "0A"
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) < 4 || columns[3] != listening {
			continue
		}
		host, port, _ := strings.Cut(columns[1], ":")
		words, _ := hex.DecodeString(host)
		var raw []byte
		for ; len(words) >= 4; words = words[4:] {
			raw = binary.NativeEndian.AppendUint32(raw, binary.BigEndian.Uint32(words))
		}
		address, ok := netip.AddrFromSlice(raw)
		if number, err := strconv.ParseUint(port, 16, 16); ok && err == nil {
			listeners = append(listeners, netip.AddrPortFrom(address.Unmap(), uint16(number)))
		}
	}
	return listeners
}
