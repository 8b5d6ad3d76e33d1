package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/url"

	"golang.org/x/net/proxy"
)

const socksVersion = 5

// socksOriginReplies are the replies of RFC 1928 that are about the origin.
// Proxies give the general one for a name that does not resolve.
var socksOriginReplies = map[byte]string{
	1: "general failure",
	3: "network unreachable",
	4: "host unreachable",
	5: "connection refused",
	6: "timed out",
}

// socksConnect asks the proxy on c for a connection to address, which the proxy resolves.
func socksConnect(c net.Conn, user *url.Userinfo, address string) error {
	var auth *proxy.Auth
	if user != nil {
		auth = &proxy.Auth{User: user.Username()}
		auth.Password, _ = user.Password()
	}
	tap := &socksTap{Conn: c}
	dialer, err := proxy.SOCKS5("tcp", c.RemoteAddr().String(), auth, tap)
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	if err == nil {
		return nil
	}
	return tap.blame(errors.Unwrap(err))
}

// A socksTap keeps the proxy's last reply. Its code tells a dead origin from a
// proxy that refuses, and x/net's client gives it only as text.
type socksTap struct {
	net.Conn
	connecting bool // the login is over, and CONNECT has been sent
	reply      []byte
}

// Dial hands the open connection to the SOCKS client.
func (t *socksTap) Dial(_, _ string) (net.Conn, error) { return t, nil }

func (t *socksTap) Write(p []byte) (int, error) {
	// An offer of no login is these three bytes alone. CONNECT has an address after them.
	t.connecting, t.reply = len(p) > 3 && bytes.HasPrefix(p, []byte{socksVersion, 1, 0}), nil
	return t.Conn.Write(p)
}

func (t *socksTap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	t.reply = append(t.reply, p[:n]...)
	return n, err
}

// blame says whose fault the failed handshake is. A reply starts with a version and a code, 0 for success.
func (t *socksTap) blame(err error) error {
	switch {
	case len(t.reply) < 2 && t.connecting:
		return blameWhileConnecting(err)
	case len(t.reply) < 2:
		return blameProxy(err)
	case t.reply[0] > socksVersion:
		return blameProxy(errors.New("it does not speak SOCKS5"))
	case !t.connecting:
		return blameProxy(errProxyPassword)
	case socksOriginReplies[t.reply[1]] != "":
		return blameOrigin(socksOriginReplies[t.reply[1]])
	case t.reply[1] != 0:
		return blameProxy(fmt.Errorf("it refused the connection, with SOCKS reply %d", t.reply[1]))
	}
	return blameProxy(err)
}
