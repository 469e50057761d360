package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"
)

// maxHandshake bounds a socket's request, cookies and all.
const maxHandshake = 1 << 20

// judgeRequest asks about the sender of the two kinds of request that Chrome's interception misses.
func (p *Proxy) judgeRequest(d Destination, r *http.Request) *Fault {
	if r.Header.Get("Upgrade") == "" && !strings.HasPrefix(r.Header.Get("Sec-Purpose"), "prefetch") {
		return nil
	}
	return p.judgeSender(d, r.Method, cmp.Or(r.Header.Get("Origin"), r.Referer()))
}

// judgeHandshake reads the request that opens a plain socket, and leaves it to be read again.
func (p *Proxy) judgeHandshake(d Destination, browser *bufferedConn) *Fault {
	if p.config.JudgeSender == nil || d.Scheme != "http" {
		return nil
	}
	// WebRTC over TCP comes this way too, and does not say which page it is from.
	if first, _ := browser.reader.Peek(1); string(first) != "G" {
		return p.judgeSender(d, http.MethodConnect, "")
	}
	var taken bytes.Buffer
	r, err := http.ReadRequest(bufio.NewReader(io.TeeReader(io.LimitReader(browser.reader, maxHandshake), &taken)))
	if err != nil {
		return p.block(Block{Destination: d, Method: http.MethodConnect, Reason: ErrRefused})
	}
	browser.reader = bufio.NewReader(io.MultiReader(&taken, browser.reader))
	return p.judgeSender(d, r.Method, r.Header.Get("Origin"))
}

func (p *Proxy) judgeSender(d Destination, method, sender string) *Fault {
	if p.config.JudgeSender == nil {
		return nil
	}
	if reason := p.config.JudgeSender(d, cmp.Or(sender, "null")); reason != nil {
		return p.block(Block{Destination: d, Method: method, Reason: reason})
	}
	return nil
}
