package classify

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// forever is where a wait saturates, so that callers can add one to a time, or
// to a few others, without overflow.
const forever = 10 * 365 * 24 * time.Hour

// A clock gives the server's own time for a response, so that a wait given as
// a date is right however wrong either machine's clock is. Date is rounded
// down, which makes such a wait up to a second long and never short.
type clock struct {
	date     string
	received time.Time
}

func clockOf(r *Response) clock { return clock{first(r.Header, "Date"), r.Received} }

func (c clock) until(t time.Time) time.Duration {
	now, err := http.ParseTime(c.date)
	if err != nil || now.Unix() < 1e9 { // a device that has never had its clock set
		now = c.received
		if now.IsZero() {
			now = time.Now()
		}
	}
	return min(max(t.Sub(now), 0), forever)
}

// waits returns each wait that can be read in a header's values. They may be
// repeated, or joined by commas; the weekday that a comma cuts from a date is
// one more piece that cannot be read. A bare number counts in unit.
func (c clock) waits(values []string, unit time.Duration) []time.Duration {
	var found []time.Duration
	for _, value := range values {
		for piece := range strings.SplitSeq(value, ",") {
			if d, ok := c.wait(piece, unit); ok {
				found = append(found, d)
			}
		}
	}
	return found
}

// longest returns the longest of those waits, or 0.
func (c clock) longest(values []string, unit time.Duration) time.Duration {
	var longest time.Duration
	for _, d := range c.waits(values, unit) {
		longest = max(longest, d)
	}
	return longest
}

// wait reads one number, epoch time, duration or date.
func (c clock) wait(s string, unit time.Duration) (time.Duration, bool) {
	s, _, _ = strings.Cut(s, ";")
	s = strings.Trim(s, " \t\"'")
	if n, ok := number(s); ok {
		if t, ok := epoch(n); ok {
			return c.until(t), true
		}
		return scale(n, unit), true
	}
	if d, ok := duration(s); ok {
		return d, true
	}
	if t, ok := date(s); ok {
		return c.until(t), true
	}
	return 0, false
}

// number reads a decimal number. One too large for a float64 is infinite.
func number(s string) (float64, bool) {
	if s == "" || strings.Trim(s, "0123456789.+-eE") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil || math.IsInf(n, 0)
}

// scale returns n units, rounded up and held between 0 and forever.
func scale(n float64, unit time.Duration) time.Duration {
	return time.Duration(math.Ceil(min(max(n*float64(unit), 0), float64(forever))))
}

// epoch reads n as a Unix time between 2001 and 2286, in seconds, milliseconds,
// microseconds or nanoseconds. No sane delay is as large as any of those.
func epoch(n float64) (time.Time, bool) {
	for _, perSecond := range [...]float64{1, 1e3, 1e6, 1e9} {
		if seconds := n / perSecond; 1e9 <= seconds && seconds < 1e10 {
			return time.UnixMicro(int64(math.Round(seconds * 1e6))), true
		}
	}
	return time.Time{}, false
}

// units holds the words for a span of time, in the singular.
var units = map[string]time.Duration{
	"ms": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second, "secondly": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hourly": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour, "daily": 24 * time.Hour,
	"week": 7 * 24 * time.Hour, "month": 31 * 24 * time.Hour, "monthly": 31 * 24 * time.Hour,
}

// unitNamed returns 0 for a word that is no unit.
func unitNamed(word string) time.Duration {
	word = strings.ToLower(strings.TrimSpace(word))
	return cmp.Or(units[word], units[strings.TrimSuffix(word, "s")])
}

// duration reads "1m0s", "1.5h", "90 seconds", "PT1M30S" and the like.
func duration(s string) (time.Duration, bool) {
	const digits = "0123456789."
	var total time.Duration
	for s = strings.TrimPrefix(s, "PT"); ; {
		rest := strings.TrimLeft(s, digits)
		n, ok := number(s[:len(s)-len(rest)])
		end := strings.IndexAny(rest, digits)
		if end < 0 {
			end = len(rest)
		}
		unit := unitNamed(rest[:end])
		if !ok || unit == 0 {
			return 0, false
		}
		total = min(total+scale(n, unit), forever)
		s = rest[end:]
		if s == "" {
			return total, true
		}
	}
}

// dateLayouts are HTTP's three, less any weekday before a comma, and then what
// else servers send. A date with no zone is in UTC.
var dateLayouts = []string{
	"2 Jan 2006 15:04:05 Z0700",
	"2-Jan-06 15:04:05 Z0700",
	time.ANSIC,
	time.RFC3339,
	"2-Jan-2006 15:04:05 Z0700",
	"2 Jan 2006 15:04:05",
	"Mon 2 Jan 2006 15:04:05 Z0700",
	"Mon Jan _2 15:04:05 Z0700 2006",
	"Mon Jan 2 2006 15:04:05 Z0700", // JavaScript's
	"2006-01-02 15:04:05 Z0700 Z",   // Go's
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04Z07:00",
	"2006-01-02T15:04:05",
	"2006-01-02 15:04:05 Z0700",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05",
}

// zoneOffsets spells out the zone names of RFC 5322, which package time would
// take for UTC.
var zoneOffsets = strings.NewReplacer(
	" GMT+", " +", " GMT-", " -", " GMT", " Z", " UTC", " Z",
	" EST", " -0500", " EDT", " -0400", " CST", " -0600", " CDT", " -0500",
	" MST", " -0700", " MDT", " -0600", " PST", " -0800", " PDT", " -0700",
)

func date(s string) (time.Time, bool) {
	if !strings.Contains(s, ":") {
		return time.Time{}, false
	}
	s, _, _ = strings.Cut(s, " (") // a zone's name, after its offset
	s = zoneOffsets.Replace(strings.ToUpper(s))
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// first is Header.Get for a key that is canonical already.
func first(h http.Header, key string) string {
	if values := h[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}
