package config

import (
	"fmt"
	"time"
	_ "time/tzdata" // so that zones work on Windows and in empty images
)

// Hours is the part of each day in which a source may be fetched. It is open
// exactly while a clock on the wall in its zone shows a time within it, so an
// hour that a clock change skips is lost, and one that it repeats counts twice.
type Hours struct {
	// from and length are on the wall clock. length is above zero and under a day.
	from, length time.Duration
	zone         *time.Location
	text         string
}

const hoursSyntax = `([01]?[0-9]|2[0-3]):([0-5][0-9]) ?- ?([01]?[0-9]|2[0-4]):([0-5][0-9])(?: +([A-Za-z][A-Za-z0-9_/+-]*))?`

var hoursPattern = whole(hoursSyntax)

// parseHours wants a zone, since the machines of a fleet may differ in theirs.
func parseHours(text string) (*Hours, error) {
	m := hoursPattern.FindStringSubmatch(text)
	if m == nil || m[3] == "24" && m[4] != "00" {
		return nil, fmt.Errorf(`%s is not a span of hours: want one such as "22:00-06:00 Europe/Berlin"`, show(text))
	}
	if m[5] == "" || m[5] == "Local" {
		return nil, fmt.Errorf("%s names no time zone: add one such as Europe/Berlin or UTC", show(text))
	}
	zone, err := time.LoadLocation(m[5])
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %s: want an IANA name such as Europe/Berlin or UTC", show(m[5]))
	}
	clock := func(hour, minute string) time.Duration {
		return time.Duration(60*number(hour)+number(minute)) * time.Minute
	}
	from := clock(m[1], m[2])
	length := (clock(m[3], m[4]) - from + day) % day
	if length == 0 {
		return nil, fmt.Errorf("%s starts when it ends: leave hours out for a source that is always open", show(text))
	}
	return &Hours{from: from, length: length, zone: zone, text: text}, nil
}

// String returns the hours as they were written.
func (h *Hours) String() string { return h.text }

// Next returns the first stretch of open time at or after t. opens is t itself
// when the source is open then; closes is always later, and is not in the stretch.
func (h *Hours) Next(t time.Time) (opens, closes time.Time) {
	opens = h.until(t, true)
	return opens, h.until(opens, false)
}

// until returns the first instant at or after t whose state is the one wanted.
// The state changes only at an edge of the span, or when the clock does.
func (h *Hours) until(t time.Time, open bool) time.Time {
	for {
		wall := t.In(h.zone)
		hour, minute, second := wall.Clock()
		sinceMidnight := time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(wall.Nanosecond())
		into := (sinceMidnight - h.from + day) % day
		if (into < h.length) == open {
			return t
		}
		step := h.length - into
		if open {
			step = day - into
		}
		if _, change := wall.ZoneBounds(); change.After(t) {
			step = min(step, change.Sub(t))
		}
		t = t.Add(step)
	}
}
