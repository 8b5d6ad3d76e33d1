package fetch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/heed/heed/pkg/classify"
)

var errProxyPassword = errors.New("it wants a user name and password, or refused those given")

// blameProxy marks err as the route's, unless classify finds it this machine's own.
func blameProxy(err error) error {
	blamed := &net.OpError{Op: "proxyconnect", Err: err}
	if dialling, ok := errors.AsType[*net.OpError](err); ok && dialling.Op == "dial" {
		blamed.Addr, blamed.Err = dialling.Addr, dialling.Err
	}
	return blamed
}

// blameOrigin is for a proxy that works, and could not reach the origin.
func blameOrigin(detail string) *judgedError {
	f := fail(classify.Transport, classify.CodeConnect, "the proxy could not connect to the source: "+detail)
	f.verdict.Scope, f.verdict.NotActedOn = classify.ScopeSource, true
	return f
}

// blameWhileConnecting judges an error met while the proxy connects onward. It is
// silent for as long as the origin is.
func blameWhileConnecting(err error) error {
	if isTimeout(err) {
		return blameOrigin("no answer within timeout.connect")
	}
	return blameProxy(err)
}

func isSOCKS(proxy *url.URL) bool { return proxy.Scheme == "socks5" || proxy.Scheme == "socks5h" }

// forwarded reports whether the request is handed to a proxy, not tunnelled through it.
func (x *exchange) forwarded() bool {
	return x.req.Proxy != nil && !x.path.secure && !isSOCKS(x.req.Proxy)
}

func (d *dial) proxyHandshake(c *conn) error {
	switch {
	case isSOCKS(d.proxy):
		return socksConnect(c, d.proxy.User, hostPort(d.to))
	case d.proxy.Scheme == "https":
		if _, err := d.client.handshake(c, d.proxy.Hostname(), false); err != nil {
			return blameProxy(err)
		}
	case d.proxy.Scheme != "http":
		return blameProxy(errors.New("its scheme is not http, https, socks5 or socks5h"))
	}
	if !d.tunnel {
		return nil
	}
	return httpConnect(c, d.proxy.User, hostPort(d.to))
}

func httpConnect(c io.ReadWriter, user *url.Userinfo, address string) error {
	request := "CONNECT " + address + " HTTP/1.1\r\nHost: " + address + "\r\n"
	if user != nil {
		request += "Proxy-Authorization: " + basicAuth(user) + "\r\n"
	}
	if _, err := io.WriteString(c, request+"\r\n"); err != nil {
		return blameProxy(err)
	}
	// An origin does not speak first, so nothing of its is left in the buffer.
	h, err := readHead(bufio.NewReader(c), nil)
	switch {
	case isJudged(err):
		return blameProxy(errors.New(err.Error())) // its verdict was meant for an origin
	case err != nil:
		return blameWhileConnecting(err)
	case h.status/100 == 2:
		return nil
	}
	return proxyRefusal(h)
}

// proxyRefusal judges an error that the proxy itself answered with.
func proxyRefusal(h head) error {
	answer := fmt.Sprintf("it answered HTTP %d", h.status)
	switch h.status {
	case http.StatusUnauthorized, http.StatusProxyAuthRequired:
		return blameProxy(errProxyPassword)
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		if !strings.HasPrefix(proxyStatusError(h.header), "proxy_") {
			return blameOrigin(answer)
		}
	}
	return blameProxy(errors.New(answer))
}

// forwardingError returns an error if the answer to a forwarded request bears
// the marks of being the proxy's own.
func forwardingError(h head) error {
	own := h.status == http.StatusProxyAuthRequired ||
		h.status == http.StatusUnauthorized && h.header.Get("Proxy-Authenticate") != "" ||
		h.header.Get("X-Squid-Error") != "" || proxyStatusError(h.header) != "" ||
		strings.HasPrefix(h.header.Get("Server"), "tinyproxy")
	if h.status < http.StatusBadRequest || !own {
		return nil
	}
	err := proxyRefusal(h)
	if f, ok := errors.AsType[*judgedError](err); ok {
		f.verdict.NotActedOn = false // the origin may have had the request before it failed
	}
	return err
}

// proxyStatusError returns the error type that the nearest proxy reports under RFC 9209.
func proxyStatusError(h http.Header) string {
	members := strings.Join(h["Proxy-Status"], ",")
	for parameter := range strings.SplitSeq(members[strings.LastIndexByte(members, ',')+1:], ";") {
		if kind, ok := strings.CutPrefix(strings.TrimSpace(parameter), "error="); ok {
			return kind
		}
	}
	return ""
}
