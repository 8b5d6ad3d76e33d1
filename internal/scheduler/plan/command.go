package plan

import (
	"time"

	"github.com/heed/heed/internal/record/journal"
)

// Command is what an operator can do to a source.
type Command string

// The commands. None shortens a pause that a server asked for.
const (
	Pause  Command = "pause"  // send nothing until Resume
	Resume Command = "resume" // also probe a block or a circuit now, and try a failed credential again
	Forget Command = "forget" // drop the learned pace, volume cap, block, circuit and group
)

// Command carries out an operator's order. Pause works on a source that has not been seen yet; for
// the others it reports false if nothing is known of the source.
func (p *Planner) Command(now time.Time, name string, c Command) bool {
	p.now = now
	if c != Pause && !p.sources.known(name) {
		return false
	}
	s := p.sources.activate(name)
	switch c {
	case Pause:
		s.suspended = true
		s.revokeAll()
		s.record(journal.ChangeOperator, "an operator paused it", time.Time{})
	case Resume:
		s.suspended = false
		s.refusals.ProbeNow()
		s.health.ProbeNow(now)
		s.resume()
		s.record(journal.ChangeOperator, "an operator resumed it", time.Time{})
	case Forget: // its pause and the volume that it has spent are facts, and stay
		s.revokeAll()
		if s.refusals.Blocked() {
			s.prober.liftBlock("an operator dropped the block")
		}
		s.membership.leaveAll()
		if s.group != nil {
			s.group.dissolve()
		}
		s.pace.forget(now)
		s.volume.forget()
		s.health.Circuit.Reset()
		s.resume()
		s.record(journal.ChangeOperator, "an operator dropped what was learned of it", time.Time{})
	}
	p.sources.notes.update(s, true)
	return true
}
