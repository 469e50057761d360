package cdp

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
)

// scripted is a connection whose far end the test plays.
func scripted(t *testing.T) (conn *Conn, say func(string), events <-chan Event) {
	fromBrowser, browserOut := io.Pipe()
	browserIn, toBrowser := io.Pipe()
	go func() { _, _ = bufio.NewReader(browserIn).WriteTo(io.Discard) }()
	conn = New(Pipe(fromBrowser, toBrowser))
	received := make(chan Event, 8)
	go conn.Listen(func(e Event) { received <- e })
	t.Cleanup(func() { _ = conn.Close() })
	return conn, func(m string) { _, _ = browserOut.Write([]byte(m + "\x00")) }, received
}

func TestRepliesFindTheirCommandsInAnyOrder(t *testing.T) {
	conn, say, _ := scripted(t)
	first, second := conn.Send("", "A.one", nil), conn.Send("", "A.two", nil)
	say(`{"id":2,"error":{"code":-1,"message":"no"}}`)
	say(`not json`)
	say(`{"id":1,"result":{"n":7}}`)
	var got struct{ N int }
	if err := first.Wait(t.Context(), &got); err != nil || got.N != 7 {
		t.Errorf("first = %v, %v", got, err)
	}
	if err := second.Wait(t.Context(), nil); err == nil || err.Error() != "A.two: no" {
		t.Errorf("second = %v", err)
	}
}

func TestEventWithAnUnknownEnumValueIsDelivered(t *testing.T) {
	_, say, events := scripted(t)
	say(`{"method":"Network.requestWillBeSent","sessionId":"s","params":{"type":"NotInventedYet"}}`)
	if e := <-events; e.Session != "s" || !strings.Contains(string(e.Params), "NotInventedYet") {
		t.Errorf("event = %+v", e)
	}
}

func TestCommandsEndWithTheirTargetOrConnection(t *testing.T) {
	conn, _, _ := scripted(t)
	gone, other := conn.Send("gone", "A.b", nil), conn.Send("other", "A.b", nil)
	conn.Abandon("gone")
	if err := gone.Wait(t.Context(), nil); !errors.Is(err, ErrDetached) {
		t.Errorf("detached = %v", err)
	}
	_ = conn.Close()
	if err := other.Wait(t.Context(), nil); !errors.Is(err, ErrClosed) {
		t.Errorf("in flight = %v", err)
	}
	if err := conn.Call(t.Context(), "", "A.b", nil, nil); !errors.Is(err, ErrClosed) {
		t.Errorf("after closing = %v", err)
	}
}
