package main

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// The list and the output of whatever runs in a lab.
const (
	listFile = "urls.txt"
	outDir   = "out"
)

// Pages say how a site answers. Only robots.txt, a 404, is not left to them.
type pages struct {
	serve http.HandlerFunc
	size  int         // of each good page, decoded
	tls   *tls.Config // nil for plain HTTP
}

// A site serves every loopback address on one port, so each is a host.
type site struct {
	pages
	port  uint16
	began time.Time

	mu       sync.Mutex
	arrivals []time.Duration // of each request for a page, since began
}

func (l *lab) startSite(p pages) (*site, error) {
	// Bound to the loopback device, the socket is out of any other machine's reach.
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		var bound error
		err := conn.Control(func(fd uintptr) { bound = syscall.BindToDevice(int(fd), "lo") })
		return errors.Join(err, bound)
	}}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(l.ctx, "tcp4", ":0")
	if err != nil {
		return nil, fmt.Errorf("listening on the loopback device: %w", err)
	}
	s := &site{pages: p, port: listener.Addr().(*net.TCPAddr).AddrPort().Port(), began: time.Now()}
	if p.tls != nil {
		listener = tls.NewListener(listener, p.tls)
	}
	server := &http.Server{Handler: s, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	go func() { _ = server.Serve(listener) }()
	l.onClose(func() { _ = server.Close() })
	return s, nil
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/robots.txt" {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	s.arrivals = append(s.arrivals, time.Since(s.began))
	s.mu.Unlock()
	s.serve(w, r)
}

// log is when each request so far arrived.
func (s *site) log() []time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arrivals
}

// pace is the requests a second from the first of some arrivals to the last.
func pace(arrivals []time.Duration) float64 {
	return float64(len(arrivals)-1) / (arrivals[len(arrivals)-1] - arrivals[0]).Seconds()
}

// hostAddr is the address of host i, from 127.1.0.1 on. None ends in 0 or 255.
func hostAddr(i int) netip.Addr {
	block := i / 254
	return netip.AddrFrom4([4]byte{127, byte(1 + block>>8), byte(block), byte(1 + i%254)})
}

// pathOf is the path of page i. All are of one length.
func pathOf(i int) string { return "/p/" + strconv.Itoa(1_000_000_000+i) }

// numberOf is the i of a request for pathOf(i).
func numberOf(r *http.Request) int {
	n, _ := strconv.Atoi(r.URL.Path[min(len("/p/"), len(r.URL.Path)):])
	return max(0, n-1_000_000_000)
}

// startListed starts a site, and writes the lab's list: n pages, with the hosts in turn.
func (l *lab) startListed(p pages, hosts, n int) (*site, error) {
	return l.startListedBy(p, n, func(page int) int { return page % hosts })
}

// startListedBy is startListed for a list in which hostOf gives each page's host.
func (l *lab) startListedBy(p pages, n int, hostOf func(page int) int) (*site, error) {
	s, err := l.startSite(p)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(l.path(listFile))
	if err != nil {
		return nil, err
	}
	scheme := "http://"
	if p.tls != nil {
		scheme = "https://"
	}
	w := bufio.NewWriter(file)
	for i := range n {
		_, _ = w.WriteString(scheme + netip.AddrPortFrom(hostAddr(hostOf(i)), s.port).String() + pathOf(i) + "\n") // Flush reports it
	}
	return s, errors.Join(w.Flush(), file.Close())
}
