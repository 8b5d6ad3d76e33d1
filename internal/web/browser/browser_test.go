package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/fetch"
)

func newBrowser(t *testing.T) *Browser {
	b := New(testkit.Need(t, "chromium"), 2)
	b.callTimeout = time.Minute
	t.Cleanup(b.Close)
	return b
}

// A shop answers a page's requests from memory, and notes them.
type shop struct {
	files map[string]string // any other path is answered with itself

	mu    sync.Mutex
	asked []Request
}

// page is at an address that is never fetched.
func (s *shop) page(html string) Page {
	return Page{
		URL: "http://shop.example/item", UserAgent: "tester/1", Fetch: s.fetch, Limit: time.Minute, Linger: time.Minute,
		Document: Response{Status: 200, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte("<!doctype html><body>" + html)},
	}
}

func (s *shop) fetch(_ context.Context, r Request) (*Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, r)
	u, err := url.Parse(r.URL)
	if err != nil {
		return nil, err
	}
	kind, body := "text/html", u.Path
	if file, ok := s.files[u.Path]; ok {
		body = file
	}
	if strings.HasSuffix(u.Path, ".js") {
		kind = "text/javascript"
	}
	return &Response{Status: 200, Header: http.Header{"Content-Type": {kind}}, Body: []byte(body)}, nil
}

func (s *shop) want(t *testing.T, paths ...string) {
	t.Helper()
	var got []string
	for _, r := range s.asked {
		got = append(got, r.URL[strings.LastIndexByte(r.URL, '/'):])
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(paths))) {
		t.Errorf("the page asked for %v, want %v", got, paths)
	}
}

func open(t *testing.T, b *Browser, p Page) *Tab {
	t.Helper()
	tab, err := b.Open(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tab.Close)
	return tab
}

// loads wants p to load, with some text in its DOM.
func loads(t *testing.T, b *Browser, p Page, texts ...string) *Tab {
	t.Helper()
	tab := open(t, b, p)
	if err := tab.Load(); err != nil {
		t.Fatal(err)
	}
	dom, err := tab.DOM(1 << 20)
	if err != nil || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(dom.HTML, text) }) {
		t.Errorf("got %q, %v; want %q in it", dom.HTML, err, texts)
	}
	return tab
}

func wantCode(t *testing.T, err error, code, words string) {
	t.Helper()
	if v := Judge(err); v.Code != code || !strings.Contains(v.Reason, words) {
		t.Errorf("got %+v, want %s and %q", v, code, words)
	}
}

func TestPages(t *testing.T) {
	b := newBrowser(t)
	run := func(name string, test func(*testing.T, *shop)) {
		t.Run(name, func(t *testing.T) { test(t, &shop{}) })
	}

	run("requests that follow one another are all waited for", func(t *testing.T, s *shop) {
		tab := loads(t, b, s.page(`<script>(async () => { alert("Welcome")
			const a = await (await fetch("/a")).text()
			const b = await (await fetch("/b", {method: "POST", body: "\u00e9=1"})).text()
			document.body.append(a + b + navigator.userAgent) })()</script>`), "<!DOCTYPE html>", "/a/btester/1")
		if s.want(t, "/a", "/b"); s.asked[1].Method != http.MethodPost || s.asked[1].Body != "é=1" {
			t.Errorf("got %+v", s.asked[1])
		}
		shot, err := tab.Screenshot()
		if _, bad := png.Decode(bytes.NewReader(shot)); err != nil || bad != nil {
			t.Errorf("the screenshot: %v, %v", err, bad)
		}
		_, err = tab.DOM(100)
		wantCode(t, err, fetch.CodeTooLarge, "max_body")
	})

	run("frames and workers are held too", func(t *testing.T, s *shop) {
		s.files = map[string]string{
			"/frame": `<script>fetch("/from-frame")</script>`, "/w.js": `fetch("/from-worker").then(() => postMessage(1))`,
		}
		p := s.page(`<iframe src="http://other.example/frame"></iframe>
			<script>new Worker("/w.js").onmessage = () => document.body.id = "done"</script>`)
		p.Rules.WaitFor = "#done"
		loads(t, b, p)
		s.want(t, "/frame", "/from-frame", "/w.js", "/from-worker")
	})

	const heavy = `<link rel=icon href=/icon><link rel=prefetch href=/next><img src=/image><video src=/video></video>
		<style>@font-face {font-family: f; src: url(/font)} p {font-family: f}</style><p>Text
		<script>navigator.sendBeacon("/beacon"); new EventSource("/events")</script>`
	run("nothing needless is loaded", func(t *testing.T, s *shop) {
		loads(t, b, s.page(heavy))
		s.want(t)
	})
	run("unless it is asked for", func(t *testing.T, s *shop) {
		p := s.page(heavy)
		p.Rules.Load = []config.Resource{config.Images, config.Fonts, config.Media}
		loads(t, b, p)
		s.want(t, "/image", "/font", "/video")
	})

	run("the DOM is UTF-8, and says so", func(t *testing.T, s *shop) {
		loads(t, b, s.page("<meta charset=windows-1252>caf\xe9<script>document.body.append('\\ud800')</script>"), `<meta charset="utf-8">café`)
	})

	run("wait_for outlasts a quiet network", func(t *testing.T, s *shop) {
		p := s.page(`<script>setTimeout(() => document.body.id = "late", 1000)</script>`)
		p.Rules.WaitFor = "#late"
		loads(t, b, p, `id="late"`)
	})

	run("cookies go in and come back", func(t *testing.T, s *shop) {
		p := s.page(`<iframe src="http://other.example/frame"></iframe><script>document.body.append("[" + document.cookie + "]")
			document.cookie = "old=; max-age=0"; document.cookie = "new=3"; localStorage.x = 1; fetch("/api")</script>`)
		p.Cookies = cookies.Jar{
			{Name: "login", Value: "1", Domain: "shop.example", Path: "/", HTTPOnly: true},
			{Name: "old", Value: "2", Domain: "shop.example", Path: "/"},
			{Name: "__Host-refused", Value: "4", Domain: "shop.example", Path: "/item"},
		}
		jar, err := loads(t, b, p, "[old=2]").Cookies(p.Cookies, []string{"shop.example"})
		u, _ := url.Parse("http://shop.example/")
		if got := fmt.Sprint(jar.For(u)); err != nil || jar[0] != p.Cookies[0] || strings.Contains(got, "old") || !strings.Contains(got, "new=3") {
			t.Errorf("the jar is now %+v, %v", jar, err)
		}
		if !slices.ContainsFunc(s.asked, func(r Request) bool { return r.Header.Get("Cookie") == "login=1; new=3" }) {
			t.Errorf("no request carried the cookies: %+v", s.asked)
		}
		loads(t, b, s.page(`<script>document.body.append("[" + document.cookie + localStorage.length + "]")</script>`), "[0]")
	})

	run("an error from Fetch ends the page", func(t *testing.T, s *shop) {
		p, stop := s.page(`<script>fetch("/a")</script>`), errors.New("stop")
		p.Fetch = func(context.Context, Request) (*Response, error) { return nil, stop }
		if err := open(t, b, p).Load(); !errors.Is(err, stop) {
			t.Errorf("got %v", err)
		}
	})

	run("time at a gate is not the page's", func(t *testing.T, s *shop) {
		p := s.page(`<script>fetch("/slow")</script>`)
		p.Limit, p.Queued = time.Nanosecond, func() bool { return true }
		loads(t, b, p)
	})

	for _, c := range []struct {
		name, script, waitFor string
		limit                 time.Duration
		code, words           string
	}{
		{"polls", `for (let i = 0; i < 30; i++) fetch("/same")`, "", time.Minute, CodeNeverIdle, "same request"},
		{"floods", `for (let i = 0; i < 600; i++) fetch("/" + i)`, "", time.Minute, CodeNeverIdle, "500 requests"},
		{"never yields", `for (;;) console.log(1)`, "", time.Second, CodeNeverIdle, "timeout.total"},
		{"lacks what is waited for", ``, "#price", time.Minute, CodeMissing, "#price"},
		{"has a bad selector", ``, "p[", time.Minute, CodeSelector, "p["},
	} {
		run("a page that "+c.name+" ends with a reason", func(t *testing.T, s *shop) {
			p := s.page("<script>" + c.script + "</script>")
			p.Rules.WaitFor, p.Limit, p.Linger = c.waitFor, c.limit, 0
			wantCode(t, open(t, b, p).Load(), c.code, c.words)
		})
	}

	run("what cannot be held reaches nothing", func(t *testing.T, s *shop) {
		tcp, udp, reached := listeners(t)
		s.files = map[string]string{"/shared.js": `onconnect = e => fetch("/x").finally(() => e.ports[0].postMessage(1))`}
		p := s.page(`<link rel=preconnect href=http://` + tcp + `><script>
			open("/popup")
			const rtc = new RTCPeerConnection({iceServers: [{urls: ["stun:` + udp + `", "turn:` + tcp + `?transport=tcp"], username: "u", credential: "c"}]})
			rtc.createDataChannel("c"); rtc.setLocalDescription()
			Promise.allSettled([
				new Promise(ended => new WebSocket("ws://` + tcp + `").onclose = ended),
				new Promise(ended => { const w = new SharedWorker("/shared.js"); w.onerror = w.port.onmessage = ended }),
				new Promise(ended => { rtc.onicecandidate = e => e.candidate || ended(); setTimeout(ended, 3000) }),
				new WebTransport("https://` + udp + `").ready,
				navigator.serviceWorker.register("/service.js"),
			]).then(() => document.body.id = "tried")</script>`)
		p.URL, p.Rules.WaitFor = "http://"+tcp+"/item", "#tried"
		if loads(t, b, p); reached.Load() {
			t.Error("Chromium used the network by itself")
		}
	})
}

// listeners returns two loopback addresses of the test's own, and whether either has been reached.
func listeners(t *testing.T) (tcp, udp string, reached *atomic.Bool) {
	stream, err := net.Listen("tcp", "127.0.0.1:0")
	packets, err2 := net.ListenPacket("udp", "127.0.0.1:0")
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = stream.Close(), packets.Close() })
	reached = new(atomic.Bool)
	go func() {
		if conn, err := stream.Accept(); err == nil {
			reached.Store(true)
			_ = conn.Close()
		}
	}()
	go func() {
		if _, _, err := packets.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Store(true)
		}
	}()
	return stream.Addr().String(), packets.LocalAddr().String(), reached
}

func TestFind(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(PathVariable, "no-such-chromium")
	if path, err := Find(); path != "" || err == nil || !strings.Contains(err.Error(), PathVariable) {
		t.Errorf("got %q, %v; want an error that names the variable", path, err)
	}
}
