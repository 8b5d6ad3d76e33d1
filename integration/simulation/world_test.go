package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/slow"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

const (
	schedulers, workers = 2, 2
	rate, concurrency   = 4, 2 // of each site
	historyLines        = 400
)

// With one attempt for transport failures, a task fails if any fault of the fleet's is charged to it.
var settings = fmt.Sprintf(`
allow_networks: [127.0.0.0/8]
retention: 10m
defaults:
  rate: %d/s
  concurrency: %d
  follow: {depth: 1}
  retry: {budget: 100%%, transport: {attempts: 1}}
`, rate, concurrency)

// A world is one fleet, and all that is around it.
type world struct {
	t     *testing.T
	seed  uint64
	began time.Time
	redis *redisServer
	disk  *disk
	web   *web

	ctx      context.Context // ends when the world does
	end      context.CancelFunc
	running  sync.WaitGroup
	auditing slow.Mutex // is locked while the store is damaged, and shared by users who read a job and delete it

	mu        sync.Mutex
	luck      *rand.Rand // for what befalls single calls, which come in no fixed order
	config    *config.Config
	processes []*process // the latest of each name: the schedulers, then the workers
	history   []string
	broken    int // promises
}

// newWorld starts a fleet. With remote set it takes its store for S3, and saves less often.
func newWorld(t *testing.T, seed uint64, remote bool) *world {
	w := &world{t: t, seed: seed, began: time.Now(), luck: rand.New(rand.NewPCG(seed, 0))}
	w.ctx, w.end = context.WithCancel(context.Background())
	w.redis, w.disk, w.web = newRedisServer(), &disk{Store: storetest.Folder(t), remote: remote}, newWeb(w)
	w.config = w.parse(settings)
	w.processes = make([]*process, schedulers+workers)
	for i := range w.processes {
		w.start(i)
	}
	return w
}

// close stops every process. synctest then fails the test if any has left a goroutine behind.
func (w *world) close() {
	w.end()
	for _, p := range w.all() {
		p.stop()
	}
	w.running.Wait()
	time.Sleep(time.Hour) // for Asynq's servers to give up
	w.web.close()
	w.redis.close()
	if w.t.Failed() {
		w.t.Logf("what led up to it:\n%s", strings.Join(w.history, "\n"))
	}
}

func (w *world) parse(yaml string) *config.Config {
	c, err := config.Parse("simulation", []byte(yaml), config.Overrides{})
	if err != nil {
		panic(err)
	}
	return c
}

func (w *world) all() []*process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.processes)
}

// leader is a scheduler that believes it leads and can answer, or nil.
func (w *world) leader() *process {
	for _, p := range w.all()[:schedulers] {
		if s := p.scheduler.Load(); s != nil && !p.dead.Load() && !p.frozen.on() {
			if _, leads := s.Leader(); leads {
				return p
			}
		}
	}
	return nil
}

func (w *world) chance(oneIn int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.luck.IntN(oneIn) == 0
}

func (w *world) clock(t time.Time) string { return fmt.Sprintf("%.3fs", t.Sub(w.began).Seconds()) }

// note adds a line to the history, which ends at the first broken promise.
func (w *world) note(format string, args ...any) {
	line := w.clock(time.Now()) + " " + fmt.Sprintf(format, args...)
	w.mu.Lock()
	defer w.mu.Unlock()
	if *verbose {
		fmt.Println(line)
	} else if w.broken == 0 {
		w.history = append(w.history[max(len(w.history)-historyLines, 0):], line)
	}
}

// broke fails the test for a broken promise.
func (w *world) broke(promise, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.broken++
	if w.broken <= 5 {
		w.t.Errorf("%s %q is broken: %s", w.clock(time.Now()), promise, fmt.Sprintf(format, args...))
	}
}

// The promises of docs/architecture.md.
const (
	nothingLost  = "nothing is lost or faked"
	oneClient    = "the fleet is one client"
	neverEarly   = "never early"
	refusalHolds = "a refusal is an answer"
	rightBlame   = "blame goes to the right scope"
	waitingFree  = "waiting is free"
	noFetching   = "without Redis or the store, nobody fetches"
	workGoesOn   = "afterwards, work goes on by itself"
	missingSaid  = "what may be missing is said"
)

// logger writes a process's log into the history.
func (w *world) logger(name string) *slog.Logger {
	timeless := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(logWriter{w, name}, &slog.HandlerOptions{ReplaceAttr: timeless}))
}

type logWriter struct {
	world *world
	name  string
}

func (l logWriter) Write(line []byte) (int, error) {
	l.world.note("%s: %s", l.name, strings.TrimSpace(string(line)))
	return len(line), nil
}

// eventually reports whether a condition came to hold within so long.
func eventually(within time.Duration, holds func() bool) bool {
	for end := time.Now().Add(within); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

func keys(from store.Reader, prefix string) (all []string) {
	for key, err := range from.List(context.Background(), prefix) {
		if err == nil {
			all = append(all, key)
		}
	}
	return all
}

// An outage is a condition that comes and goes. The zero value has never been on.
type outage struct {
	mu          sync.Mutex
	from, until time.Time
}

// begin turns it on for at least d.
func (o *outage) begin(d time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	if !now.Before(o.until) {
		o.from = now
	}
	if now.Add(d).After(o.until) {
		o.until = now.Add(d)
	}
}

func (o *outage) left() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return time.Until(o.until)
}

func (o *outage) on() bool { return o.left() > 0 }

// within reports whether it was on at any time in the last d.
func (o *outage) within(d time.Duration) bool { return o.left() > -d }

// lasted is how long it has been on, or 0 if it is off.
func (o *outage) lasted() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !time.Now().Before(o.until) {
		return 0
	}
	return time.Since(o.from)
}

func (o *outage) waitOut() {
	for o.on() {
		time.Sleep(o.left())
	}
}
