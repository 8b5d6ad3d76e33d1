package simulation

import (
	"context"
	"fmt"
	"hash/fnv"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/heed/heed/internal/base/clock"
)

// The kinds of page. A page's path is /JOB/KIND/NUMBER.
const (
	plainPage   = "page"
	slowPage    = "slow"
	orderPage   = "order"   // is POSTed to
	movedPage   = "moved"   // redirects to a plain page
	flakyPage   = "flaky"   // fails the first time
	busyPage    = "busy"    // asks for a wait the first time
	gonePage    = "gone"    // 404
	refusedPage = "refused" // 403
	privatePage = "private" // robots.txt forbids it
	hubPage     = "hub"     // links to a leaf
	leafPage    = "leaf"    // links to a page that lies too deep
)

// The web is every site, on one net/http server. Each site has a watch.
type web struct {
	world    *world
	server   *http.Server
	incoming listener

	// A scenario may set these before its job.
	retryAfter time.Duration // what a busy page asks for
	busyRobots bool          // the first request of all gets that answer too
	deadly     []string      // URLs that kill the worker which asks for them

	mu      sync.Mutex
	watches map[string]*watch
	pages   map[string]map[string]int // how often each URL of each job was asked for
	total   int
}

type senderKey struct{}

func newWeb(w *world) *web {
	b := &web{world: w, incoming: make(listener), retryAfter: 6 * time.Second, watches: map[string]*watch{}, pages: map[string]map[string]int{}}
	b.server = &http.Server{Handler: b, ConnContext: func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, senderKey{}, c.(incoming).sender)
	}}
	go func() { _ = b.server.Serve(b.incoming) }()
	return b
}

func (b *web) close() { _ = b.server.Close() }

func (b *web) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sender, url := r.Context().Value(senderKey{}).(*process), "http://"+r.Host+r.URL.Path
	job, kind := jobAndKind(url)
	site, times := b.count(r.Host, job, url)
	b.world.note("%s: %s %s", sender.name, r.Method, url)
	defer site.arrive(sender, url)()
	if slices.Contains(b.deadly, url) {
		b.world.crash(sender)
	}
	if !clock.Sleep(r.Context(), b.delay(url, kind)) {
		return
	}
	w.Header().Set("Content-Type", "text/html")
	switch {
	case kind == busyPage && times == 1, b.busyRobots && b.requests() == 1:
		site.askToWait(sender, b.retryAfter)
		w.Header().Set("Retry-After", fmt.Sprint(b.retryAfter.Seconds()))
		w.WriteHeader(http.StatusTooManyRequests)
	case r.URL.Path == "/robots.txt":
		w.Header().Set("Content-Type", "text/plain")
		_, _ = fmt.Fprintf(w, "User-agent: *\nDisallow: /*/%s/\n", privatePage)
	case kind == movedPage:
		http.Redirect(w, r, withKind(url, plainPage), http.StatusFound)
	case kind == flakyPage && times == 1:
		w.WriteHeader(http.StatusInternalServerError)
	case kind == gonePage:
		w.WriteHeader(http.StatusNotFound)
	case kind == refusedPage:
		w.WriteHeader(http.StatusForbidden)
	default:
		_, _ = fmt.Fprint(w, bodyOf(url))
	}
}

func (b *web) count(host, job, url string) (site *watch, times int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watches[host] == nil {
		b.watches[host] = &watch{world: b.world}
	}
	b.total++
	if asked := b.pages[job]; asked != nil {
		asked[url]++
		times = asked[url]
	}
	return b.watches[host], times
}

func (b *web) delay(url, kind string) time.Duration {
	if kind == slowPage {
		return 2500 * time.Millisecond
	}
	h := fnv.New64a()
	_, _ = fmt.Fprint(h, b.world.seed, url)
	return time.Duration(10+h.Sum64()%300) * time.Millisecond
}

// track counts the requests for a job's pages, until forget.
func (b *web) track(job string) (forget func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages[job] = map[string]int{}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.pages, job)
	}
}

func (b *web) tracks(job string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pages[job] != nil
}

func (b *web) timesAsked(url string) int {
	job, _ := jobAndKind(url)
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pages[job][url]
}

func (b *web) requests() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}

// excuse has every site forget the waits that match, which a fault has kept from the fleet.
func (b *web) excuse(matches func(wait) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, site := range b.watches {
		site.excuse(matches)
	}
}

func jobAndKind(url string) (job, kind string) {
	if parts := strings.Split(url, "/"); len(parts) == 6 {
		return parts[3], parts[4]
	}
	return "", ""
}

func withKind(url, kind string) string {
	_, old := jobAndKind(url)
	return strings.Replace(url, "/"+old+"/", "/"+kind+"/", 1)
}

// bodyOf is what a page holds in the end. No two hold the same.
func bodyOf(url string) string {
	link := ""
	switch _, kind := jobAndKind(url); kind {
	case movedPage:
		url = withKind(url, plainPage)
	case hubPage:
		link = fmt.Sprintf("<a href=%q>on</a>", withKind(url, leafPage))
	case leafPage:
		link = fmt.Sprintf("<a href=%q>on</a>", withKind(url, "deep"))
	}
	return fmt.Sprintf("<html><title>%s</title><body><p>This is %[1]s.</p>%s</body></html>", url, link)
}

// dialSite delays no request, so that a site sees each at the moment when it was sent.
func (p *process) dialSite(context.Context, netip.AddrPort) (net.Conn, error) {
	if p.dead.Load() {
		return nil, syscall.ENETDOWN
	}
	near, far := net.Pipe()
	p.world.web.incoming <- incoming{far, p}
	reply := func() fate {
		p.frozen.waitOut()
		return delivered
	}
	return connect(near, func() fate { return delivered }, reply, &p.links), nil
}

type incoming struct {
	net.Conn
	sender *process
}

type listener chan net.Conn

func (l listener) Accept() (net.Conn, error) {
	if c, open := <-l; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l listener) Close() error {
	close(l)
	return nil
}

func (listener) Addr() net.Addr { return &net.TCPAddr{} }
