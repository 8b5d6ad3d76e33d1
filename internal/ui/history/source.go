package history

import (
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
)

const (
	mostChanges   = 30
	mostDowntimes = 128
)

// A Source is the history of one source within a job.
type Source struct {
	Name string
	// Partial says that its first events may be missing: among very many sources, it stood out only later.
	Partial bool
	Record
	// Redirected counts those of its attempts that began at another source, and were redirected here.
	Redirected int
	Endpoints  Table // by the first segment of the path
	// Changes are the latest, oldest first.
	Changes []journal.Change
	// Downtimes are the times when nothing could be sent to it. Very many are joined across the gaps between them.
	Downtimes []Downtime

	changed map[string]Tally
	meter   meter
	bridge  time.Duration // the gap across which downtimes are joined
}

// A Downtime is a pause, an open circuit, a block or a hold for a broken contract.
type Downtime struct {
	Kind     string // that of the change that began it
	From, To time.Time
	// Open says that nothing has ended it. To is then when it was last confirmed.
	Open bool
}

// A Tally sums up the changes of one kind.
type Tally struct {
	Count int
	Last  journal.Change
}

// Changed sums up the source's changes of one kind, however old.
func (s *Source) Changed(kind string) Tally { return s.changed[kind] }

func (s *Source) attempt(a attempt) {
	s.Record.attempt(a)
	url := a.URL
	if a.Target == s.Name && len(a.Redirects) > 0 {
		url = a.Redirects[len(a.Redirects)-1]
		s.Redirected++
	}
	s.Endpoints.add(endpoint(url), a)
	if a.Target == "" || a.Target == s.Name { // otherwise the answer was another source's
		s.meter.add(a)
	}
}

// endpoint is the first segment of a URL's path.
func endpoint(url string) string {
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	_, url, _ = strings.Cut(url, "://")
	_, path, _ := strings.Cut(url, "/")
	segment, _, _ := strings.Cut(path, "/")
	return "/" + segment
}

func (s *Source) change(from *journal.Change) {
	c := *from
	c.Reason = Clip(c.Reason)
	s.Record.change(&c)
	s.Changes = append(s.Changes[max(0, len(s.Changes)-mostChanges+1):], c)
	if s.changed == nil {
		s.changed = map[string]Tally{}
	}
	s.changed[c.Kind] = Tally{s.changed[c.Kind].Count + 1, c}

	switch c.Kind {
	case journal.ChangePause:
		s.addDowntime(Downtime{Kind: c.Kind, From: c.At, To: c.Until})
	case journal.ChangeCircuitOpen, journal.ChangeBlocked, journal.ChangeContract:
		s.addDowntime(Downtime{Kind: c.Kind, From: c.At, To: c.At, Open: true})
	case journal.ChangeCircuitClosed, journal.ChangeUnreachable:
		s.endDowntime(journal.ChangeCircuitOpen, c.At)
	case journal.ChangeUnblocked:
		s.endDowntime(journal.ChangeBlocked, c.At)
	case journal.ChangeContractKept:
		s.endDowntime(journal.ChangeContract, c.At)
	}
}

func (s *Source) addDowntime(down Downtime) {
	s.Downtimes = join(s.Downtimes, down, s.bridge)
	for len(s.Downtimes) > mostDowntimes {
		s.bridge = max(2*s.bridge, time.Second)
		var fewer []Downtime
		for _, old := range s.Downtimes {
			fewer = join(fewer, old, s.bridge)
		}
		s.Downtimes = fewer
	}
}

// join adds a downtime, or lengthens the latest of its kind if that is open or ended within bridge.
func join(downtimes []Downtime, next Downtime, bridge time.Duration) []Downtime {
	last := latest(downtimes, next.Kind)
	if last == nil || !last.Open && next.From.Sub(last.To) > bridge {
		return append(downtimes, next)
	}
	last.Open = next.Open
	last.To = clock.Later(last.To, next.To)
	return downtimes
}

func latest(downtimes []Downtime, kind string) *Downtime {
	for i, down := range slices.Backward(downtimes) {
		if down.Kind == kind {
			return &downtimes[i]
		}
	}
	return nil
}

func (s *Source) endDowntime(kind string, at time.Time) {
	if last := latest(s.Downtimes, kind); last != nil && last.Open {
		last.To, last.Open = at, false
	}
}
