package browser

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/heed/heed/pkg/classify"
)

// A Tab holds one page. It belongs to one goroutine, and must be closed.
type Tab struct {
	page    Page
	process *process
	context cdp.BrowserContextID
	cdp     *chromedp.Target
	traffic traffic

	open    context.Context // until the tab crashes or is closed, Chromium dies, or the caller gives up
	shut    context.CancelCauseFunc
	loading context.Context // within that, until the page has loaded or failed
	finish  context.CancelCauseFunc

	attached chan struct{} // closed once cdp is set
	release  []func()      // in the order of taking
	fetching sync.WaitGroup
}

// Open waits for a free tab, and makes it ready for p. The tab is of use only until ctx ends.
func (b *Browser) Open(ctx context.Context, p Page) (*Tab, error) {
	select {
	case b.tabs <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t := &Tab{page: p, attached: make(chan struct{}), release: []func(){func() { <-b.tabs }}}
	t.traffic = traffic{awaited: map[network.RequestID]bool{}, repeats: map[uint64]int{}}
	t.open, t.shut = context.WithCancelCause(ctx)
	t.loading, t.finish = context.WithCancelCause(t.open)

	var err error
	t.process, err = b.running(ctx)
	if err == nil {
		unwatch := context.AfterFunc(t.process.ctx, func() { t.shut(errDied) })
		t.release = append(t.release, func() { unwatch() })
		err = t.prepare()
	}
	if err != nil {
		err = t.explain(err)
		t.Close()
		return nil, err
	}
	return t, nil
}

var errDied = lost("Chromium crashed or hung, and will be replaced")

func (t *Tab) prepare() error {
	ctx, cancel := context.WithTimeout(t.open, t.process.callTimeout)
	defer cancel()
	made, err := cdp.Call(ctx, t.process.cdp, target.CreateBrowserContext, target.CreateBrowserContextParams{})
	if err != nil {
		return err
	}
	t.context = made.BrowserContextID
	session, detach := chromedp.NewContext(t.process.ctx,
		chromedp.WithExistingBrowserContext(t.context), chromedp.WithRuntimeDisabled(), chromedp.WithListener(t.handleEvent))
	// The page must be gone before chromedp stops reading its events, or a talkative one fills its
	// queue and blocks every other tab.
	t.release = append(t.release, detach, t.dispose)

	stopTimer := context.AfterFunc(ctx, detach)
	err = chromedp.Do(session)
	inTime := stopTimer()
	if !inTime || err != nil {
		return errors.Join(ctx.Err(), err)
	}
	t.cdp = chromedp.FromContext(session).Target
	close(t.attached)

	return errors.Join(
		call(ctx, t.cdp, css.Disable, cdp.Empty{}),
		call(ctx, t.cdp, dom.Disable, cdp.Empty{}),
		call(ctx, t.cdp, log.Disable, cdp.Empty{}),
		call(ctx, t.cdp, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true}),
		call(ctx, t.cdp, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: t.page.UserAgent}),
		call(ctx, t.process.cdp, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "deny", BrowserContextID: t.context}),
		call(ctx, t.cdp, fetch.Enable, fetch.EnableParams{}),
		t.setCookies(ctx),
	)
}

// call makes a call whose result is of no use.
func call[P, R any](ctx context.Context, to cdp.Session, command cdp.Command[P, R], params P) error {
	_, err := cdp.Call(ctx, to, command, params)
	return err
}

// handleEvent takes the tab's events in order. It must not wait for Chromium.
func (t *Tab) handleEvent(event any) {
	switch e := event.(type) {
	case *fetch.EventRequestPaused:
		<-t.attached
		t.intercept(e)
	case *network.EventRequestWillBeSent:
		if t.wanted(e.Type, e.Request) {
			t.traffic.announced(e.RequestID)
		}
	case *network.EventLoadingFinished:
		t.traffic.received(e.RequestID)
	case *network.EventLoadingFailed:
		t.traffic.received(e.RequestID)
	case *page.EventLoadEventFired:
		t.traffic.touch()
	case *page.EventJavascriptDialogOpening:
		go func() {
			<-t.attached
			_ = call(t.open, t.cdp, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{}) // it may have closed
		}()
	case *inspector.EventTargetCrashed:
		// Unlike the loss of Chromium, this is charged to the task: it may happen every time.
		t.shut(fault(classify.Transport, classify.ScopeRequest, CodeTabCrashed, "the page crashed its tab, most likely by running out of memory"))
	}
}

// explain gives the real cause of a failed call. Whatever went wrong, a dead Chromium is to blame.
func (t *Tab) explain(err error) error {
	cause := context.Cause(t.open)
	_, judged := errors.AsType[*Fault](cause)
	if cause != nil && !judged {
		return t.open.Err()
	}
	if t.process != nil {
		alive := t.process.pingOrStop(t.process.callTimeout)
		if !alive {
			return errDied
		}
	}
	if cause != nil {
		return cause
	}
	if _, judged := errors.AsType[*Fault](err); judged {
		return err
	}
	return lost("Chromium failed: " + err.Error())
}

// dispose ends the page and all that it started. A Chromium that will not do so is stopped.
func (t *Tab) dispose() {
	ctx, cancel := context.WithTimeout(t.process.ctx, t.process.callTimeout)
	defer cancel()
	if call(ctx, t.process.cdp, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: t.context}) != nil {
		t.process.stop()
	}
}

// Close frees the tab.
func (t *Tab) Close() {
	t.shut(context.Canceled)
	for _, release := range slices.Backward(t.release) {
		release()
	}
}
