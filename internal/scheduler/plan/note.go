package plan

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

// Volume that no budget bounds yet is noted only every so often. If it is too little to teach a
// cap, it is noted only at the end of a term that had few sources.
const (
	noteVolumeEvery = 30 * time.Second
	fewSources      = 1000
)

// A Note is what is remembered of a source from one term or run to the next.
type Note struct {
	Source string    `json:"source"`
	At     time.Time `json:"at"`
	URL    string    `json:"url,omitzero"` // finds the source again under another config; no query
	Lessons
	Volume *ratelimit.Window `json:"volume,omitzero"`

	counted int
}

// Lessons is the part of a Note that changes only when something is learned.
type Lessons struct {
	Pace      ratelimit.Snapshot `json:"pace,omitzero"`
	Circuit   breaker.Snapshot   `json:"circuit,omitzero"`
	Block     refusal.Block      `json:"block,omitzero"`
	LiftedAt  time.Time          `json:"lifted_at,omitzero"` // the latest block's end
	Slowed    float64            `json:"slowed,omitzero"`
	VolumeCap VolumeCap          `json:"ceiling,omitzero"`
	Suspended bool               `json:"suspended,omitzero"`
	Group     string             `json:"group,omitzero"` // the learned one that it is in
	Cause     Cause              `json:"cause,omitzero"`
}

func (n Note) blank() bool { return n.Lessons == Lessons{} && n.Volume == nil }

// A notebook has the notes that no active source holds, and those that wait to be saved.
type notebook struct {
	dormant map[string]Note
	unsaved map[string]Note
	urgent  bool
}

// TakeNotes returns the notes that have changed since it was last called. With all set it brings
// every one up to date first.
func (p *Planner) TakeNotes(now time.Time, all bool) []Note {
	p.now = now
	book := &p.sources.notes
	if all {
		for _, s := range p.sources.byName {
			if len(p.sources.byName) <= fewSources {
				s.volume.keep()
			}
			book.update(s, true)
		}
	}
	notes := slices.Collect(maps.Values(book.unsaved))
	clear(book.unsaved)
	book.urgent = false
	return notes
}

// Urgent reports whether a note holds a pause that should be saved at once.
func (p *Planner) Urgent() bool { return p.sources.notes.urgent }

// FileNotes files notes by the source that they now belong to. If a config has moved a URL to another
// source, only the pause that its server asked for moves with it.
func FileNotes(now time.Time, c *config.Config, notes []Note) map[string]Note {
	filed, pauses := map[string]Note{}, map[string]time.Time{}
	for _, n := range notes {
		name := cmp.Or(c.SourceAt(n.URL), n.Source)
		if name == n.Source && !n.blank() {
			filed[name] = n
		}
		if until := n.Pace.PausedUntil; until.After(now) {
			pauses[name] = clock.Later(pauses[name], until)
		}
	}
	for name, until := range pauses {
		n := filed[name]
		n.Source, n.Pace.PausedUntil = name, until
		filed[name] = n
	}
	return filed
}

// update marks what has been learned of a source to be saved, if that is worth doing now.
func (b *notebook) update(s *source, final bool) {
	l := lessonsOf(s)
	bounded := s.volume.limit(s.now) > 0
	counts := bounded || s.volume.counted >= servedToLearn || s.volume.kept
	counted := s.volume.counted + len(s.flights) // those may be sent, and never heard of
	stale := counts && counted != s.noted.counted && (final || bounded || s.now.Sub(s.noted.At) > noteVolumeEvery)
	if l == s.noted.Lessons && !stale {
		return
	}
	b.urgent = b.urgent || l.Pace.PausedUntil.Sub(clock.Later(s.noted.Pace.PausedUntil, s.now)) > time.Second
	n := Note{Source: s.name, At: s.now, Lessons: l}
	if u := s.sample; u != nil {
		n.URL = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	if counts {
		n.Volume = copyWindow(s.volume.window, s.volume.window.Span())
		n.Volume.Add(s.now, len(s.flights))
		n.counted = counted
	}
	s.noted, b.unsaved[s.name] = n, n
}

func lessonsOf(s *source) Lessons {
	l := Lessons{
		Pace: s.pace.Snapshot(), Block: s.refusals.Block(), LiftedAt: s.refusals.LiftedAt(), Slowed: s.pace.slowed,
		VolumeCap: s.volume.learned, Suspended: s.suspended,
	}
	l.Pace.PausedUntil = clock.Later(l.Pace.PausedUntil, s.pace.gatePause)
	if !l.Pace.PausedUntil.After(s.now) {
		l.Pace.PausedUntil = s.noted.Pace.PausedUntil // its passing is no news
	}
	if circuit := s.health.Circuit.Snapshot(); circuit.Open && s.health.Alive() {
		l.Circuit = circuit
	}
	if g := s.membership.learned; g != nil {
		// A limit that a member seems to have may be no more than its share of the group's, today.
		l.Group, l.Pace.Limit = g.source.name, 0
	}
	l.Cause = causeOf(s, l)
	return l
}
