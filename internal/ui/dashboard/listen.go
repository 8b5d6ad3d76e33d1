package dashboard

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/heed/heed/internal/api"
)

// Listen opens the address of a dashboard that stands alone. One that is open to other machines needs a token.
func Listen(address string, tokens *api.Tokens) (net.Listener, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("want an address such as 127.0.0.1:8080: %w", err)
	}
	if tokens.Empty() && !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is open to other machines, so the dashboard needs a token: set HEED_TOKEN, or listen on 127.0.0.1", address)
	}
	return net.Listen("tcp", addr.String())
}

// Serve serves a dashboard until stop is called, which closes the listener.
func Serve(listener net.Listener, pages http.Handler) (stop func() error) {
	server := &http.Server{
		Handler: pages, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // a run does not fail for want of its dashboard
	return func() error {
		defer serving.Wait()
		return server.Close()
	}
}
