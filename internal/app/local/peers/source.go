package peers

import (
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/pkg/ratelimit"
)

// maxRoutes bounds the hosts that are remembered of a source that matches any number of them.
const maxRoutes = 256

// A source is what this process knows of one of its own, or of a group.
type source struct {
	name        string
	limits      dispatch.Limits
	groups      []string // sorted
	pausedUntil time.Time
	spent       []ratelimit.Bucket // the volume that earlier runs used

	routes map[string]route  // by host
	places map[string]*place // by key
	latest route
}

func newSource(name string) *source {
	return &source{name: name, routes: map[string]route{}, places: map[string]*place{}}
}

// A route is the records that a request to one host of a source must pass.
//
// Runs may have different configs, in which one host has different sources, and one name stands for
// different sites. So there is a record for the host, and one for the source's name at the host's
// registered domain. A source that is only a host has just the first. After those come the records of the
// source's groups, which go by their names.
type route []*place

// routeTo leaves out the groups. It returns the latest route for what is no URL, and nil if there has been none.
func (s *source) routeTo(url string) route {
	u, err := weburl.Parse(url)
	if err != nil {
		return s.latest
	}
	host := weburl.Host(u)
	if s.routes[host] == nil {
		s.forgetIdleRoutes()
		r := route{s.place(host)}
		if host != s.name {
			r = append(r, s.place(s.name+" at "+registeredDomain(u.Hostname())))
		}
		s.routes[host] = slices.Clip(r) // each request appends its groups
	}
	s.latest = s.routes[host]
	return s.latest
}

func (s *source) forgetIdleRoutes() {
	if len(s.routes) < maxRoutes {
		return
	}
	for host, r := range s.routes {
		if r[0].busy == 0 {
			delete(s.routes, host)
			delete(s.places, host)
		}
	}
}

func (s *source) place(key string) *place {
	if s.places[key] == nil {
		s.places[key] = &place{source: s, key: key, own: &record{}}
	}
	return s.places[key]
}

func registeredDomain(hostname string) string {
	if _, err := netip.ParseAddr(hostname); err == nil {
		return hostname
	}
	if domain, err := publicsuffix.EffectiveTLDPlusOne(hostname); err == nil {
		return domain
	}
	return hostname
}

func (r route) keys() (keys []string) {
	for _, p := range r {
		keys = append(keys, p.key)
	}
	return keys
}

func (r route) ownRecords() (records []*record) {
	for _, p := range r {
		records = append(records, p.own)
	}
	return records
}

// A place is this process's standing in one record. It is written there whole each time, so a change
// that could not be saved is made good by the next.
type place struct {
	source *source
	key    string
	own    *record // the record while this process is alone; nil once that has been written out

	busy             int
	askedAt          time.Time
	inLine, holdTill time.Time
	sent             int64 // the record's count, when this process last saw it
	sawAt            time.Time
}

func (p *place) took(now time.Time, sent int64) {
	p.busy++
	p.askedAt, p.sent = now, sent
	p.inLine, p.holdTill = time.Time{}, time.Time{}
}

// wait takes or keeps a place in line, until a little after this process should ask again.
func (p *place) wait(now, until time.Time) {
	if now.After(p.holdTill) {
		p.inLine = now
	}
	p.askedAt, p.holdTill = now, clock.Later(now, until).Add(lineGrace)
}

func (p *place) writeTo(rec *record, id string) {
	s := p.source
	if p.own != nil && p.own != rec {
		rec.absorb(p.own)
		p.own = nil
	}
	rec.PausedUntil = clock.Later(rec.PausedUntil, s.pausedUntil)
	if s.limits.Volume > 0 {
		rec.startCounting(s.limits.VolumeSpan, s.spent)
	}
	rec.setMember(member{
		ID: id, Rate: s.limits.Rate, Slots: s.limits.Slots, Volume: s.limits.Volume, Span: s.limits.VolumeSpan,
		Bandwidth: s.limits.Bandwidth, Busy: p.busy, AskedAt: p.askedAt, InLine: p.inLine, HoldTill: p.holdTill,
	})
}

// catchUp returns how many requests others have sent since this process last looked. What they sent
// while it was idle is no part of its own measure of the source, and is left out.
func (p *place) catchUp(sent int64, now time.Time) (others int) {
	if now.Sub(p.sawAt) < idleAfter(p.source.limits.Rate) {
		others = int(max(sent-p.sent, 0))
	}
	p.sent, p.sawAt = sent, now
	return others
}
