package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"testing"
	"time"

	"github.com/heed/heed/internal/app/local"
)

func TestASiteForgesNoFieldInAHintOrATrailer(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(pages(func(w http.ResponseWriter, _ *http.Request) {
		h := w.Header()
		h.Set("Link", "</lamp.css>; rel=preload")
		h.Set(classHeader, "forged")
		w.WriteHeader(http.StatusEarlyHints)
		h.Set("Trailer", "Checksum, "+codeHeader)
		_, _ = io.WriteString(w, "a lamp")
		h.Set("Checksum", "7")
		h.Set(codeHeader, "forged")
		h.Set(http.TrailerPrefix+"Heed-Unannounced", "forged")
	}))
	t.Cleanup(site.Close)
	r := newRig(t, local.Builtin, brisk, nil)

	var hint textproto.MIMEHeader
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
		hint = h
		return nil
	}})
	resp := must(r.client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, site.URL, nil)))) //nolint:bodyclose // read closes it
	read(resp).want(t, http.StatusOK, "ok", "")
	if hint.Get("Link") == "" || hint.Get(classHeader) != "" {
		t.Errorf("the hint has %v", hint)
	}
	if len(resp.Trailer) != 1 || resp.Trailer.Get("Checksum") != "7" {
		t.Errorf("the trailer has %v", resp.Trailer)
	}
}

func TestARangeOfAPackedFilePassesAsItIs(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(io.WriteString(packer, `{"name": "a lamp of brass, with a green shade and a long cord"}`))
	if err := packer.Close(); err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(pages(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(packed.Bytes()))
	}))
	t.Cleanup(site.Close)
	r := newRig(t, local.Builtin, brisk, nil)

	const size = 20
	for _, from := range []int{0, size, packed.Len() - size} {
		a := r.get(site.URL, "Range", fmt.Sprintf("bytes=%d-%d", from, from+size-1))
		a.want(t, http.StatusPartialContent, "ok", "")
		if want := packed.String()[from : from+size]; a.body != want {
			t.Errorf("from byte %d: got %q, want %q", from, a.body, want)
		}
	}
}
