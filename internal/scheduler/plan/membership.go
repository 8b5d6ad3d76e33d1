package plan

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

// anywhere is the place that all sources share. Those that are throttled together there, and at no
// other, are only pointed out.
const anywhere = "*"

// membership is the groups that one source is in: the declared ones, and at most one that was learned.
type membership struct {
	source  *source
	groups  []*group
	learned *group
	number  uint64 // in its groups' lines: lower for those that began to wait earlier, and 0 if it does not wait
	called  bool   // from a group's line, so its next request need not stand in any

	address          netip.Addr // that last answered for it
	places           []string   // where it could share a limit; nil until they are needed
	togetherRecorded bool
}

func (m *membership) join(g *group) {
	m.groups = append(m.groups, g)
	g.members[m.source] = false
	g.source.touch()
	m.source.revokeAll() // they took no turn of the group's
	m.source.touch()
}

func (m *membership) joinLearned(g *group) {
	m.learned = g
	m.join(g)
}

func (m *membership) leave(g *group) {
	m.groups = slices.DeleteFunc(slices.Clone(m.groups), func(other *group) bool { return other == g })
	if m.learned == g {
		m.learned = nil
	}
	delete(g.members, m.source)
	g.source.touch()
	m.source.touch()
}

func (m *membership) leaveDeclared() {
	for _, g := range m.groups {
		if g != m.learned {
			m.leave(g)
		}
	}
}

func (m *membership) leaveAll() {
	for _, g := range m.groups {
		m.leave(g)
	}
}

// joinDeclared joins the groups that the config puts one of the source's URLs in, and counts the new ones.
func (m *membership) joinDeclared(u *url.URL) (joined int) {
	for _, name := range m.source.Config.GroupsOf(u, m.address) {
		if g := m.source.sources.activate(name).group; !slices.Contains(m.groups, g) {
			m.join(g)
			joined++
		}
	}
	return joined
}

// call lets the source's next request go ahead of the members that still stand in line.
func (m *membership) call() { m.called = true }

func (m *membership) endCall() { m.called = false }

func (m *membership) takeNumber() uint64 {
	if m.number == 0 {
		m.source.sources.numbers++
		m.number = m.source.sources.numbers
	}
	return m.number
}

// tookTurn sends the source to the back of the lines for its next request.
func (m *membership) tookTurn() { m.number, m.called = 0, false }

func (m *membership) names() (names []string) {
	for _, g := range m.groups {
		names = append(names, g.source.name)
	}
	return names
}

// record tells a request's groups of its answer, or else looks for a group to learn. It reports whether a
// throttle was a group's, and so says nothing of the source or the task.
func (m *membership) record(f *flight, r *ticket.Report, signal ratelimit.Signal) (shared bool) {
	if r.Address.IsValid() && r.Address != m.address {
		m.address, m.places = r.Address, nil
	}
	for _, g := range f.groups {
		if g.source.isActive() {
			ofGroup := g.record(m.source, r, signal)
			shared = shared || ofGroup
		}
	}
	switch crowds := &m.source.sources.crowds; {
	case pushesBack(signal) && len(m.groups) == 0:
		shared = m.learn(f.item.url, r)
	case pushesBack(signal):
		shared = shared || len(f.groups) == 0 // it left before the source had joined
	case !crowds.Idle() && r.Reached():
		for _, place := range m.placesOf(f.item.url) {
			crowds.Answered(place)
		}
	}
	return shared
}

// learn takes in a throttle of a source that is in no group, and reports whether it is in one now.
// The throttle is evidence at each of the source's places, and the first to have enough names the group.
func (m *membership) learn(u *url.URL, r *ticket.Report) (grouped bool) {
	s := m.source
	for _, place := range m.placesOf(u) {
		var together []*source
		for _, name := range s.sources.crowds.Throttled(s.now, place, s.name) {
			if other := s.sources.byName[name]; other != nil && len(other.membership.groups) == 0 {
				together = append(together, other)
			}
		}
		switch {
		case len(together) == 0:
		case place == anywhere:
			recordTogether(together)
		default:
			s.sources.activate(config.GroupMark+place).group.addMembers(together, r)
			return true
		}
	}
	return false
}

// handOverPace hands the pace of a source that has run out of work to a learned group at its place. It was never
// throttled and so never joined, but what it sent may have been what the group had to do without.
func (m *membership) handOverPace() {
	if len(m.groups) > 0 {
		return
	}
	for _, place := range m.places {
		if limits := m.source.sources.byName[config.GroupMark+place]; limits != nil {
			limits.group.makeRoomFor(m.source)
		}
	}
}

func recordTogether(together []*source) {
	for _, s := range together {
		if !s.membership.togetherRecorded {
			s.membership.togetherRecorded = true
			s.record(journal.ChangeTogether, "it was throttled together with sources that share no address or domain with it", time.Time{})
		}
	}
}

// placesOf lists where the source could share a limit, the most telling first.
func (m *membership) placesOf(u *url.URL) []string {
	if m.places != nil {
		return m.places
	}
	host := strings.ToLower(u.Hostname())
	address, _ := netip.ParseAddr(host) // not valid if the host is a name
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil && !address.IsValid() {
		m.places = append(m.places, domain)
	}
	if address := cmp.Or(m.address, address); address.IsValid() {
		m.places = append(m.places, address.Unmap().String())
	}
	m.places = append(m.places, anywhere)
	return m.places
}
