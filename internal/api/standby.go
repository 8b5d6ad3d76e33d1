package api

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/heed/heed/internal/scheduler"
)

// forwardedHeader marks a request that a standby has passed on, so that two schedulers which each
// think the other leads cannot pass it round.
const forwardedHeader = "Heed-Forwarded"

// toLeader uses no proxy from the environment: the leader is a neighbour.
var toLeader = &http.Transport{
	DialContext:           (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
	ResponseHeaderTimeout: stallTimeout,
	IdleConnTimeout:       stallTimeout,
	MaxIdleConnsPerHost:   16,
}

// onLeader makes a handler the leader's: a standby passes its requests on.
func (s *server) onLeader(handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if leader, self := s.Scheduler.Leader(); !self {
			return Forward(w, r, leader, s.Log)
		}
		return handle(w, r)
	}
}

// Forward passes a request on to the leader at address, or returns why not before it has written anything.
func Forward(w http.ResponseWriter, r *http.Request, address string, log *slog.Logger) error {
	leader, err := url.Parse(address)
	if address == "" || err != nil || r.Header.Get(forwardedHeader) != "" {
		return scheduler.ErrNotLeading
	}
	proxy := httputil.ReverseProxy{
		Transport: toLeader,
		ErrorLog:  slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(leader)
			// The leader's pages must see the address that the user came to.
			p.Out.Host = p.In.Host
			for _, name := range []string{"X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-For"} {
				p.Out.Header[name] = p.In.Header[name]
			}
			p.Out.Header.Set(forwardedHeader, "1")
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
			err = invalid(cause)
			if !errors.Is(err, errTooLarge) {
				err = problem(scheduler.ErrNotLeading, "%v: the last leader does not answer: %v", scheduler.ErrNotLeading, cause)
			}
		},
	}
	proxy.ServeHTTP(w, r)
	return err
}
