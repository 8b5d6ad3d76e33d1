package dashboard

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/heed/heed/internal/scheduler"
)

// admit answers a request that may not go on, and reports whether it may.
func (s *server) admit(w http.ResponseWriter, r *http.Request) bool {
	if s.Tokens.Empty() {
		// A web page could point a name of its own at this machine, and read the answers.
		host := (&url.URL{Host: r.Host}).Hostname()
		if ip, _ := netip.ParseAddr(host); ip.IsLoopback() || strings.EqualFold(host, "localhost") {
			return true
		}
		http.Error(w, "With no token set, the dashboard answers only as localhost or a loopback address.", http.StatusForbidden)
		return false
	}
	if _, password, _ := r.BasicAuth(); s.Tokens.Accepts(password) {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="heed", charset="UTF-8"`)
	http.Error(w, "Give any user name, and HEED_TOKEN as the password.", http.StatusUnauthorized)
	return false
}

// forwardedHeader keeps two schedulers that each think the other leads from passing a request round.
const forwardedHeader = "Heed-Forwarded"

// toLeader uses no proxy from the environment: the leader is a neighbour.
var toLeader = &http.Transport{
	DialContext:           (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
	ResponseHeaderTimeout: time.Minute,
	IdleConnTimeout:       time.Minute,
}

// forward passes a request on to the leader, or returns why not before it has written anything.
func (s *server) forward(w http.ResponseWriter, r *http.Request, address string) error {
	leader, err := url.Parse(address)
	if address == "" || err != nil || r.Header.Get(forwardedHeader) != "" {
		return scheduler.ErrNotLeading
	}
	proxy := httputil.ReverseProxy{
		Transport: toLeader,
		ErrorLog:  slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(leader)
			p.Out.Header.Set(forwardedHeader, "1")
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
			err = fmt.Errorf("%w: the last leader does not answer: %w", scheduler.ErrNotLeading, cause)
		},
	}
	proxy.ServeHTTP(w, r)
	return err
}
