package browser

import (
	"context"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/browser/cdp"
)

// maxDownloads is how many files a page may start between two commands. Further ones are cancelled.
const maxDownloads = 20

// DownloadOptions say where a context's downloads go. With no Folder they are refused.
type DownloadOptions struct {
	Folder  string
	MaxSize int64 // past which one is cancelled
}

// Download is a file that Chrome has finished with.
type Download struct {
	URL, Name string // the name is the site's
	Path      string // "" if it did not arrive whole
	TooLarge  bool

	id   string
	done bool
}

type downloads struct {
	list      []*Download // not yet taken
	announced int         // those that a page has asked for, and that have not begun
	capturing bool
}

func (c *Context) directDownloads() {
	params := cdp.Params{"behavior": "deny", "browserContextId": c.id}
	if folder := c.options.Downloads.Folder; folder != "" {
		params["behavior"], params["downloadPath"], params["eventsEnabled"] = "allowAndName", folder, true
	}
	c.browser.conn.Send("", "Browser.setDownloadBehavior", params)
}

type downloadEvent struct {
	FrameID, GUID, URL, SuggestedFilename, State string
	ReceivedBytes, TotalBytes                    float64
}

func (b *Browser) downloadBegan(e *downloadEvent) {
	owner := b.owners[e.FrameID]
	if owner == nil {
		return // the user's own
	}
	c := owner.context
	c.downloads.announced = max(0, c.downloads.announced-1)
	if t := owner.tab; t != nil && t.openedOnlyFor(e) {
		t.ID = 0 // a popup that was only the way to this file is not the agent's to close
		t.Discard()
	}
	if len(c.downloads.list) >= maxDownloads {
		c.cancelDownload(e.GUID)
		return
	}
	c.downloads.list = append(c.downloads.list, &Download{URL: e.URL, Name: e.SuggestedFilename, id: e.GUID})
	c.changed.Notify()
}

func (t *Tab) openedOnlyFor(e *downloadEvent) bool {
	isEmptyPopup := t.opener != nil && t.ID != 0 && t.main.id == e.FrameID && t.main.url == "about:blank"
	return isEmptyPopup && (t.link.url == e.URL || t.document != nil && t.document.URL == e.URL)
}

func (b *Browser) downloadProgressed(e *downloadEvent) {
	for _, c := range b.contexts {
		i := slices.IndexFunc(c.downloads.list, func(d *Download) bool { return d.id == e.GUID })
		if i < 0 {
			continue
		}
		d := c.downloads.list[i]
		d.done = e.State != "inProgress"
		if e.State == "completed" {
			d.Path = filepath.Join(c.options.Downloads.Folder, d.id)
		} else if !d.TooLarge && int64(max(e.ReceivedBytes, e.TotalBytes)) > c.options.Downloads.MaxSize {
			d.TooLarge = true
			c.cancelDownload(d.id)
		}
		c.changed.Notify()
	}
}

func (c *Context) cancelDownload(id string) {
	reply := c.browser.conn.Send("", "Browser.cancelDownload", cdp.Params{"guid": id, "browserContextId": c.id})
	go func() {
		<-reply.Done()
		_ = os.Remove(filepath.Join(c.options.Downloads.Folder, id)) // if it was whole before it could be stopped
	}()
}

// AwaitDownloadStart waits for a download to begin. Unless expected, it does so only if a page has asked for one.
func (c *Context) AwaitDownloadStart(ctx context.Context, expected bool) (begun bool) {
	_ = c.browser.until(ctx, &c.changed, func() bool { // none beginning is the answer
		begun = len(c.downloads.list) > 0
		return c.ended != nil || c.downloads.announced == 0 && (begun || !expected)
	})
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	c.downloads.announced = 0
	return begun
}

// TakeDownloads waits for those under way until ctx ends. It gives the finished ones, each once, and counts the rest.
func (c *Context) TakeDownloads(ctx context.Context) (finished []Download, underWay int) {
	_ = c.browser.until(ctx, &c.changed, func() bool { // those still arriving are counted
		return c.ended != nil || !slices.ContainsFunc(c.downloads.list, func(d *Download) bool { return !d.done })
	})
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	c.downloads.list = slices.DeleteFunc(c.downloads.list, func(d *Download) bool {
		if d.done {
			finished = append(finished, *d)
		}
		return d.done
	})
	return finished, len(c.downloads.list)
}

// CaptureFiles makes a download of each file that a tab would show, such as a PDF, until stop is called.
// The response itself is turned, so the server is asked only once.
func (c *Context) CaptureFiles() (stop func()) {
	c.browser.update(func() { c.downloads.capturing = true })
	return func() { c.browser.update(func() { c.downloads.capturing = false }) }
}

// capturedHead gives the parameters that continue a paused response: as an attachment, if it is a file being captured.
func (b *Browser) capturedHead(paused *pausedRequest, header http.Header) cdp.Params {
	params := cdp.Params{"requestId": paused.RequestID}
	owner := b.owners[paused.FrameID]
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if owner == nil || !owner.context.downloads.capturing || paused.ResourceType != "Document" ||
		paused.ResponseStatusCode != http.StatusOK || kind == "" || strings.Contains(kind, "html") {
		return params
	}
	disposition := "attachment"
	if _, rest, named := strings.Cut(header.Get("Content-Disposition"), ";"); named {
		disposition += ";" + rest
	}
	list := []cdp.Params{{"name": "Content-Disposition", "value": disposition}}
	for _, h := range paused.ResponseHeaders {
		if !strings.EqualFold(h.Name, "Content-Disposition") {
			list = append(list, cdp.Params{"name": h.Name, "value": h.Value})
		}
	}
	params["responseCode"], params["responseHeaders"] = http.StatusOK, list
	return params
}

// LimitDownloads changes the size past which a download is cancelled.
func (c *Context) LimitDownloads(maxSize int64) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	c.options.Downloads.MaxSize = maxSize
}
