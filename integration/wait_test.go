//go:build unix

package integration

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

// oneByOne leaves no request in flight beside the one that is told to wait, so none may follow it.
const oneByOne = "defaults: {rate: 20/s, concurrency: 1, robots: ignore}"

// served is how many requests a throttling site takes, the last of which it tells to wait.
const served = 5

func throttling(t *testing.T, retryAfter func() string) *site {
	var requests atomic.Int32
	return newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) != served {
			testkit.Page(w, r)
			return
		}
		w.Header().Set("Retry-After", retryAfter())
		http.Error(w, "slow down", http.StatusTooManyRequests)
	})
}

// longWait is past every cap, cool-down and deadline of the default config.
const longWait = 48 * time.Hour

func inSeconds(d time.Duration) func() string {
	return func() string { return strconv.Itoa(int(d.Seconds())) }
}

// wantSilence checks that a throttling site has heard nothing more, and is not to before its time.
func (s *site) wantSilence(when string, until time.Time) {
	s.t.Helper()
	s.wantTotal(when, served)
	if due := s.Hits()[served-1].At.Add(longWait - time.Second); until.Before(due) { // an HTTP date has whole seconds
		s.t.Errorf("%s, the wait ends at %v, and the site asked for %v", when, until, due)
	}
}

// wantWaited checks that a throttling site had its silence, and that only the throttled page was repeated.
func (s *site) wantWaited(wait time.Duration) {
	s.t.Helper()
	hits := s.Hits()
	if gap := hits[served].At.Sub(hits[served-1].At); gap < wait {
		s.t.Errorf("the next request came after %v, and the site asked for %v", gap, wait)
	}
	s.wantRepeats(1)
}

func TestRetryAfterOutlivesRestartsAndReloads(t *testing.T) {
	t.Parallel()
	s := throttling(t, inSeconds(longWait))
	f := newFleet(t, oneByOne).start(2)
	f.submit("job", s.URLs("/page/", 20))
	silent := func(when string) {
		f.prove(strings.ReplaceAll(when, " ", "-"))
		s.wantSilence(when, f.awaitWait(s, "paused").Until)
	}
	f.awaitWait(s, "paused")

	f.submit("second", s.URLs("/other/", 5))
	silent("with a second job")

	f.configure("defaults: {rate: 50/s, retry: {throttled: {base: 10ms, cap: 10ms}}}")
	watch(f, "/sources/"+s.source(), "the reload", func(a apiSource) bool { return a.Ceiling == 50 })
	silent("after a reload")

	f.configure("defaults: {rate: fast}")
	watch(f, "/fleet", "the bad config to be reported", func(a apiFleet) bool { return strings.Contains(a.ConfigError, "fast") })
	silent("after a bad reload")

	f.configure(oneByOne)
	f.schedulers[0].restart()
	silent("with a new scheduler")

	f.startRedis()
	silent("with an empty Redis")

	f.restartAll("job")
	silent("with a new fleet")
}

func TestRetryAfterOutlivesRenamingItsSource(t *testing.T) {
	t.Parallel()
	s := throttling(t, inSeconds(longWait))
	f := newFleet(t, oneByOne).start(1)
	f.submit("job", s.URLs("/page/", 20))
	f.awaitWait(s, "paused")

	// Giving a host a source of its own, to slow it down, is what a user does on being throttled.
	f.configure(oneByOne + "\nsources: {shop: {hosts: [\"" + s.source() + "\"], rate: 7/s}}")
	watch(f, "/sources/shop", "the reload", func(a apiSource) bool { return a.Ceiling == 7 })
	f.prove("proof")
	s.wantSilence("under its new name", watch(f, "/sources/shop", "the source", func(apiSource) bool { return true }).Wait.Until)
}

func TestWorkGoesOnWhenTheWaitIsOver(t *testing.T) {
	t.Parallel()
	const wait = 8 * time.Second
	s := throttling(t, inSeconds(wait))
	// The wait is longer than the deadline, whose clock it must stop.
	f := newFleet(t, "defaults: {rate: 20/s, concurrency: 1, robots: ignore, retry: {deadline: 5s}}").start(3)
	urls := s.URLs("/page/", 20)
	f.submit("job", urls)
	s.WaitHits(served)
	f.schedulers[0].restart()

	f.finish("job").wantCompleted(urls)
	s.wantWaited(wait)
}

func TestRetryAfterOutlivesALocalRun(t *testing.T) {
	t.Parallel()
	s := throttling(t, func() string { return time.Now().Add(longWait).UTC().Format(http.TimeFormat) })
	urls := s.URLs("/page/", 20)
	r := newLocalRun(t, oneByOne, urls)
	first := r.start("--max-time", "1h")
	first.WaitOutput("HTTP 429")
	first.Kill()

	s.wantSilence("on resuming", r.deliver(4).results[urls[served]].NextAt)
	s.wantSilence("with --fresh", r.deliver(4, "--fresh").results[urls[0]].NextAt)
}

func TestWaitingIsFree(t *testing.T) {
	t.Parallel()
	const waiting, mostBytesEach = 20_000, 500
	s := throttling(t, inSeconds(longWait))
	f := newFleet(t, oneByOne).start(0)
	f.addWorker("--slots", "1")
	empty := f.redisMemory()
	f.submit("backlog", s.URLs("/page/", waiting))
	f.awaitWait(s, "paused")
	watch(f, "/fleet", "no slot to be wanted or busy", func(a apiFleet) bool {
		return a.SlotsWanted == 0 && len(a.Workers) == 1 && a.Workers[0].Busy == 0
	})
	if each := (f.redisMemory() - empty) / waiting; each > mostBytesEach {
		t.Errorf("a waiting task takes %d bytes of Redis, want at most %d", each, mostBytesEach)
	}
	f.prove("settle") // by its end, the tickets that the pause overtook have come back

	var other *site
	commands := f.monitorRedis(func() {
		other = f.prove("proof") // through the only slot
		time.Sleep(3 * time.Second)
	})
	names := func(s *site) func(string) bool {
		return func(command string) bool { return strings.Contains(command, s.source()) }
	}
	if !slices.ContainsFunc(commands, names(other)) {
		t.Fatal("no command names the source that was fetched, so this test can tell nothing")
	}
	if i := slices.IndexFunc(commands, names(s)); i >= 0 {
		t.Errorf("the waiting source makes traffic: %s", commands[i])
	}
	s.wantTotal("while it waits", served)
}

func (f *fleet) redisMemory() (bytes int) {
	f.t.Helper()
	_, figure, _ := strings.Cut(f.tellRedis("INFO memory"), "used_memory:")
	_, err := fmt.Sscan(figure, &bytes)
	check(f.t, err)
	return bytes
}

// monitorRedis returns the commands that Redis runs meanwhile, those of its scripts included.
func (f *fleet) monitorRedis(meanwhile func()) (commands []string) {
	f.t.Helper()
	conn, err := net.Dial("tcp", f.redisAddr)
	check(f.t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "MONITOR\r\n")
	check(f.t, err)
	replies := bufio.NewReader(conn)
	_, err = replies.ReadString('\n')
	check(f.t, err)

	meanwhile()
	f.tellRedis("ECHO end-of-monitoring")
	for {
		line, err := replies.ReadString('\n')
		check(f.t, err)
		if strings.Contains(line, "end-of-monitoring") {
			return commands
		}
		commands = append(commands, line)
	}
}
