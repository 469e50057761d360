package telemetry

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	maxQueued = 2048
	maxBatch  = 512
	maxTries  = 3
	// flushFor bounds what a collector that is down adds to a shutdown.
	flushFor = 3 * time.Second
)

// exporter sends spans in batches. When the collector cannot keep up, spans are dropped and counted.
type exporter struct {
	settings
	log     *slog.Logger
	client  *http.Client
	queue   chan span
	dropped atomic.Int64
	failing bool // the last batch was lost, and that has been logged

	closing, closed chan struct{}
	abandon         context.CancelFunc
}

func newExporter(s settings, log *slog.Logger) *exporter {
	e := &exporter{
		settings: s,
		log:      log,
		queue:    make(chan span, maxQueued),
		closing:  make(chan struct{}),
		closed:   make(chan struct{}),
	}
	e.client = &http.Client{
		Timeout:   s.timeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, ForceAttemptHTTP2: true},
		// the headers may hold a key
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx, abandon := context.WithCancel(context.Background())
	e.abandon = abandon
	go e.run(ctx)
	return e
}

func (e *exporter) add(s span) {
	select {
	case e.queue <- s:
	default:
		e.dropped.Add(1)
	}
}

func (e *exporter) close() {
	defer time.AfterFunc(flushFor, e.abandon).Stop()
	close(e.closing)
	<-e.closed
	e.client.CloseIdleConnections()
}

func (e *exporter) run(ctx context.Context) {
	defer close(e.closed)
	var batch []span
	var due <-chan time.Time
	for last := false; !last || len(e.queue) > 0; {
		select {
		case s := <-e.queue:
			if batch = append(batch, s); due == nil {
				due = time.After(e.delay)
			}
			if len(batch) < maxBatch && !last {
				continue
			}
		case <-due:
		case <-e.closing:
			last = true
		}
		for len(e.queue) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-e.queue)
		}
		if len(batch) > 0 {
			e.send(ctx, batch)
		}
		batch, due = nil, nil
	}
}

func (e *exporter) send(ctx context.Context, batch []span) {
	body, header := e.encode(batch)
	wait, err := e.post(ctx, body, header)
	for try := 1; wait > 0 && try < maxTries; try++ {
		select {
		case <-time.After(wait * time.Duration(try)):
			wait, err = e.post(ctx, body, header)
		case <-e.closing:
			wait = 0
		}
	}
	if err != nil {
		if e.dropped.Add(int64(len(batch))); !e.failing {
			e.log.Warn("spans are being dropped", "error", err.Error())
		}
	}
	e.failing = err != nil
}

func (e *exporter) encode(batch []span) ([]byte, http.Header) {
	request, header := exportRequest(e.resource, batch), e.headers.Clone()
	var body []byte
	if e.json {
		header.Set("Content-Type", "application/json")
		body = request.appendJSON(nil)
	} else {
		header.Set("Content-Type", "application/x-protobuf")
		body = request.appendProtobuf(nil)
	}
	if !e.gzip {
		return body, header
	}
	header.Set("Content-Encoding", "gzip")
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(body) // a buffer takes everything
	_ = w.Close()
	return packed.Bytes(), header
}

// post returns how long to wait before another try, or 0 if there should be none.
func (e *exporter) post(ctx context.Context, body []byte, header http.Header) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = header
	response, err := e.client.Do(request)
	if err != nil {
		if whole, ok := errors.AsType[*url.Error](err); ok {
			err = whole.Err // the URL may hold a key
		}
		return time.Second, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	err = fmt.Errorf("the collector answered %d", response.StatusCode)
	switch response.StatusCode {
	case http.StatusOK, http.StatusAccepted, http.StatusNoContent:
		return 0, nil
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return time.Duration(min(max(seconds, 1), 30)) * time.Second, err
	}
	return 0, err
}
