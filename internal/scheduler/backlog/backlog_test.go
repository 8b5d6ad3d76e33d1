package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

func parse(t testing.TB, yaml string) *config.Config {
	t.Helper()
	c, err := config.Parse("test", []byte(yaml), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// newBacklog makes one that keeps as few pages as can be, and at most so many lanes, in memory.
func newBacklog(t testing.TB, lanes int) *Backlog {
	before := lanesInMemory
	lanesInMemory = lanes
	b := New(&Disk{dir: t.TempDir()}, parse(t, ""))
	t.Cleanup(func() {
		lanesInMemory = before
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func page(host, n int) journal.Task {
	t := tasks.Task{URL: fmt.Sprintf("https://h%d.example/%d", host, n)}
	return journal.Task{ID: t.ID(), Task: t, Line: n + 1}
}

func add(b *Backlog, t journal.Task) bool {
	File(b.config, &t)
	return b.Add(&t, t.Encode())
}

// drain takes every task that waits, as a new planner would find them: by source, retries first.
func drain(b *Backlog) map[string][]*Task {
	var attached []*Lane
	for source, ok := b.NextDormant(); ok; source, ok = b.NextDormant() {
		l := b.Attach(source)
		for l.Unfiled() {
			l.Refile(7)
		}
		attached = append(attached, l)
	}
	all := map[string][]*Task{}
	for _, l := range attached {
		for _, take := range []func() *Task{l.TakeRetry, l.Take} {
			for t := take(); t != nil; t = take() {
				all[l.source] = append(all[l.source], t)
			}
		}
	}
	return all
}

func TestOrderOfALane(t *testing.T) {
	b, random := newBacklog(t, 100), rand.New(rand.NewPCG(1, 2))
	var want []journal.Task
	for n := range 6000 {
		task := page(0, n)
		task.Priority, task.Body = random.IntN(50), strings.Repeat("x", random.IntN(3)*400)
		add(b, task)
		want = append(want, task)
	}
	want = slices.DeleteFunc(want, func(task journal.Task) bool {
		ends := random.IntN(3) == 0
		if ends {
			b.Apply(journal.Step{ID: task.ID, Outcome: tasks.Failed})
		}
		return ends
	})
	slices.SortStableFunc(want, func(x, y journal.Task) int { return cmp.Compare(y.Priority, x.Priority) })
	l := b.Attach("h0.example")
	for len(want) > 0 {
		var got *Task
		next := want[0]
		if random.IntN(4) > 0 {
			got, want = l.Take(), want[1:]
		} else {
			got, next, want = l.TakeLast(), want[len(want)-1], want[:len(want)-1]
		}
		if got == nil || got.ID != next.ID || got.Body != next.Body {
			t.Fatalf("with %d left, took %+v, want %s; %v", len(want), got, next.URL, b.Err())
		}
	}
	if l.Take() != nil {
		t.Error("a task is left")
	}
}

// A standing is the model of one task.
type standing struct {
	journal.Task
	outcome         tasks.Outcome
	round, attempts int
	retry           bool
}

// TestAgreesWithAModel plays steps, repeats of them, takeovers and changes of config, with most lanes on disk.
func TestAgreesWithAModel(t *testing.T) {
	configs := []*config.Config{
		parse(t, ""), parse(t, "sources: {low: {hosts: [h0.example, h1.example, h2.example]}}"),
		parse(t, "sources: {low: {hosts: [h0.example]}, path: {hosts: [h1.example/1, h30.example]}}"),
	}
	for seed := range uint64(4) {
		b, random := newBacklog(t, 8), rand.New(rand.NewPCG(seed, 0))
		var model []*standing
		var played []journal.Step
		attempts := 0
		apply := func(s journal.Step) {
			played = append(played, s)
			b.Apply(s)
		}
		for n := range 12_000 {
			s := &standing{Task: page(random.IntN(60), n), outcome: tasks.Deferred}
			if random.IntN(3) == 0 || len(model) == 0 {
				s.Priority = random.IntN(100) / 99
				model = append(model, s)
				apply(journal.Step{ID: s.ID, Found: &s.Task})
				continue
			}
			s = model[random.IntN(len(model))]
			switch draw := random.IntN(1000); {
			case draw < 3:
				b.Reset()
				b.Configure(configs[random.IntN(len(configs))])
			case draw < 50:
				if l := b.Attach(fmt.Sprintf("h%d.example", random.IntN(60))); l != nil {
					l.Refile(random.IntN(5))
					l.Take()
				}
			case draw < 100:
				b.Take(s.ID, s.attempts+1)
			case draw < 200:
				b.Apply(played[random.IntN(len(played))])
			case s.outcome != tasks.Deferred:
				s.outcome, s.round, s.retry = tasks.Deferred, s.round+1, false
				apply(journal.Step{ID: s.ID, Round: s.round, Reopened: true})
			default:
				s.attempts, s.retry, attempts = s.attempts+1, true, attempts+1
				step := journal.Step{ID: s.ID, Round: s.round, Attempt: s.attempts}
				if draw < 600 {
					step.Waiting = &journal.Attempt{Number: s.attempts, NextAt: time.Unix(int64(1e9+random.IntN(4)), 0)}
				} else {
					s.outcome = []tasks.Outcome{tasks.Completed, tasks.Failed, tasks.Excluded}[draw%3]
					step.Outcome = s.outcome
				}
				apply(step)
			}
		}
		b.Reset()
		checkAgainst(t, b, model, attempts)
	}
}

func checkAgainst(t *testing.T, b *Backlog, model []*standing, attempts int) {
	t.Helper()
	waiting := map[tasks.ID]*Task{}
	for source, all := range drain(b) {
		for _, task := range all {
			if waiting[task.ID] != nil || task.Source != source {
				t.Fatalf("%s of %s came out of %s, or twice", task.URL, task.Source, source)
			}
			waiting[task.ID] = task
		}
	}
	var want journal.Counts
	for _, s := range model {
		want.Add(s.outcome, 1)
		File(b.config, &s.Task)
		got := waiting[s.ID]
		if (got != nil) != (s.outcome == tasks.Deferred) ||
			got != nil && (got.Source != s.Source || got.Round != s.round || got.Attempts != s.attempts || (got.Last != nil) != s.retry) {
			t.Fatalf("got %+v, want %+v; %v", got, s, b.Err())
		}
	}
	if b.Counts() != want || b.Attempts() != attempts {
		t.Errorf("%+v with %d attempts, want %+v with %d", b.Counts(), b.Attempts(), want, attempts)
	}
}

func TestRetriesComeOutByTime(t *testing.T) {
	b, noon := newBacklog(t, 100), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for n, wait := range []time.Duration{30 * time.Minute, 10 * time.Minute, 20 * time.Minute} {
		add(b, page(0, n))
		b.Apply(journal.Step{ID: page(0, n).ID, Attempt: 1, Waiting: &journal.Attempt{NextAt: noon.Add(wait), Losses: n}})
	}
	l := b.Attach("h0.example")
	if next := l.NextRetry(); !next.Equal(noon.Add(10*time.Minute)) || l.Fresh() != 0 {
		t.Errorf("the next retry is at %s, and %d tasks are fresh", next, l.Fresh())
	}
	for _, want := range []int{1, 2, 0} {
		if got := l.TakeRetry(); got.Last.Losses != want {
			t.Errorf("took %s, want page %d", got.URL, want)
		}
	}
}

func TestCompletedPageLeavesItsAliasAndIsKnownGood(t *testing.T) {
	b := newBacklog(t, 100)
	add(b, page(0, 0))
	add(b, page(0, 1))
	b.Apply(journal.Step{ID: page(0, 0).ID, Outcome: tasks.Completed, FinalURL: page(0, 9).URL})
	if moved := page(0, 9); !b.Reached(moved.ID) || b.table.get(moved.ID).is(flagsTask) || !add(b, moved) {
		t.Error("where a page redirected to must stop links, and not a list")
	}
	if got := b.Attach("h0.example").KnownGood(); got != page(0, 0).URL || b.Pages("h0.example") != 3 {
		t.Errorf("the known-good URL is %q, with %d pages", got, b.Pages("h0.example"))
	}
}

func TestMemoryDoesNotFollowTheJob(t *testing.T) {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	const n = 60_000
	b, before := newBacklog(t, 1000), heap()
	for i := range n {
		task := page(i/2, i)
		task.Priority, task.Trail.Depth = i%2, i%3
		add(b, task)
	}
	if grown := heap() - before; grown > 2<<20 || b.Dormant() != n/2 {
		t.Errorf("%d tasks on %d hosts take %d kB; %v", n, b.Dormant(), grown>>10, b.Err())
	}
}

// Two backlogs get the same steps, and only one has room for all its lanes.
func TestALaneComesBackFromDiskAsItWas(t *testing.T) {
	play := func(lanes int) (order []string) {
		b, random := newBacklog(t, lanes), rand.New(rand.NewPCG(1, 2))
		for n := range 8000 {
			task := page(random.IntN(1+random.IntN(40)), n) // the first hosts outgrow their records, and then their annexes
			task.Priority, task.Trail.Depth = random.IntN(1+n/10), random.IntN(4)
			add(b, task)
			if n%5 == 0 {
				b.Apply(journal.Step{ID: task.ID, Attempt: 1, Waiting: &journal.Attempt{NextAt: time.Unix(int64(1e9+random.IntN(100)), 0)}})
			}
		}
		if inMemory := len(b.lanes.bySource); lanes < 40 && inMemory > 20 {
			t.Errorf("%d lanes are in memory", inMemory)
		}
		for host := range 40 {
			l := b.Attach(fmt.Sprintf("h%d.example", host))
			for l != nil && l.Open() > 0 {
				order = append(order, fmt.Sprint(l.Fresh(), l.Deeper(), l.Retries()))
				take := l.Take
				if l.Fresh() == 0 {
					take = l.TakeRetry
				}
				task := take()
				order = append(order, task.URL)
				b.Apply(journal.Step{ID: task.ID, Outcome: tasks.Failed})
			}
		}
		return order
	}
	if want := play(100); len(want) != 2*8000 || !slices.Equal(play(4), want) {
		t.Errorf("the tasks came out in another order, or not all of them: %d", len(want)/2)
	}
}

func TestFailedDiskStopsItWithAReason(t *testing.T) {
	b := New(NewDisk(filepath.Join(t.TempDir(), "missing")), parse(t, ""))
	for n := range 30_000 {
		add(b, page(n%3, n))
		b.Apply(journal.Step{ID: page(n/2%3, n/2).ID, Outcome: tasks.Completed})
	}
	if err := b.Err(); !strings.Contains(fmt.Sprint(err), "--spool") || strings.Contains(fmt.Sprint(err), "heed-spool-") || len(drain(b)) != 0 {
		t.Errorf("got %v", err)
	}
}

func TestTakeSurvivesAFailureOfTheTableAlone(t *testing.T) {
	b := newBacklog(t, 1000)
	add(b, page(0, 0))
	b.Configure(parse(t, "sources: {other: {hosts: [h0.example]}}"))
	b.Queued = func(string) { b.table.entries.fail(errors.New("no room")) }
	if taken := b.Take(page(0, 0).ID, 1); taken != nil || b.Err() == nil {
		t.Errorf("took %v, with the error %v", taken, b.Err())
	}
}

func TestCloseGivesBackMemoryAndFiles(t *testing.T) {
	disk := NewDisk(t.TempDir())
	b := New(disk, parse(t, ""))
	for n := range 20_000 {
		add(b, page(0, n))
	}
	during := disk.free.Load()
	err := b.Close()
	if left, _ := os.ReadDir(disk.dir); err != nil || len(left) > 0 || during == sharedPages || disk.free.Load() != sharedPages {
		t.Errorf("%v; left %v, and %d pages of room after %d", err, left, disk.free.Load(), during)
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, hosts := range []int{100, 1_000_000} {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) {
			backlog := newBacklog(b, lanesInMemory)
			for n := 0; b.Loop(); n++ {
				add(backlog, page(n%hosts, n))
			}
		})
	}
}
