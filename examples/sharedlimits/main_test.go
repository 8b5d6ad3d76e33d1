package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/breaker"
)

// underWay is how long a request may take from the gate to the site, on a busy machine.
const underWay = 700 * time.Millisecond

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_EXAMPLE") != "" {
		main()
		return
	}
	m.Run()
}

type arrival struct {
	at    time.Time
	retry bool
}

// A trial is three copies of the program, one Redis and one site.
type trial struct {
	*testing.T
	redis, source string
	copies        []*testkit.Process

	mu       sync.Mutex
	arrivals []arrival
	seen     map[string]bool
}

// start gives each copy pages of its own, at 10/s and so 2 retries a second. status answers the nth request.
func start(t *testing.T, pages int, status func(n int, retry bool) int) *trial {
	t.Parallel()
	tr := &trial{T: t, redis: testkit.Redis(t), seen: map[string]bool{}}
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		retry := tr.seen[r.URL.Path]
		code := status(len(tr.arrivals), retry)
		tr.arrivals, tr.seen[r.URL.Path] = append(tr.arrivals, arrival{time.Now(), retry}), true
		switch code {
		case http.StatusOK:
			testkit.Page(w, r)
		case http.StatusTooManyRequests:
			w.Header().Set("Retry-After", "3")
			fallthrough
		default:
			w.WriteHeader(code)
		}
	})
	tr.source = strings.TrimPrefix(site.URL, "http://")
	for i := range 3 {
		cmd := exec.Command(os.Args[0], append([]string{"-redis", tr.redis, "-rate", "10"}, site.URLs(fmt.Sprintf("/%d/", i), pages)...)...)
		cmd.Env = []string{"RUN_AS_EXAMPLE=1"}
		tr.copies = append(tr.copies, testkit.StartCommand(t, cmd))
	}
	return tr
}

// finish waits until each copy has got its last page.
func (tr *trial) finish() []arrival {
	for _, p := range tr.copies {
		code := p.Wait()
		if lines := strings.Split(strings.TrimSpace(p.Output()), "\n"); code != 0 || !strings.HasPrefix(lines[len(lines)-1], "ok ") {
			tr.Fatalf("a copy exited with %d: %s", code, p.Output())
		}
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.arrivals
}

func (tr *trial) wantSpread(arrivals []arrival, n int, gap time.Duration) {
	if took := arrivals[len(arrivals)-1].at.Sub(arrivals[0].at); len(arrivals) != n || took < time.Duration(n-1)*gap-underWay {
		tr.Errorf("%d requests came within %s; want %d, one every %s", len(arrivals), took, n, gap)
	}
}

func (tr *trial) wantSilence(arrivals []arrival, from time.Time, length time.Duration) {
	for _, a := range arrivals {
		if since := a.at.Sub(from); since > underWay && since < length {
			tr.Errorf("a request came %s into a silence of %s", since, length)
		}
	}
}

func TestOneRate(t *testing.T) {
	tr := start(t, 10, func(int, bool) int { return http.StatusOK })
	tr.wantSpread(tr.finish(), 30, 100*time.Millisecond)
}

func TestOnePause(t *testing.T) {
	const throttled = 5
	tr := start(t, 10, func(n int, _ bool) int {
		if n == throttled {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
	arrivals := tr.finish()
	tr.wantSilence(arrivals, arrivals[throttled].at, 3*time.Second)
}

func TestOneRetryBudget(t *testing.T) {
	tr := start(t, 3, func(_ int, retry bool) int {
		if retry {
			return http.StatusOK
		}
		return http.StatusBadGateway
	})
	var retries []arrival
	for _, a := range tr.finish() {
		if a.retry {
			retries = append(retries, a)
		}
	}
	tr.wantSpread(retries, 9, 500*time.Millisecond)
}

func TestOneCircuit(t *testing.T) {
	var firsts int
	var opened time.Time
	tr := start(t, 8, func(_ int, retry bool) int {
		if firsts == 5 && time.Since(opened) > underWay {
			return http.StatusOK
		}
		if !retry && firsts < 5 { // the fifth opens it, whichever copies sent them
			firsts, opened = firsts+1, time.Now()
		}
		return http.StatusBadGateway
	})
	rdb := redis.NewClient(&redis.Options{Addr: tr.redis})
	defer func() { _ = rdb.Close() }()
	is := func(want breaker.State) func() bool {
		return func() bool {
			state, _ := breaker.NewShared(rdb, breaker.Settings{}).State(t.Context(), tr.source)
			return state == want
		}
	}
	testkit.Eventually(t, "the circuit to open", is(breaker.Open))
	arrivals := tr.finish()
	tr.wantSilence(arrivals, opened, 3*time.Second)
	testkit.Eventually(t, "the circuit to close", is(breaker.Closed))
}
