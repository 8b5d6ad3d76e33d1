package heedhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"github.com/heed/heed/heedhttp"
	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/config"
)

// The site fails once, and the caller sees only the retry's answer.
func Example() {
	var asked atomic.Int32
	server, site, stop := demo(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_, _ = io.WriteString(w, `{"price": 12}`)
	})
	defer stop()

	transport, err := heedhttp.New(heedhttp.Options{Server: server, Token: os.Getenv("HEED_TOKEN")})
	if err != nil {
		log.Panic(err)
	}
	client := &http.Client{Transport: transport}

	resp, err := client.Get(site + "/products/1")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.Copy(os.Stdout, resp.Body)
	// Output: {"price": 12}
}

// A wait that is longer than the patience is not sat out. The error says when it ends.
func ExampleError() {
	server, site, stop := demo(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7200")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	defer stop()

	transport, err := heedhttp.New(heedhttp.Options{Server: server, Patience: time.Minute})
	if err != nil {
		log.Panic(err)
	}
	client := &http.Client{Transport: transport}

	for _, path := range []string{"/products/1", "/products/2"} {
		resp, err := client.Get(site + path)
		if e, ok := errors.AsType[*heedhttp.Error](err); ok {
			fmt.Println(e.Class, e.Code, e.Attempts, time.Until(e.RetryAt).Round(time.Hour))
		} else if err == nil {
			_ = resp.Body.Close()
		}
	}
	// Output:
	// throttled http_429 1 2h0m0s
	// throttled paused 0 2h0m0s
}

// Base keeps the program's own proxy, TLS and connection settings.
func ExampleOptions() {
	server, site, stop := demo(http.NotFound)
	defer stop()

	transport, err := heedhttp.New(heedhttp.Options{Server: server, Base: &http.Transport{MaxIdleConnsPerHost: 16}})
	if err != nil {
		log.Panic(err)
	}
	defer transport.CloseIdleConnections()

	resp, err := (&http.Client{Transport: transport}).Get(site + "/products/0")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = resp.Body.Close() }()
	fmt.Println(resp.Status)
	// Output: 404 Not Found
}

// demo starts a fleet and a site, and returns their URLs.
func demo(handler http.HandlerFunc) (server, site string, stop func()) {
	dir := must(os.MkdirTemp("", "heedhttp-"))
	fleet := must(local.Start(context.Background(), dir, local.Options{
		Config: must(config.Parse("demo", []byte("defaults: {"+quick+"}"), config.Overrides{})), StateDir: dir + "/state", Engine: local.Builtin,
	}))
	front := httptest.NewServer(api.New(api.Options{Scheduler: fleet.Scheduler, Tokens: &api.Tokens{}, Log: quiet}))
	shop := httptest.NewServer(handler)
	return front.URL, shop.URL, func() {
		shop.Close()
		front.Close()
		_ = errors.Join(fleet.Stop(), os.RemoveAll(dir))
	}
}
