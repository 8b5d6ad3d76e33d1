// Package service is what heed's programs share around their work: settings from flags and the
// environment, signals and exit codes; and, for the scheduler and the worker, their connections,
// logs, probes and metrics.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/redisconn"
)

const (
	headerTimeout   = 10 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 5 * time.Second
	maxHeaderBytes  = 64 << 10
)

// A Service is a running member of a fleet, with all that it is connected to.
type Service struct {
	Log    *slog.Logger
	Ledger *ledger.Ledger
	Store  store.Store
	// Metrics is served at /metrics, and Mux on the same address. Add to both before Serve.
	Metrics *prometheus.Registry
	Mux     *http.ServeMux

	redis    *redisconn.Conn
	listener *net.TCPListener
}

// Open connects to Redis and the store, and takes the address to listen on. The caller must call Close.
func Open(ctx context.Context, set Settings) (_ *Service, err error) {
	target, err := redisconn.Parse(set.Redis)
	if err != nil {
		return nil, exit.Usagef("--redis: %w", err)
	}
	s := &Service{Log: set.Log, Metrics: prometheus.NewRegistry(), Mux: http.NewServeMux()}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	s.listener, err = net.ListenTCP("tcp", set.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	s.Store, err = store.Open(ctx, set.Store)
	if errors.Is(err, store.ErrBadURL) {
		return nil, exit.Usagef("--store: %w", err)
	} else if err != nil {
		return nil, err
	}
	if warning := store.Probe(ctx, s.Store); warning != "" {
		s.Log.Warn(warning)
	}
	s.redis, err = redisconn.Open(ctx, target.OnConnect(ledger.DetectFailover))
	if err != nil {
		return nil, err
	}
	s.Ledger, err = ledger.Open(ctx, s.redis.Client)
	if err != nil {
		return nil, err
	}
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return s, nil
}

// Close releases what Open took.
func (s *Service) Close() {
	if s.listener != nil {
		_ = s.listener.Close()
	}
	if s.redis != nil {
		_ = s.redis.Close()
	}
}

// URL is where the fleet's other members reach this one. One that listens on every interface is
// taken to be reachable on the one that leads to Redis.
func (s *Service) URL() string {
	addr, _ := netip.ParseAddrPort(s.listener.Addr().String())
	if ip := s.redis.LocalIP(); addr.Addr().IsUnspecified() && ip.IsValid() {
		addr = netip.AddrPortFrom(ip, addr.Port())
	}
	return "http://" + addr.String()
}

// Serve answers HTTP for as long as run takes, which is until ctx ends and what is in flight has finished.
func (s *Service) Serve(ctx context.Context, run func(context.Context) error, ready func() bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.Mux.Handle("GET /healthz", probe(func() bool { return true }))
	s.Mux.Handle("GET /readyz", probe(func() bool { return ctx.Err() == nil && ready() }))
	s.Mux.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{}))
	server := &http.Server{
		Handler: s.Mux, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: idleTimeout, WriteTimeout: idleTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
	}
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(s.listener)
		stop()
	}()
	s.Log.Info("started", "listen", s.listener.Addr().String(), "version", version.String())

	err := run(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close()
	}
	if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
		return serveErr
	}
	s.Log.Info("stopped")
	return err
}

func probe(passes func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !passes() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}
