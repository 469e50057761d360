package chrome

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// exitGrace is how long Chrome has to exit by itself once its pipe has closed.
const exitGrace = 3 * time.Second

// Options say how to launch the browser.
type Options struct {
	Setting   string // BELAY_CHROME
	Window    bool
	Profiles  string // the folder that holds temporary profiles
	TrustSPKI string // the hash of the one extra key whose certificates it accepts
}

// OptionsFor are those of every browser that serves a home.
func OptionsFor(dir home.Dir, setting string) Options {
	return Options{Setting: setting, Profiles: dir.Profiles()}
}

// Process is a browser that belay started. It exits when its pipe closes, so it cannot outlive the daemon.
type Process struct {
	cdp.Transport
	Path string

	command *exec.Cmd
	profile string
	exited  chan struct{}
	stderr  tail
}

// Launch starts a browser with an empty profile.
func Launch(options Options) (*Process, error) {
	path, err := Find(options.Setting, options.Window)
	if err != nil {
		return nil, err
	}
	if options.Window && runtime.GOOS == "linux" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil, op.Failed("no_display", "a window needs a screen, and the daemon was started with no DISPLAY").
			WithHint("Run belay daemon stop, then try again from a desktop")
	}
	options.Profiles = profilesFor(path, options.Profiles)
	if err := os.MkdirAll(options.Profiles, 0o700); err != nil {
		return nil, err
	}
	profile, err := os.MkdirTemp(options.Profiles, "profile-")
	if err != nil {
		return nil, err
	}
	p := &Process{Path: path, profile: profile, exited: make(chan struct{})}
	err = writePreferences(profile)
	if err == nil {
		err = p.start(flags(options, profile))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", path, err), os.RemoveAll(profile))
	}
	return p, nil
}

// preferences turn off what the headless shell does not have either. With no viewer, a PDF is a download, which is
// checked. Autofill, the password manager and the spelling checker would study every form and every edit for nobody.
const preferences = `{
	"plugins": {"always_open_pdf_externally": true},
	"autofill": {"profile_enabled": false, "credit_card_enabled": false},
	"credentials_enable_service": false,
	"credentials_enable_autosignin": false,
	"browser": {"enable_spellchecking": false},
	"translate": {"enabled": false}
}`

func writePreferences(profile string) error {
	folder := filepath.Join(profile, "Default")
	return errors.Join(
		os.Mkdir(folder, 0o700),
		os.WriteFile(filepath.Join(folder, "Preferences"), []byte(preferences), 0o600),
	)
}

func (p *Process) start(flags []string) error {
	chromeIn, toChrome, err := os.Pipe()
	if err != nil {
		return err
	}
	defer chromeIn.Close()
	fromChrome, chromeOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, toChrome.Close())
	}
	defer chromeOut.Close()
	p.Transport = cdp.Pipe(fromChrome, toChrome)
	p.command = command(p.Path, flags, p.profile, chromeIn, chromeOut)
	p.command.Stderr = &p.stderr
	p.command.WaitDelay = 100 * time.Millisecond // a crash reporter may hold stderr open
	if err := p.command.Start(); err != nil {
		return errors.Join(err, p.Transport.Close())
	}
	go func() {
		_ = p.command.Wait() // why it ended is in its stderr
		close(p.exited)
	}()
	return nil
}

// Close ends the browser and removes its profile.
func (p *Process) Close() error {
	_ = p.Transport.Close() // it may be closed already
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		kill(p.command.Process)
		<-p.exited
	}
	return os.RemoveAll(p.profile)
}

// The flags that bear on speed. The benchmark gives them to every tool.
const (
	DisabledFeatures = "--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,HttpsUpgrades," +
		"HttpsFirstBalancedModeAutoEnable,Prerender2,PaintHolding,Reporting,NetworkErrorLogging," +
		// These cost time and give an agent nothing: a wait for the next frame after each input,
		// a new frame host for each page, and the process that draws the toolbar.
		"DeferRendererTasksAfterInput,RenderDocument,SpareRendererForSitePerProcess," +
		"InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,WebUIToolbar"
	// These stop Chrome's own animations, and no page's.
	StillInterface = "--animation-duration-scale=0"
	StillWindows   = "--wm-window-animations-disabled"
)

func flags(options Options, profile string) []string {
	list := []string{
		"--remote-debugging-pipe",
		"--user-data-dir=" + profile,
		"--no-startup-window",
		"--no-first-run",
		"--no-default-browser-check",
		"--password-store=basic",
		"--use-mock-keychain",
		"--mute-audio",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--disable-default-apps",
		"--disable-extensions",
		"--disable-component-extensions-with-background-pages",
		"--disable-breakpad",
		"--disable-domain-reliability",
		"--disable-client-side-phishing-detection",
		"--disable-search-engine-choice-screen",
		// Tabs out of sight must keep time, or a popup would stall its opener.
		"--disable-background-timer-throttling",
		"--disable-backgrounding-occluded-windows",
		"--disable-renderer-backgrounding",
		"--disable-ipc-flooding-protection",
		"--disable-hang-monitor",
		"--disable-smooth-scrolling",
		"--disable-dev-shm-usage",
		// A page restored from the back-forward cache would pass no guard.
		"--disable-back-forward-cache",
		DisabledFeatures,
		// Every session has a proxy on loopback. Chrome itself resolves no name and sends no UDP.
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--disable-quic",
		"--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--deny-permission-prompts",
	}
	if !options.Window {
		list = append(list, "--headless", "--disable-gpu", "--hide-scrollbars",
			StillInterface, StillWindows,
			"--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4")
	}
	if options.TrustSPKI != "" {
		list = append(list, "--ignore-certificate-errors-spki-list="+options.TrustSPKI)
	}
	if Unsandboxed() {
		list = append(list, "--no-sandbox")
	}
	return list
}

// tail keeps the last bytes written to it.
type tail struct {
	mu        sync.Mutex
	bytes     []byte
	noSandbox bool
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes = append(t.bytes, p...)
	t.noSandbox = t.noSandbox || blamesSandbox(string(t.bytes))
	t.bytes = t.bytes[max(0, len(t.bytes)-keep):]
	return len(p), nil
}
