package browser

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"

	"github.com/heed/heed/internal/base/clock"
)

const (
	pingEvery = time.Second
	// startTimeout allows for a cold disk.
	startTimeout = time.Minute
	// maxErrorOutput is how much of what a Chromium that would not start wrote goes into the error.
	maxErrorOutput = 400
)

// switches are Chromium's, beside chromedp's own. chromedp turns the sandbox off as root, where
// Chromium will not run with it, and at no other time.
var switches = []string{
	// Either of these two leaves Chromium with no network.
	"host-resolver-rules=MAP * ~NOTFOUND",
	"proxy-server=http://nowhere.invalid:1", "proxy-bypass-list=<-loopback>",
	// UDP goes round a proxy.
	"disable-quic", "webrtc-ip-handling-policy=disable_non_proxied_udp", "force-webrtc-ip-handling-policy=disable_non_proxied_udp",

	// A tab's frames stay in its process, so that their requests are held with its own.
	"disable-site-isolation-trials",
	"disable-features=IsolateOrigins,IsolateSandboxedIframes,WebRtcHideLocalIpsWithMdns,MediaRouter,HttpsUpgrades," +
		"HttpsFirstBalancedModeAutoEnable,Prerender2,BackForwardCache,OptimizationHints,Translate",

	"block-new-web-contents", "deny-permission-prompts", "disable-component-update", "disable-crash-reporter", "disable-gpu",
	"js-flags=--max-old-space-size=1024", "window-size=1280,1024",
}

// A process is one run of Chromium.
type process struct {
	ctx         context.Context // ends when it dies, hangs or is stopped
	cdp         *chromedp.Browser
	callTimeout time.Duration
	stop        func() // returns once it and its files are gone
}

func launch(life context.Context, path string, callTimeout time.Duration) (*process, error) {
	home, err := newProfile()
	if err != nil {
		return nil, fmt.Errorf("making a folder for Chromium: %w", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.UserDataDir(home.dir), chromedp.ModifyCmdFunc(killWithParent),
		chromedp.NoInheritEnv, chromedp.Env(home.environment()...), chromedp.Flag("disable-popup-blocking", false))
	for _, s := range switches {
		if name, value, ok := strings.Cut(s, "="); ok {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	allocator, kill := chromedp.NewExecAllocator(life, options...)
	ctx, forget := chromedp.NewContext(allocator, chromedp.WithLogf(func(string, ...any) {}))
	p := &process{ctx: ctx, callTimeout: callTimeout, stop: sync.OnceFunc(func() {
		kill()
		forget()
		home.remove()
	})}

	defer time.AfterFunc(startTimeout, p.stop).Stop()
	if _, err := chromedp.Targets(ctx); err != nil {
		p.stop()
		said := strings.Join(strings.Fields(err.Error()), " ")
		return nil, fmt.Errorf("%s did not start: %s", path, strings.ToValidUTF8(said[:min(len(said), maxErrorOutput)], ""))
	}
	p.cdp = chromedp.FromContext(ctx).Browser
	go p.watch()
	return p, nil
}

// watch stops a Chromium that has hung, and clears up after one that has died.
func (p *process) watch() {
	for {
		alive := p.pingOrStop(p.callTimeout)
		if !alive {
			return
		}
		clock.Sleep(p.ctx, pingEvery)
	}
}

// pingOrStop asks Chromium itself, which no page's script can keep busy, and stops it unless it answers.
func (p *process) pingOrStop(limit time.Duration) (alive bool) {
	ctx, cancel := context.WithTimeout(p.ctx, limit)
	defer cancel()
	if _, err := cdp.Call(ctx, p.cdp, browser.GetVersion, cdp.Empty{}); err != nil {
		p.stop()
		return false
	}
	return true
}
