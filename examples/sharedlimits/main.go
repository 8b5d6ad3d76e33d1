// Command sharedlimits fetches URLs with nothing of heed but its packages. However many copies run
// against one Redis, each host sees one client: one rate, one pause, one retry budget and one circuit.
//
//	go run ./examples/sharedlimits -redis localhost:6379 -rate 5 URL...
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

const attempts = 3

// A redirect is another request, which would need a turn of its own.
var client = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type fetcher struct {
	limiter  *ratelimit.Limiter
	circuits *breaker.Shared
	limits   ratelimit.Limits
}

func main() {
	address := flag.String("redis", "localhost:6379", "the Redis that the copies share")
	rate := flag.Float64("rate", 1, "requests a second to each host, from all copies together")
	flag.Parse()

	rdb := redis.NewClient(&redis.Options{Addr: *address, ContextTimeoutEnabled: true})
	f := fetcher{
		limiter:  ratelimit.NewLimiter(rdb),
		circuits: breaker.NewShared(rdb, breaker.Settings{Failures: 5, Successes: 1, Cooldown: 3 * time.Second, MaxCooldown: time.Minute}),
		limits:   ratelimit.Limits{Rate: *rate, Slots: 4, RetryRate: *rate / 5},
	}
	for _, url := range flag.Args() {
		verdict, err := f.fetch(context.Background(), url)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(verdict.Class, url)
	}
	f.limiter.Close()
}

// fetch tries a URL until its answer is one that no retry would change.
func (f fetcher) fetch(ctx context.Context, url string) (verdict classify.Verdict, err error) {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return verdict, err
	}
	for sent := 0; sent < attempts; {
		verdict, err = f.attempt(ctx, req, sent > 0)
		var open *breaker.OpenError
		var stop *ratelimit.Stop
		switch {
		case errors.As(err, &open), errors.As(err, &stop): // nothing was sent
			time.Sleep(250 * time.Millisecond)
		case err == nil && (failed(verdict) || verdict.Class == classify.Throttled):
			sent++
		default:
			return verdict, err
		}
	}
	return verdict, nil
}

// attempt sends one request, when the circuit and the limits allow, and tells them how it went.
func (f fetcher) attempt(ctx context.Context, req *http.Request, retry bool) (verdict classify.Verdict, err error) {
	source := req.URL.Host
	call, err := f.circuits.Allow(ctx, source)
	if err != nil {
		return verdict, err
	}
	defer call.Cancel(ctx)
	turn, err := f.limiter.Acquire(ctx, ratelimit.Request{Source: source, Limits: f.limits, Retry: retry, Probe: call.Probe})
	if err != nil {
		return verdict, err
	}
	verdict, body := send(req.WithContext(turn.Context()))
	defer turn.Release(int64(len(body)))

	if verdict.Class == classify.Throttled || verdict.Wait > 0 {
		err = f.limiter.Pause(ctx, source, verdict.Wait)
	}
	return verdict, cmp.Or(err, call.Record(ctx, failed(verdict), retry))
}

func send(req *http.Request) (classify.Verdict, []byte) {
	resp, err := client.Do(req)
	if err != nil {
		return classify.JudgeError(err), nil
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 10<<20))
	if err != nil {
		return classify.JudgeError(err), body
	}
	return classify.Judge(classify.Response{
		Method: req.Method, Asked: req.URL, URL: req.URL, Status: resp.StatusCode, Header: resp.Header, Body: body, Received: time.Now(),
	}), body
}

// failed reports whether a verdict counts against the source.
func failed(v classify.Verdict) bool {
	return v.Class == classify.Server || v.Class == classify.Transport
}
