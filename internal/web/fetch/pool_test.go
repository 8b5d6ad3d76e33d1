package fetch

import (
	"crypto/tls"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/classify"
)

func TestConnectionClosedWhileIdleCostsNothing(t *testing.T) {
	eachProtocol(t, servePage, func(t *testing.T, c *Client, o *origin) {
		for range 3 {
			wantBody(t, c, get(o.URL), page)
			o.CloseClientConnections()
		}
	})
}

func TestIdleConnectionsAreBounded(t *testing.T) {
	c := newTestClient(t)
	c.pool.maxIdle = 2
	origins := make([]*origin, 5)
	for i := range origins {
		origins[i] = newOrigin(t, servePage).secure(c, i%2 == 0)
		wantBody(t, c, get(origins[i].URL), page)
	}
	wantClosed := func(origins []*origin, paths int) {
		t.Helper()
		for _, o := range origins {
			testkit.Eventually(t, "an idle connection closes", func() bool { return o.closed.Load() == 1 })
		}
		if len(c.pool.byPath) != paths {
			t.Errorf("%d paths are kept, want %d", len(c.pool.byPath), paths)
		}
	}
	wantClosed(origins[:3], 2)

	c.pool.oldest().idleSince = time.Now().Add(-idleLifetime)
	c.pool.sweep()
	wantClosed(origins[:4], 1)

	c.Close()
	wantClosed(origins, 0)
}

func TestSlotsFitTheFileLimit(t *testing.T) {
	for _, files := range []int{256, 1024, 1 << 20} {
		slots := slotsWithin(files, 256)
		idle := idleWithin(files, slots)
		if slots < 16 || idle < slots || reservedFiles+slots*filesPerRequest+idle > files {
			t.Errorf("%d files give %d slots and %d idle connections", files, slots, idle)
		}
	}
	if got := slotsWithin(20, 256); got != 1 {
		t.Errorf("20 files give %d slots", got)
	}
}

func TestConcurrentRequestsKeepTheirOwnAnswers(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path+page) }
	eachProtocol(t, echo, func(t *testing.T, c *Client, o *origin) {
		var group sync.WaitGroup
		for letter := 'a'; letter <= 'z'; letter++ {
			group.Go(func() {
				for range 20 {
					resp, err := c.Do(t.Context(), get(o.URL+"/"+string(letter)))
					if got, _ := resp.Body.Bytes(); err != nil || string(got) != "/"+string(letter)+page {
						t.Errorf("%c got %.9q and %v", letter, got, err)
					}
					resp.Close()
				}
			})
		}
		group.Wait()
		if n := int(o.opened.Load()); n > cap(c.slots) {
			t.Errorf("%d connections for %d slots", n, cap(c.slots))
		}
	})
}

func TestHTTP2SharesAConnection(t *testing.T) {
	c := newTestClient(t)
	var o *origin
	o = newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/outer" {
			do(t, c, get(o.URL+"/inner"))
		}
		servePage(w, r)
	}).secure(c, true)
	wantBody(t, c, get(o.URL+"/outer"), page)
	if n := o.opened.Load(); n != 1 {
		t.Errorf("%d connections, want 1", n)
	}
}

func TestBrokenHTTP2FallsBack(t *testing.T) {
	for _, breakage := range []string{"resets streams", "speaks HTTP/1.1"} {
		t.Run(breakage, func(t *testing.T) {
			var requests atomic.Int32
			c := newTestClient(t)
			o := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1); r.ProtoMajor == 2 {
					panic(http.ErrAbortHandler)
				}
				servePage(w, r)
			})
			o.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
			if breakage == "speaks HTTP/1.1" {
				o.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
					"h2": func(_ *http.Server, c *tls.Conn, _ http.Handler) { _, _ = io.WriteString(c, hello) },
				}
			}
			o.secure(c, true)
			wantFailure(t, c, get(o.URL), classify.Transport, failure.CodeHTTP2)
			wantBody(t, c, get(o.URL), page)
			if n := requests.Load(); n > 2 {
				t.Errorf("two calls made %d requests", n)
			}
		})
	}
}
