package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

// dialTimeout bounds Dial, whose caller has no request to take a limit from.
const dialTimeout = 30 * time.Second

// Dial opens a bare connection to "host:port" under the guard, through the
// proxy if there is one. It takes no slot, and the caller closes it. An error
// is for [Judge].
func (c *Client) Dial(ctx context.Context, guard Guard, proxy *url.URL, address string) (net.Conn, error) {
	to, err := weburl.Parse("http://" + address)
	if err != nil {
		return nil, fail(classify.Permanent, classify.CodeBadURL, err.Error())
	}
	if proxy != nil {
		if err := guard.CheckName(to.Hostname()); err != nil {
			return nil, err
		}
	}
	d := dial{client: c, to: to, guard: guard, proxy: proxy, tunnel: true, timeout: dialTimeout}
	opened, err := d.open(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return opened.Conn, nil
}

// connect opens a connection for the exchange, which is its first user.
func (x *exchange) connect(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithDeadline(ctx, x.deadline)
	defer cancel()
	d := dial{
		client: x.client, to: x.resp.URL, guard: x.req.Guard, proxy: x.req.Proxy,
		tunnel: !x.forwarded(), http2: x.path.http2, timeout: cmp.Or(x.req.Timeout.Connect, unlimited),
	}
	c, err := d.open(ctx)
	x.resp.DNS, x.resp.Connect, x.resp.TLS = d.took.dns, d.took.connect, d.took.tls
	if err != nil {
		return nil, err
	}
	c.path, c.users = x.path, 1
	if c.http2 != nil {
		x.client.pool.share(c)
	}
	return c, nil
}

// A dial is the opening of one connection.
type dial struct {
	client  *Client
	to      *url.URL
	guard   Guard
	proxy   *url.URL
	tunnel  bool // a proxy is asked to connect onward
	http2   bool
	timeout time.Duration // for the lookup, and again for the rest

	took struct{ dns, connect, tls time.Duration }
}

func (d *dial) open(ctx context.Context) (*conn, error) {
	peer, guard := d.to, d.guard
	if d.proxy != nil {
		peer, guard = d.proxy, Guard{Trusted: true} // the operator chose it
	}
	began := time.Now()
	addrs, err := d.client.resolver.resolve(ctx, peer.Hostname(), d.timeout)
	d.took.dns = time.Since(began)
	if err != nil {
		return nil, d.blamePeer(err)
	}
	addrs, err = guard.filter(peer.Hostname(), addrs)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	began = time.Now()
	defer func() { d.took.connect = time.Since(began) - d.took.tls }()
	socket, err := d.client.dialer.openSocket(ctx, addrs, port(peer))
	if err != nil {
		d.client.resolver.forget(peer.Hostname())
		return nil, d.blamePeer(err)
	}
	c := &conn{Conn: socket, socket: socket}
	if remote, ok := socket.RemoteAddr().(*net.TCPAddr); ok && d.proxy == nil {
		c.dialled = remote.AddrPort().Addr()
	}
	if err := d.handshakes(ctx, c); err != nil {
		c.abort()
		return nil, err
	}
	return c, nil
}

func (d *dial) blamePeer(err error) error {
	if d.proxy != nil {
		return blameProxy(err)
	}
	return err
}

// handshakes makes those that stand between a socket and a request.
func (d *dial) handshakes(ctx context.Context, c *conn) (err error) {
	if socket, ok := c.socket.(syscall.Conn); ok {
		c.raw, err = socket.SyscallConn()
	}
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = c.socket.SetDeadline(time.Unix(1, 0)) })
	defer func() {
		inTime := stop()
		if !inTime && err == nil {
			err = ctx.Err()
		}
	}()
	if d.proxy != nil {
		if err := d.proxyHandshake(c); err != nil {
			return err
		}
	}
	if d.to.Scheme != "https" {
		return nil
	}
	began := time.Now()
	secured, err := d.client.handshake(c, d.to.Hostname(), d.http2)
	d.took.tls = time.Since(began)
	if err != nil {
		d.client.http2.retryHTTP2(d.to.Host)
		return handshakeFailure(err)
	}
	if secured.ConnectionState().NegotiatedProtocol == "h2" {
		c.http2, err = d.client.http2.start(ctx, secured, d.to)
	}
	return err
}

// browserTLS opens the servers that browsers open. Of TLS 1.2, Go's defaults leave out
// the RSA key exchange and renegotiation, and some public sites need one or the other.
func browserTLS() *tls.Config {
	const sessions = 2048 // hosts whose sessions are kept for resuming
	suites := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() { // crypto/tls prefers these, whatever the order
		suites = append(suites, suite.ID)
	}
	return &tls.Config{
		CipherSuites:       suites,
		Renegotiation:      tls.RenegotiateOnceAsClient,
		ClientSessionCache: tls.NewLRUClientSessionCache(sessions),
	}
}

// handshake puts a verified TLS layer on c.
func (c *Client) handshake(on *conn, host string, http2 bool) (*tls.Conn, error) {
	settings := c.tls.Clone()
	settings.ServerName, settings.NextProtos = host, []string{"http/1.1"}
	if http2 {
		settings.NextProtos = []string{"h2", "http/1.1"}
	}
	secured := tls.Client(on.Conn, settings)
	on.Conn = secured
	return secured, secured.Handshake()
}

func handshakeFailure(err error) error {
	if classify.JudgeError(err).Code == classify.CodeCertificate {
		return err
	}
	reason := "the TLS handshake failed: " + err.Error()
	if isTimeout(err) {
		reason = "the TLS handshake did not end within timeout.connect"
	}
	return fail(classify.Transport, classify.CodeTLS, reason)
}

func port(u *url.URL) uint16 {
	if n, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		return uint16(n)
	}
	switch {
	case u.Scheme == "https":
		return 443
	case isSOCKS(u):
		return 1080
	}
	return 80
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), strconv.Itoa(int(port(u))))
}
