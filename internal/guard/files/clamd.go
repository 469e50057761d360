package files

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"belay/internal/op"
)

const (
	scanTimeout = 2 * time.Minute
	scanChunk   = 64 << 10
)

func (c Checks) scan(ctx context.Context, content io.Reader, name string) (Scan, *op.Error) {
	if c.Clamd == "" {
		return ScanNone, nil
	}
	reply, err := askClamd(ctx, c.Clamd, "INSTREAM", content)
	// With AlertExceedsMax, clamd reports what it gave up on in the same words as a find.
	signature, found := strings.CutSuffix(reply, " FOUND")
	if found && !strings.HasPrefix(signature, "stream: Heuristics.Limits.Exceeded") {
		return ScanInfected, op.Denied("malware", "%s holds malware: %s", op.Quote(name),
			op.Quote(strings.TrimPrefix(signature, "stream: "))).
			WithHint("Do not use this file, and tell the operator")
	}
	if err == nil && reply == "stream: OK" {
		return ScanClean, nil
	}
	if reply != "" || err == nil {
		err = fmt.Errorf("it answered %s", op.Quote(reply))
	}
	return ScanFailed, op.Failed("scanner_down", "%s could not be scanned by clamd at %s: %v", op.Quote(name),
		c.Clamd, err).
		WithHint("Ask the operator to start clamd or to raise its limits, such as StreamMaxLength")
}

// PingClamd reports whether a scanner answers at address.
func PingClamd(ctx context.Context, address string) error {
	reply, err := askClamd(ctx, address, "PING", nil)
	if err == nil && reply != "PONG" {
		err = fmt.Errorf("%s answered %s, so it is not clamd", address, op.Quote(reply))
	}
	return err
}

// askClamd may return both a reply and an error: clamd says why before it hangs
// up on a stream.
func askClamd(ctx context.Context, address, command string, content io.Reader) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	network := "tcp"
	address = strings.TrimPrefix(strings.TrimPrefix(address, "tcp://"), "unix://")
	if strings.ContainsAny(address, `/\`) {
		network = "unix"
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, err = io.WriteString(conn, "z"+command+"\x00")
	if err == nil && content != nil {
		err = writeChunks(conn, content)
	}
	reply, readErr := bufio.NewReader(io.LimitReader(conn, 1024)).ReadString(0)
	if err == nil {
		err = readErr
	}
	return strings.TrimSuffix(reply, "\x00"), err
}

// writeChunks sends each chunk after its length, and an empty one at the end.
func writeChunks(w io.Writer, content io.Reader) error {
	buffer := make([]byte, 4+scanChunk)
	for {
		n, err := io.ReadFull(content, buffer[4:])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		binary.BigEndian.PutUint32(buffer, uint32(n))
		if _, err := w.Write(buffer[:4+n]); err != nil || n == 0 {
			return err
		}
	}
}
