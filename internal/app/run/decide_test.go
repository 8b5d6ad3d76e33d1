package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

func TestWhenToStop(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		maxTime, after time.Duration
		job            status.Job
		reading        bool
		want           Stop
	}{
		"young":                          {after: time.Minute},
		"idle past patience":             {after: 16 * time.Minute, want: OutOfPatience},
		"a long request is in flight":    {after: 16 * time.Minute, job: status.Job{InFlight: 1}},
		"only a probe is in flight":      {after: 16 * time.Minute, job: status.Job{InFlight: 1, Probes: 1}, want: OutOfPatience},
		"a probe may end a long wait":    {job: status.Job{InFlight: 1, Probes: 1, NextTry: start.Add(time.Hour)}},
		"the list is still coming":       {after: 16 * time.Minute, reading: true},
		"progress by a clock that's off": {after: 16 * time.Minute, job: status.Job{LastProgress: start.Add(-time.Hour)}},
		"a wait within patience":         {job: status.Job{NextTry: start.Add(14 * time.Minute)}},
		"a wait beyond patience":         {job: status.Job{NextTry: start.Add(time.Hour)}, want: OutOfPatience},
		"max-time replaces patience":     {maxTime: 2 * time.Hour, after: time.Hour, job: status.Job{NextTry: start.Add(9 * time.Hour)}},
		"max-time":                       {maxTime: time.Minute, after: time.Minute, job: status.Job{InFlight: 1}, want: OutOfTime},
		"no room":                        {maxTime: time.Hour, job: status.Job{Stalled: &status.Wait{Code: status.StoreFull}}, want: StoreFull},
		"no workers yet":                 {job: status.Job{Stalled: &status.Wait{Code: status.NoWorkers}}},
	} {
		v := stopRule{began: start, moved: start, maxTime: c.maxTime, patience: DefaultPatience}
		v.observe(c.job, c.reading, start.Add(c.after))
		if got := v.decide(c.job, c.reading, start.Add(c.after)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyALocalRunWithNothingElseLeftStopsAtARefusedLogin(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		onFleet, reading bool
		others           int
		until            time.Time
		want             Stop
	}{
		"nothing else is left":     {want: LoginFailed},
		"a fleet can be resumed":   {onFleet: true},
		"the list is still coming": {reading: true},
		"other sources have work":  {others: 1},
		"it will be tried again":   {until: start.Add(time.Minute)},
	} {
		job := status.Job{Counts: journal.Counts{Deferred: 5 + c.others}, Waits: []status.Wait{{Code: "auth_failed", Until: c.until, Tasks: 5}}}
		v := stopRule{began: start, moved: start, patience: DefaultPatience, local: !c.onFleet}
		v.observe(job, c.reading, start)
		if got := v.decide(job, c.reading, start); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRequestsThatComeToNothingDoNotRenewPatience(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	v := stopRule{began: start, moved: start, patience: DefaultPatience}
	v.observe(status.Job{InFlight: 1}, false, start.Add(DefaultPatience-time.Minute))
	v.observe(status.Job{}, false, start.Add(DefaultPatience))
	if got := v.decide(status.Job{}, false, start.Add(DefaultPatience)); got != OutOfPatience {
		t.Errorf("got %q", got)
	}
}

func TestExitCodes(t *testing.T) {
	for _, c := range []struct {
		completed, failed, excluded, deferred int
		unread                                bool
		allowed                               string
		want                                  exit.Code
	}{
		{completed: 9, excluded: 1, allowed: "0", want: exit.OK},
		{completed: 9, failed: 1, allowed: "0", want: exit.Failures},
		{completed: 9, failed: 1, allowed: "1", want: exit.OK},
		{completed: 9, failed: 1, allowed: "10%", want: exit.OK},
		{completed: 9, failed: 1, allowed: "9.9%", want: exit.Failures},
		{excluded: 1, allowed: "100%", want: exit.Failures},
		{failed: 5, deferred: 1, allowed: "0", want: exit.Deferred},
		{completed: 1, unread: true, allowed: "0", want: exit.Deferred},
	} {
		allowed, err := ParseTolerance(c.allowed)
		r := Result{Unread: c.unread, Summary: delivery.Summary{Counts: journal.Counts{
			Discovered: c.completed + c.failed + c.excluded + c.deferred,
			Completed:  c.completed, Failed: c.failed, Excluded: c.excluded, Deferred: c.deferred,
		}}}
		if got := r.Code(allowed, false); err != nil || got != c.want {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "101%", "NaN%", "%", "many"} {
		if _, err := ParseTolerance(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASubmittedJobIsNamedAfterItsContent(t *testing.T) {
	name := func(text, rules string) string {
		list := write(t, filepath.Join(t.TempDir(), "shop list.txt"), text)
		name, err := contentName(input.Lists{Args: []string{list}}, rules)
		if err != nil || journal.ValidName(name) != nil || !strings.HasPrefix(name, "shop-") {
			t.Fatalf("got %q, %v", name, err)
		}
		return name
	}
	if first := name("a", ""); first != name("a", "") || first == name("b", "") || first == name("a", "rules") {
		t.Error("want the same name for the same list and rules, and only then")
	}
	if _, err := contentName(input.Lists{Args: []string{"-"}}, ""); err == nil || !strings.Contains(err.Error(), "--job") {
		t.Errorf("standard input: got %v", err)
	}
}

func TestAFolderHoldsOneJobAndOneRun(t *testing.T) {
	dir := t.TempDir()
	use := func(how func(*folder) error) error {
		f, err := lockFolder(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer f.unlock()
		if _, err := lockFolder(dir); err == nil || !strings.Contains(err.Error(), "another heed") {
			t.Errorf("locking it twice: got %v", err)
		}
		return how(f)
	}
	there := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	notes, body := write(t, filepath.Join(dir, "notes.txt"), ""), write(t, filepath.Join(dir, "bodies", "a.html"), "")

	if err := use(func(f *folder) error { return f.useFor("one", true) }); err != nil || !there(body) {
		t.Errorf("a fresh start in a folder that heed never used: %v, or it removed a file", err)
	}
	if err := use(func(f *folder) error { return f.useFor("one", false) }); err != nil {
		t.Errorf("the same job again: %v", err)
	}
	if use(func(f *folder) error { return f.useFor("two", false) }) == nil || use(func(f *folder) error { return f.useLocally(false) }) == nil {
		t.Error("another job was let in")
	}
	if err := use(func(f *folder) error { return f.useLocally(true) }); err != nil || there(body) || !there(notes) {
		t.Errorf("a fresh start: %v; want the delivery gone and the user's file kept", err)
	}
}
