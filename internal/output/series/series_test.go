package series

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/output/delivery"
)

var (
	monday = time.Date(2026, 3, 2, 3, 0, 0, 0, time.UTC)
	usual  = Resume{Within: 12 * time.Hour}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Series {
	s, err := Open(t.TempDir())
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func next(t *testing.T, s *Series, hours int) Run {
	t.Helper()
	r, err := s.Next(monday.Add(time.Duration(hours)*time.Hour), usual)
	check(t, err)
	check(t, os.MkdirAll(r.Dir, 0o777))
	return r
}

// deliver writes a delivery whose known file holds text.
func deliver(t *testing.T, r Run, deferred int, text string) {
	known := filepath.Join(r.Dir, delivery.KnownFile)
	check(t, os.RemoveAll(known))
	check(t, os.WriteFile(known, []byte(text), 0o666))
	check(t, os.WriteFile(filepath.Join(r.Dir, delivery.SummaryFile), fmt.Appendf(nil, `{"format":1,"deferred":%d}`, deferred), 0o666))
}

func known(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, delivery.KnownFile))
	return string(text)
}

func night(t *testing.T, s *Series, hours int, text string) Run {
	r := next(t, s, hours)
	deliver(t, r, 0, text)
	check(t, s.Publish(r))
	return r
}

func TestWhereverARunIsKilled(t *testing.T) {
	for _, c := range []struct {
		name    string
		steps   func(*Series, Run)
		resumed bool   // an hour later
		memory  string // a day later
	}{
		{"before its delivery", func(*Series, Run) {}, true, "first"},
		{"before its link", func(_ *Series, r Run) { deliver(t, r, 0, "second") }, true, "second"},
		{"while it links", func(s *Series, r Run) {
			deliver(t, r, 0, "second")
			check(t, s.remember(filepath.Base(r.Dir)))
			check(t, os.Symlink("half", s.own(scratch)))
		}, true, "second"},
		{"with work deferred", func(s *Series, r Run) { deliver(t, r, 1, "second"); check(t, s.Publish(r)) }, true, "second"},
		{"at its end", func(s *Series, r Run) { deliver(t, r, 0, "second"); check(t, s.Publish(r)) }, false, "second"},
	} {
		s := open(t)
		night(t, s, 0, "first")
		killed := next(t, s, 24)
		c.steps(s, killed)
		if got := known(s.path(Latest)); got != "first" && got != "second" {
			t.Errorf("%s: latest holds %q", c.name, got)
		}
		if soon, err := s.Next(monday.Add(25*time.Hour), usual); err != nil || (soon.Dir == killed.Dir) != c.resumed {
			t.Errorf("%s: an hour later it runs in %s, %v", c.name, soon.Dir, err)
		}
		r := next(t, s, 48)
		if r.Dir == killed.Dir || known(r.Memory) != c.memory || known(r.Previous) != c.memory || known(s.path(Latest)) != c.memory {
			t.Errorf("%s: a day later %+v starts from %q", c.name, r, known(r.Memory))
		}
	}
}

func TestAResumedRunIsRememberedAsItEnded(t *testing.T) {
	s := open(t)
	r := next(t, s, 0)
	deliver(t, r, 1, "part")
	check(t, s.Publish(r))
	night(t, s, 1, "whole")
	check(t, os.RemoveAll(r.Dir))
	if got := known(next(t, s, 24).Memory); got != "whole" {
		t.Errorf("it starts from %q", got)
	}
}

func TestDeletingTheNewestDeliveryLosesNothing(t *testing.T) {
	s := open(t)
	night(t, s, 0, "first")
	check(t, os.RemoveAll(night(t, s, 24, "second").Dir))
	if got := known(next(t, s, 48).Memory); got != "second" {
		t.Errorf("it starts from %q", got)
	}
}

func TestNamesStayInOrder(t *testing.T) {
	s := open(t)
	first, sameSecond, clockPutBack := night(t, s, 0, "1"), night(t, s, 0, "2"), night(t, s, -50, "3")
	if first.Dir >= sameSecond.Dir || sameSecond.Dir >= clockPutBack.Dir || known(s.path(Latest)) != "3" {
		t.Errorf("%s, %s, %s", first.Dir, sameSecond.Dir, clockPutBack.Dir)
	}
}

func TestOnlyWrittenDeliveriesCountAsKept(t *testing.T) {
	s := open(t)
	check(t, os.Mkdir(s.path("2020-notes"), 0o777))
	oldest, killed := night(t, s, 0, "1"), next(t, s, 24)
	night(t, s, 48, "3")
	next(t, s, 72)
	night(t, s, 96, "5")
	if got, err := s.Surplus(2); err != nil || fmt.Sprint(got) != fmt.Sprint([]string{killed.Dir, oldest.Dir}) {
		t.Errorf("%v, %v", got, err)
	}
	if got, _ := s.Surplus(0); got != nil {
		t.Errorf("with no limit: %v", got)
	}
}

func TestOneRunAtATime(t *testing.T) {
	s := open(t)
	if _, err := Open(s.dir); err == nil || !strings.Contains(err.Error(), "another heed") {
		t.Errorf("got %v", err)
	}
}
