package browser

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/dustin/go-humanize"

	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/pkg/classify"
)

// A DOM is a page as its scripts have left it.
type DOM struct {
	URL  string `json:"url"`  // which a script may have changed
	HTML string `json:"html"` // in UTF-8, and labelled so if it has a label
}

// domScript gives null for a DOM that is surely past the limit.
const domScript = `limit => {
	for (const meta of document.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8")
	for (const meta of document.querySelectorAll("meta[http-equiv=content-type i]")) meta.content = "text/html; charset=utf-8"
	const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : ""
	const html = doctype + (document.documentElement?.outerHTML ?? "")
	return html.length > limit ? null : {url: location.href, html}
}`

// DOM reads the page, if it is within limit bytes.
func (t *Tab) DOM(limit int64) (DOM, error) {
	ctx, cancel := context.WithTimeout(t.open, t.process.callTimeout)
	defer cancel()
	dom, err := evaluate[*DOM](ctx, t, domScript, strconv.FormatInt(limit, 10))
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return DOM{}, t.explain(neverIdle("its scripts left no time to read it"))
	case err != nil:
		return DOM{}, t.explain(fault(classify.Transport, classify.ScopeRequest, CodeNotShown, "the page could not be read: %v", err))
	case dom == nil || int64(len(dom.HTML)) > limit:
		return DOM{}, fault(classify.Permanent, classify.ScopeRequest, fetch.CodeTooLarge, "the DOM is larger than max_body, %s", humanize.IBytes(uint64(limit)))
	}
	return *dom, nil
}

// Screenshot is a PNG of what fits in the window.
func (t *Tab) Screenshot() ([]byte, error) {
	ctx, cancel := context.WithTimeout(t.open, t.process.callTimeout)
	defer cancel()
	shot, err := cdp.Call(ctx, t.cdp, page.CaptureScreenshot, page.CaptureScreenshotParams{})
	return shot.Data, err
}

const textScript = `() => [document.body?.innerText ?? "", ...Array.from(document.querySelectorAll("input:not([type=hidden]), textarea"), e => e.value)].join("\n")`

// Text is what a reader of the page would see, outside its frames.
func (t *Tab) Text() (string, error) {
	ctx, cancel := context.WithTimeout(t.open, pollTimeout)
	defer cancel()
	return evaluate[string](ctx, t, textScript, "")
}

// evaluate calls a function in a world of its own, where the page's scripts can redefine nothing.
func evaluate[T any](ctx context.Context, t *Tab, function, argument string) (value T, err error) {
	world, err := cdp.Call(ctx, t.cdp, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: cdp.FrameID(t.cdp.TargetID), WorldName: "heed"})
	if err != nil {
		return value, err
	}
	reply, err := cdp.Call(ctx, t.cdp, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "(" + function + ")(" + argument + ")", ContextID: world.ExecutionContextID, ReturnByValue: new(true),
	})
	switch {
	case err != nil:
		return value, err
	case reply.ExceptionDetails != nil:
		return value, errors.New(reply.ExceptionDetails.Text)
	case len(reply.Result.Value) == 0:
		return value, nil
	}
	err = json.Unmarshal(reply.Result.Value, &value)
	return value, err
}
