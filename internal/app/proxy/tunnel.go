package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

// A tunnel is a client's connection after its CONNECT. It leads to no site: the proxy answers as the
// site would, and forwards each request in its turn. So whatever is not HTTP goes nowhere.
type tunnel struct {
	net.Conn
	ahead  *bufio.Reader // what the client has sent already, and then the connection
	target *url.URL      // a scheme and a host
}

func (t *tunnel) Read(p []byte) (int, error) { return t.ahead.Read(p) }

// openTunnel answers a CONNECT, and hands the connection back to the server.
func (p *Proxy) openTunnel(w http.ResponseWriter, r *http.Request) {
	site, err := weburl.Parse("https://" + r.Host)
	if err != nil || r.URL.Port() == "" {
		refuse(w, http.StatusBadRequest, classify.CodeBadURL, "CONNECT wants HOST:PORT")
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, http.StatusInternalServerError, codeNoTunnel, err.Error())
		return
	}
	t := &tunnel{Conn: conn, ahead: buffered.Reader, target: &url.URL{Scheme: "http", Host: r.Host}}
	secure, err := t.begin()
	switch {
	case err != nil:
		_ = conn.Close()
	case secure:
		t.target.Scheme = "https"
		p.tunnels.add(tls.Server(t, &tls.Config{
			NextProtos:     []string{"http/1.1"},
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.authority.certify(site.Hostname()) },
		}))
	default: // some clients, such as Node's, tunnel plain HTTP too
		p.tunnels.add(t)
	}
}

// begin tells the client to go on, and reports whether it goes on with TLS.
func (t *tunnel) begin() (secure bool, err error) {
	if err := t.SetDeadline(time.Now().Add(headTimeout)); err != nil {
		return false, err
	}
	if _, err := io.WriteString(t, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return false, err
	}
	first, err := t.ahead.Peek(1)
	if err != nil {
		return false, err
	}
	return first[0] == tlsHandshake, t.SetDeadline(time.Time{})
}

// serveTunnelled forwards a request that came through t. Were its Host another's, one source's turns
// could be spent at another behind the same server.
func (p *Proxy) serveTunnelled(w http.ResponseWriter, r *http.Request, t *tunnel) {
	switch {
	case r.Method == http.MethodConnect:
		refuse(w, http.StatusNotImplemented, codeNoTunnel, "the proxy opens no tunnel inside another")
	case !t.leadsTo(r.Host):
		refuse(w, http.StatusMisdirectedRequest, codeWrongHost, "the request's Host is not "+t.target.Host+", which its CONNECT named")
	default:
		r = r.WithContext(r.Context()) // a copy, since a handler must not change the server's
		absolute := *r.URL
		absolute.Scheme, absolute.Host = t.target.Scheme, r.Host
		r.URL = &absolute
		p.forward(w, r)
	}
}

func (t *tunnel) leadsTo(host string) bool {
	named, err := weburl.Parse(t.target.Scheme + "://" + host)
	if err != nil {
		return false
	}
	own, err := weburl.Parse(t.target.String())
	return err == nil && weburl.Origin(named) == weburl.Origin(own)
}

type tunnelKey struct{}

// withTunnel lets the requests on a connection find its tunnel, if it is one.
func withTunnel(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	if t, ok := conn.(*tunnel); ok {
		return context.WithValue(ctx, tunnelKey{}, t)
	}
	return ctx
}

func tunnelOf(r *http.Request) *tunnel {
	t, _ := r.Context().Value(tunnelKey{}).(*tunnel)
	return t
}

// tunnels is the listener from which the server takes the connections that CONNECT has opened.
type tunnels struct {
	opened  chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func newTunnels() *tunnels { return &tunnels{opened: make(chan net.Conn), closed: make(chan struct{})} }

func (l *tunnels) add(conn net.Conn) {
	select {
	case l.opened <- conn:
	case <-l.closed:
		_ = conn.Close()
	}
}

func (l *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-l.opened:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnels) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *tunnels) Addr() net.Addr { return &net.TCPAddr{} }
