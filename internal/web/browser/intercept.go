package browser

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/heed/heed/internal/config"
)

// wanted reports whether a request is worth a turn at the gate. Beacons, reports and guesses at the
// next page never change the DOM, and an event stream never ends.
func (t *Tab) wanted(kind network.ResourceType, r *network.Request) bool {
	if !strings.HasPrefix(r.URL, "http:") && !strings.HasPrefix(r.URL, "https:") {
		return false
	}
	switch kind {
	case network.ResourceTypeImage:
		return slices.Contains(t.page.Rules.Load, config.Images)
	case network.ResourceTypeFont:
		return slices.Contains(t.page.Rules.Load, config.Fonts)
	case network.ResourceTypeMedia, network.ResourceTypeTextTrack:
		return slices.Contains(t.page.Rules.Load, config.Media)
	case network.ResourceTypePing, network.ResourceTypeCSPViolationReport, network.ResourceTypePrefetch,
		network.ResourceTypeManifest, network.ResourceTypeEventSource:
		return false
	}
	header := headerOf(r)
	icon := kind == network.ResourceTypeOther && strings.HasPrefix(header.Get("Accept"), "image/")
	return !icon && header.Get("Sec-Purpose") == "" && header.Get("Accept") != "text/event-stream"
}

// intercept decides on a request that Chromium holds, and answers it in the background.
func (t *Tab) intercept(e *fetch.EventRequestPaused) {
	r := Request{
		Method: e.Request.Method, URL: e.Request.URL, Header: headerOf(e.Request),
		Navigation: e.ResourceType == network.ResourceTypeDocument && e.FrameID == cdp.FrameID(t.cdp.TargetID),
	}
	for _, part := range e.Request.PostDataEntries {
		r.Body += string(part.Bytes)
	}

	t.traffic.mu.Lock()
	defer t.traffic.mu.Unlock()
	switch {
	case t.loading.Err() != nil:
		// It stays held, so that the page remains as it was.
	case r.Navigation && !t.traffic.begun:
		t.traffic.begun = true
		go t.answer(e.RequestID, &t.page.Document)
	case !t.wanted(e.ResourceType, e.Request):
		go t.answer(e.RequestID, nil)
	default:
		if err := t.traffic.add(r); err != nil {
			t.finish(err)
			return
		}
		t.fetching.Go(func() { t.relay(e.RequestID, r) })
	}
}

func (t *Tab) relay(id fetch.RequestID, r Request) {
	defer t.traffic.done()
	response, err := t.page.Fetch(t.loading, r)
	if err == nil && response != nil {
		err = t.traffic.addBytes(len(response.Body))
	}
	if err != nil {
		t.finish(err)
	}
	if t.loading.Err() == nil {
		t.answer(id, response)
	}
}

// answer ignores errors: the page may have withdrawn the request, and a dead tab is noticed elsewhere.
func (t *Tab) answer(id fetch.RequestID, r *Response) {
	if r != nil && t.fulfil(id, r) == nil {
		return
	}
	_ = call(t.open, t.cdp, fetch.FailRequest, fetch.FailRequestParams{RequestID: id, ErrorReason: network.ErrorReasonFailed})
}

func (t *Tab) fulfil(id fetch.RequestID, r *Response) error {
	// As bytes, since a header need not be UTF-8.
	var header []byte
	for name, values := range r.Header {
		switch name {
		case "Content-Encoding", "Content-Length", "Transfer-Encoding":
		default:
			for _, value := range values {
				header = append(header, name+": "+value+"\x00"...)
			}
		}
	}
	if header == nil {
		header = []byte("Connection: close\x00") // Chromium wants at least one
	}
	phrase := cmp.Or(http.StatusText(r.Status), "Unknown") // with none, Chromium refuses a status that it does not know
	return call(t.open, t.cdp, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID: id, ResponseCode: int64(r.Status), ResponsePhrase: phrase, BinaryResponseHeaders: header, Body: r.Body,
	})
}

func headerOf(r *network.Request) http.Header {
	header := make(http.Header, len(r.Headers))
	for name, value := range r.Headers {
		if text, ok := value.(string); ok {
			header.Set(name, text)
		}
	}
	return header
}
