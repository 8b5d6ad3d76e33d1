// Package proxy is an HTTP proxy that puts any program under heed's limits and judgement.
//
// It keeps no policy. Each request is sent on a permit, by the code that heedhttp runs, and the
// permits come from a fleet or from a scheduler in this process.
package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/textproto"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/classify"
)

const (
	// maxKeptBody is the largest request body that is kept for a retry. A larger one is sent once.
	maxKeptBody = 1 << 20
	headTimeout = 30 * time.Second
	idleTimeout = 10 * time.Minute
	// grace is how long Serve lets requests finish once it is told to stop.
	grace = 5 * time.Second
)

// Options describe a Proxy.
type Options struct {
	Permits   permits.Issuer
	Patience  time.Duration // bounds each wait
	Authority *Authority
	// Tokens, unless empty, are the passwords of which a client must give one.
	Tokens *api.Tokens
	Guard  fetch.Guard
	// Upstream chooses a further proxy for a URL, or nil for none.
	Upstream func(*url.URL) (*url.URL, error)
	Log      *slog.Logger
}

// A Proxy serves one listener.
type Proxy struct {
	tokens    *api.Tokens
	authority *Authority
	sender    permits.Sender
	sites     *sites
	tunnels   *tunnels
	relay     httputil.ReverseProxy
	server    http.Server
	tally     tally
}

// New returns a Proxy that does nothing until Serve.
func New(o Options) *Proxy {
	p := &Proxy{tokens: o.Tokens, authority: o.Authority, sites: newSites(o.Guard, o.Upstream), tunnels: newTunnels()}
	p.sender = permits.Sender{Issuer: o.Permits, Base: p.sites, Patience: o.Patience, AlsoPasses: isSitesOwn403}
	// net/http logs a failed handshake, which is how a client that does not trust the authority shows.
	errorLog := slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn)
	p.relay = httputil.ReverseProxy{
		Rewrite: keepAsSent, Transport: roundTripFunc(p.send), ErrorHandler: answerFailure,
		BufferPool: &buffers{}, ErrorLog: errorLog,
	}
	p.server = http.Server{
		Handler: http.HandlerFunc(p.handle), ConnContext: withTunnel, ErrorLog: errorLog,
		ReadHeaderTimeout: headTimeout, IdleTimeout: idleTimeout, DisableGeneralOptionsHandler: true,
	}
	return p
}

// Serve answers clients until ctx ends, and then lets requests finish for a few seconds.
func (p *Proxy) Serve(ctx context.Context, clients net.Listener) error {
	failed := make(chan error, 2)
	go func() { failed <- p.server.Serve(clients) }()
	go func() { failed <- p.server.Serve(p.tunnels) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if p.server.Shutdown(closing) != nil {
		_ = p.server.Close()
	}
	p.sites.close()
	return err
}

// Seen returns what came of the requests so far, by source, the busiest first.
func (p *Proxy) Seen() []Seen { return p.tally.list() }

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	if t := tunnelOf(r); t != nil {
		p.serveTunnelled(w, r, t)
		return
	}
	switch {
	case r.Method != http.MethodConnect && !r.URL.IsAbs():
		refuse(w, http.StatusBadRequest, codeNotProxied, "this is a proxy, and serves no pages: name it in HTTP_PROXY and HTTPS_PROXY")
	case !p.authorized(r):
		w.Header().Set("Proxy-Authenticate", `Basic realm="heed"`)
		refuse(w, http.StatusProxyAuthRequired, codeUnauthorized, "the proxy wants one of its tokens as the password, as in http://heed:TOKEN@HOST:PORT")
	case r.Method == http.MethodConnect:
		p.openTunnel(w, r)
	default:
		p.forward(w, r)
	}
}

func (p *Proxy) authorized(r *http.Request) bool {
	if p.tokens.Empty() {
		return true
	}
	given := r.Header.Get("Proxy-Authorization")
	if scheme, token, _ := strings.Cut(given, " "); strings.EqualFold(scheme, "Bearer") {
		return p.tokens.Access(token) == api.FullAccess
	}
	_, password, _ := (&http.Request{Header: http.Header{"Authorization": {given}}}).BasicAuth()
	return p.tokens.Access(password) == api.FullAccess
}

// forward answers a request whose URL is absolute.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	if _, err := weburl.Parse(r.URL.String()); err != nil {
		refuse(w, http.StatusBadRequest, classify.CodeBadURL, err.Error())
		return
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		refuse(w, http.StatusNotImplemented, codeNoTunnel, "the proxy carries no WebSocket, since it could not pace one: name the host in NO_PROXY")
		return
	}
	r.Header.Del("Upgrade") // any other is only an offer, such as curl's of HTTP/2
	if err := keepBody(r); err != nil {
		refuse(w, http.StatusBadRequest, fetch.CodeBadRequest, "the request's body broke off: "+err.Error())
		return
	}
	w.Header()["Content-Type"] = nil // or net/http would guess one where the site gave none
	p.relay.ServeHTTP(w, r)
	dropForged(w.Header(), http.TrailerPrefix) // trailers go out when the handler returns
}

// keepBody reads ahead, and lets a body that ends within maxKeptBody be sent again.
func keepBody(r *http.Request) error {
	if r.ContentLength == 0 {
		return nil
	}
	start, err := io.ReadAll(io.LimitReader(r.Body, maxKeptBody+1))
	if err != nil {
		return err
	}
	r.Header.Del("Expect") // that read has answered it
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	r.GetBody = func() (io.ReadCloser, error) {
		if len(start) > maxKeptBody {
			return nil, errors.New("the proxy keeps none over 1 MiB")
		}
		return io.NopCloser(bytes.NewReader(start)), nil
	}
	return nil
}

// keepAsSent puts back what ReverseProxy takes out for a server's sake. Here it is the client's to send.
func keepAsSent(r *httputil.ProxyRequest) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := r.In.Header[name]; sent {
			r.Out.Header[name] = values
		}
	}
}

// send gets the final answer to a request.
func (p *Proxy) send(req *http.Request) (*http.Response, error) {
	resp, history, err := p.sender.Send(req.WithContext(httptrace.WithClientTrace(req.Context(), cleanInterim())))
	if failure, ok := errors.AsType[*permits.Error](err); ok {
		explainUnsendable(failure)
		p.tally.add(req.URL, history, failure.Code)
		return nil, failure
	}
	p.tally.add(req.URL, history, "")
	dropForged(resp.Header, "")
	dropForged(resp.Trailer, "")
	resp.Header.Set(classHeader, string(history.Classes[len(history.Classes)-1]))
	return resp, nil
}

// dropForged removes a site's own Heed-* fields, which a client would take for the proxy's. In h, each
// field's name follows prefix.
func dropForged(h http.Header, prefix string) {
	maps.DeleteFunc(h, func(name string, _ []string) bool { return strings.HasPrefix(name, prefix+"Heed-") })
}

// cleanInterim runs on each 1xx answer, ahead of the hook by which ReverseProxy passes that on.
func cleanInterim() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
		dropForged(http.Header(h), "")
		return nil
	}}
}

// isSitesOwn403 tells a 403 that is only its status from one that holds a challenge.
func isSitesOwn403(r permit.Ruling) bool {
	return r.Code == classify.CodeForStatus(http.StatusForbidden)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

const bufferSize = 32 << 10

// buffers spares ReverseProxy an allocation for each answer.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
