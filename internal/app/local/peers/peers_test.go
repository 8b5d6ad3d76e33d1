package peers

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

// A machine is a state folder, and a clock that the test moves.
type machine struct {
	t       *testing.T
	dir     string
	elapsed atomic.Int64
	asked   int
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return &machine{t: t, dir: t.TempDir() + "/running"}
}

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func (m *machine) now() time.Time       { return noon.Add(time.Duration(m.elapsed.Load())) }
func (m *machine) pass(d time.Duration) { m.elapsed.Add(int64(d)) }

// A run has one source, and asks for one of its hosts.
type run struct {
	*Gate
	m            *machine
	source, host string
}

func (m *machine) start(source, host string, limits dispatch.Limits) *run {
	g, err := join(m.dir, slog.New(slog.NewTextHandler(m.t.Output(), nil)), m.now)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = g.Close() })
	g.Exchange(dispatch.Orders{Tune: []dispatch.Tuning{{Source: source, Limits: limits}}})
	return &run{g, m, source, host}
}

func (m *machine) startAtShop(limits dispatch.Limits) *run {
	return m.start("shop.test", "shop.test", limits)
}

// ask returns the request's name, and the cause that stopped it, if any.
func (r *run) ask() (name string, cause ticket.Cause) {
	r.m.asked++
	name = fmt.Sprint(r.m.asked)
	if stop := r.Acquire(name, r.source, "https://"+r.host+"/page"); stop != nil {
		return name, stop.Cause
	}
	return name, ""
}

func (r *run) want(want ticket.Cause) (name string) {
	r.m.t.Helper()
	name, got := r.ask()
	if got != want {
		r.m.t.Fatalf("request %s at %v: got %q, want %q", name, r.m.now().Sub(noon), got, want)
	}
	return name
}

// race has the runs ask every 10 ms, always in one order, and counts what each sends. A request takes 50 ms.
func (m *machine) race(span time.Duration, runs ...*run) []int {
	const step, steps = 10 * time.Millisecond, 5
	sent, ends := make([]int, len(runs)), map[int][]func(){}
	for tick := range int(span/step) + steps {
		for _, end := range ends[tick] {
			end()
		}
		for i, r := range runs {
			if tick >= int(span/step) {
				break
			}
			if name, cause := r.ask(); cause == "" {
				sent[i]++
				ends[tick+steps] = append(ends[tick+steps], func() { r.Release(name, 0, 0) })
			}
		}
		m.pass(step)
	}
	return sent
}

func wantAbout(t *testing.T, sent []int, want ...int) {
	t.Helper()
	for i := range want {
		if sent[i] < want[i]-1 || sent[i] > want[i]+1 {
			t.Fatalf("the runs sent %v, want about %v", sent, want)
		}
	}
}

func TestTheStrictestPaceIsSharedEvenlyWhileBothUseIt(t *testing.T) {
	m := newMachine(t)
	fast, slow := m.startAtShop(dispatch.Limits{Rate: 20, Slots: 8}), m.startAtShop(dispatch.Limits{Rate: 10, Slots: 8})
	wantAbout(t, m.race(2*time.Second, fast, slow), 10, 10)
	if others := fast.Exchange(dispatch.Orders{})["shop.test"]; others < 9 || others > 11 {
		t.Errorf("the fast run heard of %d requests of the other's", others)
	}
	m.pass(time.Minute)
	wantAbout(t, m.race(time.Second, fast), 20)
}

func TestOneSlotGoesRound(t *testing.T) {
	m := newMachine(t)
	wide, narrow := m.startAtShop(dispatch.Limits{Rate: 1000, Slots: 8}), m.startAtShop(dispatch.Limits{Rate: 1000, Slots: 1})
	narrow.Release(narrow.want(""), 0, 0)
	wantAbout(t, m.race(time.Second, wide, narrow), 10, 10)
}

func TestTheLowestBandwidthHoldsForAll(t *testing.T) {
	m := newMachine(t)
	narrow := m.startAtShop(dispatch.Limits{Rate: 1000, Slots: 8, Bandwidth: 1000})
	narrow.Release(narrow.want(""), 2000, time.Second)
	free := m.startAtShop(dispatch.Limits{Rate: 1000, Slots: 8})
	free.want(ticket.OverTraffic)
	m.pass(time.Second)
	free.Release(free.want(""), 3000, 0)
	m.pass(2 * time.Second)
	narrow.want(ticket.OverTraffic)
	m.pass(time.Second)
	narrow.Release(narrow.want(""), 0, 0)

	m.pass(time.Minute) // the narrow one is done with the source
	free.Release(free.want(""), 1<<20, 0)
	free.want("")
}

func TestANewcomerFindsWhatALoneRunHasUsed(t *testing.T) {
	m := newMachine(t)
	limits := dispatch.Limits{Rate: 1000, Slots: 1, Volume: 3, VolumeSpan: time.Hour}
	first := m.startAtShop(limits)
	first.Cancel(first.want(""))
	name := first.want("")
	first.Pause("shop.test", time.Minute)
	if records, _ := os.ReadDir(m.dir + "/records"); len(records) != 0 {
		t.Error("a run that is alone wrote a record")
	}

	second := m.startAtShop(dispatch.Limits{Rate: 1000, Slots: 8})
	second.want(ticket.Paused)
	m.pass(time.Minute)
	second.want(ticket.Full)
	first.Release(name, 0, 0)
	second.Release(second.want(""), 0, 0)
	second.Release(second.want(""), 0, 0)
	second.want(ticket.OverVolume)
	m.pass(time.Hour)
	second.want("")

	if info, err := os.Stat(m.dir); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the folder: %v, %v", info, err)
	}
}

func TestAKilledRunLeavesItsPauseAndNothingElse(t *testing.T) {
	m := newMachine(t)
	killed, survivor := m.startAtShop(dispatch.Limits{Rate: 1, Slots: 1}), m.startAtShop(dispatch.Limits{Rate: 1000, Slots: 1})
	killed.want("")
	killed.Pause("shop.test", time.Second)
	if err := killed.folder.life.Unlock(); err != nil { // as the kernel does
		t.Fatal(err)
	}
	survivor.look()
	survivor.want(ticket.Paused)
	m.pass(time.Second)
	survivor.Release(survivor.want(""), 0, 0)
	survivor.want("")
}

func TestARunSaysWhenASuspendedOneKeepsTheLock(t *testing.T) {
	m := newMachine(t)
	limits := dispatch.Limits{Rate: 1000, Slots: 8}
	suspended, waiting := m.startAtShop(limits), m.startAtShop(limits)
	for _, r := range []*run{suspended, waiting} { // from here on, only the test looks
		r.stop()
	}
	var log bytes.Buffer
	waiting.log = slog.New(slog.NewTextHandler(&log, nil))
	if err := suspended.folder.lock.Lock(); err != nil {
		t.Fatal(err)
	}

	waiting.want(ticket.Full)
	waiting.look()
	if log.Len() > 0 {
		t.Errorf("a short wait was logged: %s", &log)
	}
	m.pass(frozenAfter)
	waiting.look()
	if !strings.Contains(log.String(), errStuck.Error()) {
		t.Errorf("after a long wait the log has %q", &log)
	}

	if err := suspended.folder.lock.Unlock(); err != nil {
		t.Fatal(err)
	}
	waiting.want("")
}

func TestRunsMeetAtAHostOrAtANamedSource(t *testing.T) {
	m := newMachine(t)
	limits := dispatch.Limits{Rate: 1, Slots: 8}
	m.start("api", "a.shop.test", limits).want("")
	m.start("a.shop.test", "a.shop.test", limits).want(ticket.Paced)
	m.start("api", "b.shop.test", limits).want(ticket.Paced)
	m.start("api", "unrelated.test", limits).want("")
}

// startInGroup starts a run whose one host has loose limits, and is in a group.
func (m *machine) startInGroup(host string, group dispatch.Limits) *run {
	r := m.start(host, host, dispatch.Limits{Rate: 1000, Slots: 8, Groups: "@platform"})
	r.Exchange(dispatch.Orders{Tune: []dispatch.Tuning{{Source: "@platform", Limits: group}}})
	return r
}

func TestRunsAtDifferentHostsShareTheirGroup(t *testing.T) {
	m := newMachine(t)
	group := dispatch.Limits{Rate: 10, Slots: 8}
	first, second := m.startInGroup("a.test", group), m.startInGroup("b.test", group)
	outside := m.start("c.test", "c.test", dispatch.Limits{Rate: 20, Slots: 8})
	wantAbout(t, m.race(2*time.Second, first, second, outside), 10, 10, 40)
	if others := first.Exchange(dispatch.Orders{}); others["@platform"] < 9 || others["a.test"] != 0 {
		t.Errorf("the first run heard of %v", others)
	}

	m.pass(time.Second)
	first.Exchange(dispatch.Orders{Tune: []dispatch.Tuning{{Source: "@platform", Limits: group, PausedUntil: m.now().Add(time.Minute)}}})
	second.want(ticket.Paused)
	outside.want("")
}

func TestAPausedHostKeepsNobodyFromItsGroup(t *testing.T) {
	m := newMachine(t)
	group := dispatch.Limits{Rate: 10, Slots: 8}
	paused, other := m.startInGroup("a.test", group), m.startInGroup("b.test", group)
	paused.Pause("a.test", time.Minute)
	wantAbout(t, m.race(2*time.Second, paused, other), 0, 20)
}
