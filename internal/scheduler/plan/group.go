package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// mostThrottled is how many of a group's latest throttles are remembered, to see if they fall on one source.
	mostThrottled = 8
	// togetherWithin is how close two stated waits must be for a learned group to take them for its own.
	togetherWithin = 2 * time.Second
	// largeShare is the share of a learned group's pace above which a new member makes its measure void.
	largeShare = 0.1
)

// A group is sources that pass one set of limits together, each besides its own.
//
// Those limits are kept by a source with the group's name and no tasks, so a group has a pace, a volume, a
// gate, a note and an operator's commands as any source does. Its flights are those of all its members.
// Members that wait for a turn stand in line, and a visit to the group's source calls them in order.
type group struct {
	source  *source
	members map[*source]bool // true while it stands in line
	line    []waiter         // by number

	throttled []*source // the members that were throttled last
	statedAt  time.Time // when a member last stated a wait
}

// A waiter is a member in a group's line.
type waiter struct {
	member *source
	number uint64 // see membership.number
}

// jobs lists those that have tasks at any member.
func (g *group) jobs() []*Job {
	return slices.DeleteFunc(slices.Clone(g.source.env.jobs), func(j *Job) bool {
		for member := range g.members {
			if slices.Contains(member.jobs(), j) {
				return false
			}
		}
		return true
	})
}

// enqueue puts a member in line, behind those that have waited longer. One that is in several groups may
// be sent from line to line before it gets a turn, and keeps its number through that.
func (g *group) enqueue(member *source) {
	number := member.membership.takeNumber()
	if g.members[member] {
		return
	}
	g.members[member] = true
	i, _ := slices.BinarySearchFunc(g.line, number, func(w waiter, number uint64) int { return cmp.Compare(w.number, number) })
	g.line = slices.Insert(g.line, i, waiter{member, number})
	g.source.markReady()
}

// next takes the first member out of the line. It returns nil if that one has left the group, or has
// had a turn by way of another group's line.
func (g *group) next() *source {
	first := g.line[0]
	g.line = g.line[1:]
	if _, ok := g.members[first.member]; !ok {
		return nil
	}
	g.members[first.member] = false
	switch first.member.membership.number {
	case first.number:
		return first.member
	case 0: // it waits no more
	default:
		g.enqueue(first.member)
	}
	return nil
}

func (g *group) launch(f *flight) {
	s := g.source
	s.pace.Take(f.sendAt, 1, 0)
	s.flights = append(s.flights, f)
	s.touch()
	if it := f.item; it.isTask() && it.lane.source == f.source { // and not redirected to another
		it.lane.recordGroup(s.name)
	}
}

func (g *group) land(f *flight) {
	s := g.source
	s.flights = slices.DeleteFunc(s.flights, func(other *flight) bool { return other == f })
	s.touch()
}

// record lets the group learn from a member's answer, and reports whether a throttle was the group's.
//
// A shared limit refuses whoever comes next. So a member that is throttled again, while the others are
// served, has a limit of its own, and the group is not slowed for it.
func (g *group) record(member *source, r *ticket.Report, signal ratelimit.Signal) (shared bool) {
	s := g.source
	s.volume.count(r.Sent, 1+r.Background)

	// Latency and quotas are each member's own affair.
	o := ratelimit.Observation{Sent: r.Sent, Received: r.Answered(), Signal: signal}
	if signal == ratelimit.Timeout {
		o.Signal = ratelimit.Failure
	}
	if pushesBack(signal) {
		// The pace is down to one request at a time while an incident is open: then everyone is refused.
		allRefused := s.pace.State(s.now).Concurrency == 1
		if slices.Contains(g.throttled, member) && !allRefused {
			s.pace.Cancel()
			return false
		}
		g.noteThrottled(member)
		o.Wait = g.recordWait(r)
	}
	s.learnPace(r, o, status.Sample{})
	return pushesBack(signal)
}

// noteThrottled remembers who was throttled. A small group remembers few, since its members come round again
// soon by chance.
func (g *group) noteThrottled(member *source) {
	kept := min(len(g.members)/3, mostThrottled-1)
	g.throttled = append(g.throttled[max(0, len(g.throttled)-kept):], member)
}

// recordWait takes in a member's stated wait, and returns how much of it holds for the group. A learned
// group may be a mistake, so it waits only when two answers together say so.
func (g *group) recordWait(r *ticket.Report) time.Duration {
	if r.Verdict.Wait <= 0 {
		return 0
	}
	seconded := g.source.now.Sub(g.statedAt) < togetherWithin
	g.statedAt = g.source.now
	if config.IsLearnedGroup(g.source.name) && !seconded {
		return 0
	}
	return r.Verdict.Wait
}

// addMembers adds sources that were throttled together to a learned group.
func (g *group) addMembers(sources []*source, r *ticket.Report) {
	s := g.source
	for _, member := range sources {
		member.membership.joinLearned(g)
		member.record(journal.ChangeGroup, "it was throttled together with other sources, and shares the pace of the group "+s.name, time.Time{})
		g.makeRoomFor(member)
	}
	wait := g.recordWait(r)
	s.pace.keepPause(r.Answered().Add(wait))
}

// makeRoomFor has the group search for its limit again, from a pace that includes a source's, if that is large.
func (g *group) makeRoomFor(other *source) {
	s := g.source
	if own, all := other.pace.State(s.now).Rate, s.pace.State(s.now).Rate; own > largeShare*all {
		s.pace.restartAt(s.now, own+all)
		s.touch()
	}
}

// dissolve lets a learned group's members go.
func (g *group) dissolve() {
	for member := range g.members {
		if member.membership.learned == g {
			member.membership.leave(g)
		}
	}
}

func pushesBack(s ratelimit.Signal) bool {
	return s == ratelimit.Throttle || s == ratelimit.Unavailable
}
