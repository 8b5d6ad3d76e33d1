package browser

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/pkg/classify"
)

const (
	// idleAfter is how long a page must go without a request to be idle.
	idleAfter = 500 * time.Millisecond
	pollEvery = 50 * time.Millisecond
	// pollTimeout is how long a page whose scripts are busy is waited for, before its time is checked.
	pollTimeout = 2 * time.Second
)

// A progress is how far a page says that it has come. The values are those of progressScript.
type progress string

const (
	unanswered  progress = ""
	unloaded    progress = "loading"
	badSelector progress = "bad selector"
	missing     progress = "missing"
	complete    progress = "complete"
)

const progressScript = `selector => {
	if (document.readyState !== "complete") return "loading"
	try {
		return !selector || document.querySelector(selector) ? "complete" : "missing"
	} catch {
		return "bad selector"
	}
}`

// Load shows the document, and waits until the network is idle and what the rules wait for is there.
// When it returns, no call of Fetch is running and none will be made.
func (t *Tab) Load() error {
	err := t.navigate()
	if err == nil {
		err = t.settle()
	}
	t.traffic.mu.Lock()
	stopped := t.loading.Err() != nil && t.open.Err() == nil
	t.finish(context.Canceled)
	t.traffic.mu.Unlock()
	t.fetching.Wait()

	switch {
	case stopped:
		return context.Cause(t.loading)
	case err != nil:
		return t.explain(err)
	}
	return nil
}

func (t *Tab) navigate() error {
	ctx, cancel := context.WithTimeout(t.loading, t.process.callTimeout)
	defer cancel()
	result, err := cdp.Call(ctx, t.cdp, page.Navigate, page.NavigateParams{URL: t.page.URL})
	if err == nil && result.ErrorText != "" {
		return fault(classify.Permanent, classify.ScopeRequest, CodeNotShown, "Chromium would not show the page: %s", result.ErrorText)
	}
	t.traffic.touch()
	return err
}

func (t *Tab) settle() error {
	var spent time.Duration
	for before := time.Now(); clock.Sleep(t.loading, pollEvery); {
		state := unloaded
		if t.traffic.quiet() >= idleAfter {
			state = t.poll()
		}
		now, quiet := time.Now(), t.traffic.quiet()
		if t.page.Queued == nil || !t.page.Queued() {
			spent += now.Sub(before)
		}
		before = now

		switch late := spent > t.page.Limit; {
		case state == complete && quiet >= idleAfter:
			return nil
		case state == badSelector:
			return fault(classify.Invalid, classify.ScopeContract, CodeSelector, "browser.wait_for: %q is not a CSS selector", t.page.Rules.WaitFor)
		case state == missing && (late || quiet > t.page.Linger):
			return fault(classify.Invalid, classify.ScopeContract, CodeMissing, "browser.wait_for: %q did not appear", t.page.Rules.WaitFor)
		case late && state == unanswered:
			return neverIdle("its scripts were still running after timeout.total, %s", t.page.Limit)
		case late:
			return neverIdle("it was still loading after timeout.total, %s", t.page.Limit)
		}
	}
	return t.loading.Err()
}

// poll gets no answer from a page that is busy, or between two documents.
func (t *Tab) poll() progress {
	ctx, cancel := context.WithTimeout(t.loading, pollTimeout)
	defer cancel()
	selector, _ := json.Marshal(t.page.Rules.WaitFor) // a string never fails
	state, err := evaluate[progress](ctx, t, progressScript, string(selector))
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return unloaded
	}
	return state
}
