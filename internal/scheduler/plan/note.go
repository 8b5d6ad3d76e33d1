package plan

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/ratelimit"
)

// Volume that no budget bounds yet is noted only every so often. If it is too little to teach a
// ceiling, it is noted only at the end of a term that had few sources.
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
	Block     Block              `json:"block,omitzero"`
	LiftedAt  time.Time          `json:"lifted_at,omitzero"` // the latest block's end
	Slowed    float64            `json:"slowed,omitzero"`
	Ceiling   Ceiling            `json:"ceiling,omitzero"`
	Suspended bool               `json:"suspended,omitzero"`
}

func (n Note) blank() bool { return n.Lessons == Lessons{} && n.Volume == nil }

// TakeNotes returns the notes that have changed since it was last called. With all set it brings
// every one up to date first.
func (p *Planner) TakeNotes(now time.Time, all bool) []Note {
	if p.now = now; all {
		for s := range p.awake {
			s.volume.kept = s.volume.kept || len(p.awake) <= fewSources
			p.note(s, true)
		}
	}
	notes := slices.Collect(maps.Values(p.unsaved))
	clear(p.unsaved)
	p.urgent = false
	return notes
}

// Urgent reports whether a note holds a pause that should be saved at once.
func (p *Planner) Urgent() bool { return p.urgent }

// FileNotes files notes by the source that they now belong to. If a config has moved a URL to another
// source, only the pause that its server asked for moves with it.
func FileNotes(now time.Time, c *config.Config, notes []Note) map[string]Note {
	filed, pauses := map[string]Note{}, map[string]time.Time{}
	for _, n := range notes {
		name := n.Source
		if u, err := weburl.Parse(n.URL); err == nil {
			name = c.SourceOf(u)
		}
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

// equip starts a source's controls from its note.
func (p *Planner) equip(s *source, n Note) {
	policy := p.Config.Policy(s.name)
	s.controls = &controls{policy: policy, circuit: breaker.New(policy.Breaker), noted: n, suspended: n.Suspended}
	s.access = access{block: n.Block, liftedAt: n.LiftedAt, slowed: n.Slowed}
	s.pace = ratelimit.NewPace(s.paceSettings(), n.Pace, p.now)
	s.circuit.Restore(n.Circuit)
	s.volume = volume{window: cloneWindow(n.Volume), ceiling: n.Ceiling, kept: n.Volume != nil}
	s.noted.counted = 0
	s.fitVolume()
	s.sample, _ = weburl.Parse(n.URL)
	s.health.worked = workedAt(s.known)
	s.health.answered = s.known != "" || n.Lessons != Lessons{Suspended: n.Suspended}
}

// note marks what has been learned of a source to be saved, if that is worth doing now.
func (p *Planner) note(s *source, final bool) {
	l := Lessons{
		Pace: s.pace.Snapshot(), Block: s.access.block, LiftedAt: s.access.liftedAt, Slowed: s.access.slowed,
		Ceiling: s.volume.ceiling, Suspended: s.suspended,
	}
	if l.Pace.PausedUntil = clock.Later(l.Pace.PausedUntil, s.gatePause); !l.Pace.PausedUntil.After(p.now) {
		l.Pace.PausedUntil = s.noted.Pace.PausedUntil // its passing is no news
	}
	if circuit := s.circuit.Snapshot(); circuit.Open && s.health.answered {
		l.Circuit = circuit
	}
	bounded := s.volumeLimit(p.now) > 0
	counts := bounded || s.volume.counted >= servedToLearn || s.volume.kept
	counted := s.volume.counted + len(s.flights) // those may be sent, and never heard of
	stale := counts && counted != s.noted.counted && (final || bounded || p.now.Sub(s.noted.At) > noteVolumeEvery)
	if l == s.noted.Lessons && !stale {
		return
	}
	p.urgent = p.urgent || l.Pace.PausedUntil.Sub(clock.Later(s.noted.Pace.PausedUntil, p.now)) > time.Second
	n := Note{Source: s.name, At: p.now, Lessons: l, counted: counted}
	if u := s.sample; u != nil {
		n.URL = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	if counts {
		n.Volume = cloneWindow(s.volume.window)
		n.Volume.Add(p.now, len(s.flights))
	}
	s.noted, p.unsaved[s.name] = n, n
}

func cloneWindow(w *ratelimit.Window) *ratelimit.Window {
	if w == nil {
		return nil
	}
	clone := ratelimit.NewWindow(w.Span())
	for _, b := range w.Buckets() {
		clone.Add(b.End.Add(-1), b.Count)
	}
	return clone
}

// forget drops what was learned of a source. Its pause and the volume that it has spent are facts,
// and stay.
func (p *Planner) forget(s *source) {
	p.recallAll(s)
	if s.access.blocked() {
		p.lift(s, "an operator dropped the block")
	}
	s.access.slowed, s.volume.ceiling, s.stop = 0, Ceiling{}, ticket.Stop{}
	s.circuit.Reset()
	s.pace = ratelimit.NewPace(s.paceSettings(), ratelimit.Snapshot{PausedUntil: s.pace.Snapshot().PausedUntil}, p.now)
	p.mend(s)
}
