package cdp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"
)

const bufferSize = 64 << 10

// Pipe speaks --remote-debugging-pipe, where each message ends in a zero byte.
func Pipe(from io.ReadCloser, to io.WriteCloser) Transport {
	return &pipe{reader: bufio.NewReaderSize(from, bufferSize), from: from, to: to}
}

type pipe struct {
	reader *bufio.Reader
	from   io.Closer
	to     io.WriteCloser
}

func (p *pipe) Read() ([]byte, error) { return readMessage(p.reader, usualSizes()) }

func (p *pipe) Write(message []byte) error {
	_, err := p.to.Write(append(message, 0))
	return err
}

func (p *pipe) Close() error { return errors.Join(p.to.Close(), p.from.Close()) }

// Dial connects to a browser's debugging WebSocket.
func Dial(ctx context.Context, client *http.Client, url string) (Transport, error) {
	conn, _, err := websocket.Dial(
		ctx, url, &websocket.DialOptions{HTTPClient: client},
	) //nolint:bodyclose // the connection owns it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1) // readMessage has the limits, and past this one the connection would close
	return socket{conn, bufio.NewReaderSize(nil, bufferSize)}, nil
}

type socket struct {
	conn   *websocket.Conn
	reader *bufio.Reader
}

func (s socket) Read() ([]byte, error) {
	_, message, err := s.conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	s.reader.Reset(io.MultiReader(message, strings.NewReader("\x00")))
	return readMessage(s.reader, usualSizes())
}

func (s socket) Write(message []byte) error {
	return s.conn.Write(context.Background(), websocket.MessageText, message)
}

func (s socket) Close() error { return s.conn.CloseNow() }
