package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
	"belay/internal/platform/contain"
)

// printTimeout bounds making the PDF of a page that has printed itself.
const printTimeout = 30 * time.Second

// printed is a document as it was when it opened a print dialog. HTML is "" for one that was too large to copy.
type printed struct{ Title, HTML, Text string }

// promptNote words a prompt that belay has answered for the page. A page can raise one falsely, but not word it.
func promptNote(prompt string) string {
	switch prompt {
	case "save":
		return "the page opened a Save As picker, and what it saves is a download"
	case "passkey":
		return "the page asked for a passkey or a security key, which only a person can give. Use belay handoff"
	}
	asked := map[string]string{
		"location": "for the location", "notifications": "to show notifications", "screen": "to share the screen",
		"camera": "for the camera or microphone", "clipboard": "to read the clipboard", "device": "for a device",
		"share": "to open the share sheet", "payment": "to open the payment sheet", "folder": "for a folder",
	}[prompt]
	if asked == "" {
		return ""
	}
	return "the page asked " + asked + ", and was refused"
}

func (c *Context) notePrompt(note string) {
	if note != "" && !slices.Contains(c.prompts, note) {
		c.prompts = append(c.prompts, note)
	}
}

// TakePrompts words the prompts that a person would have seen since it was last called.
func (c *Context) TakePrompts() []string {
	return locked(c.browser, func() (notes []string) {
		notes, c.prompts = c.prompts, nil
		return notes
	})
}

// printingURL is the address of the document whose script has told of a print, by Chrome's word and not the page's.
func (l *link) printingURL(worldID int) string {
	for _, f := range l.tab.frames {
		if f.link == l && f.world != nil && f.world.id == worldID {
			if url := f.address(); originOf(url) != "" || l.tab.opener == nil {
				return url
			}
			return l.tab.opener.main.url
		}
	}
	return l.tab.main.url
}

// onPrint makes a download of what the page would print, as Save as PDF does. The browser's lock is held.
func (c *Context) onPrint(page printed, url string) {
	const opened = "the page opened a print dialog"
	isPrinting := slices.ContainsFunc(c.downloads.list, func(d *Download) bool { return d.id == "" && !d.done })
	switch {
	case page.HTML == "":
		c.notePrompt(opened + ", for a document that is too large to copy. Try belay pdf")
	case c.options.SecretsIn != nil && len(c.options.SecretsIn(page.Text)) > 0:
		c.notePrompt(opened + ". It shows a secret, so no PDF was made")
	case isPrinting || c.options.Downloads.Folder == "" || len(c.downloads.list) >= maxDownloads:
		c.notePrompt(opened + ", and no PDF was made of it")
	default:
		c.notePrompt(opened + ", and its PDF is a download")
		name := strings.TrimSpace(op.Clip(page.Title, 80))
		if name == "" {
			name = "print"
		}
		download := &Download{URL: url, Name: name + ".pdf"}
		c.downloads.list = append(c.downloads.list, download)
		c.changed.Notify()
		go c.savePrint(download, page.HTML)
	}
}

func (c *Context) savePrint(download *Download, html string) {
	path := ""
	defer func() {
		c.browser.mu.Lock()
		defer c.browser.mu.Unlock()
		download.Path, download.done = path, true
		c.changed.Notify()
	}()
	defer contain.Panic("printing a page", nil)
	ctx, cancel := context.WithTimeout(context.Background(), printTimeout)
	defer cancel()
	data, err := c.renderPrint(ctx, originOf(download.URL), html)
	file := filepath.Join(c.options.Downloads.Folder, "print-"+rand.Text())
	if err == nil && os.WriteFile(file, data, 0o600) == nil { // with no path, the download is said to have failed
		path = file
	}
}

// renderPrint draws a copy in a tab of its own, as a page often removes what it has printed at once.
// The copy has the page's origin, so that its styles and pictures load as they did.
func (c *Context) renderPrint(ctx context.Context, origin, html string) ([]byte, error) {
	tab, err := c.openScratchTab(ctx)
	if err != nil {
		return nil, err
	}
	defer tab.Discard()
	if err := tab.loadEmptyPageOf(ctx, origin); err != nil {
		return nil, err
	}
	c.browser.update(func() { tab.blank = false })
	err = tab.do(ctx, "Page.setDocumentContent", cdp.Params{"frameId": tab.main.id, "html": html}, nil)
	var w *world
	if err == nil {
		w, err = tab.worldOf(ctx, tab.main)
	}
	if err == nil {
		err = w.call(ctx, "whenDrawn", nil, nil)
	}
	if err != nil {
		return nil, errors.Join(err, c.Err())
	}
	return tab.PDF(ctx, false)
}
