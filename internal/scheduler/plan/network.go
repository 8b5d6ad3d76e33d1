package plan

import (
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
)

const (
	hostsKept         = 3
	networkProbeEvery = 5 * time.Second
)

// network tells the fleet's own loss of the network from a site's.
type network struct {
	answeredAt time.Time   // when the latest request that any site answered was sent
	hosts      []*liveHost // of the sources that answered last
	probedAt   time.Time
	next       int
}

type liveHost struct {
	source string
	url    *url.URL
	probe  *item
}

func (n *network) recordAnswer(source string, u *url.URL, sent time.Time) {
	n.answeredAt = clock.Later(n.answeredAt, sent)
	if !slices.ContainsFunc(n.hosts, func(h *liveHost) bool { return h.source == source }) {
		n.hosts = append(n.hosts[max(0, len(n.hosts)-hostsKept+1):], &liveHost{source: source, url: u})
	}
}

// verify finds out whether the network has worked since a request to s failed. If no other answer shows
// that, it probes a host that answered before, and the caller should come back later.
func (n *network) verify(s *source, since time.Time) (online bool) {
	if n.answeredAt.After(since) {
		return true
	}
	var usable []*liveHost
	for _, h := range n.hosts {
		other := s.sources.of(h.url)
		hold, _ := other.hold()
		mustWait := hold != "" && hold != dispatch.HoldCircuit || other.pace.Next(s.now).Sub(s.now) > time.Minute
		if other != s && !mustWait {
			usable = append(usable, h)
		}
	}
	if len(usable) == 0 {
		return true // there is no way to tell
	}
	n.next++
	if h := usable[n.next%len(usable)]; s.now.Sub(n.probedAt) >= networkProbeEvery && (h.probe == nil || h.probe.ended()) {
		n.probedAt, h.probe = s.now, newRobotsProbe(s.sources.of(h.url), h.url)
		h.probe.anonymous = true
		h.probe.enqueue()
	}
	return false
}
