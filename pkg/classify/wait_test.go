package classify_test

import (
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// ninetySeconds holds spellings of the same wait from noon.
var ninetySeconds = []string{
	"90", " 90 ", `"90"`, "90.0", "+90", "9e1", "90;reason=load", "5, 90", "90,5",
	"1m30s", "90s", "1.5m", "90000ms", "90 seconds", "1 minute 30 seconds", "PT1M30S",
	"1773489690", "1773489690.0", "1773489690000", "1773489690000000", "1773489690000000000",
	"Sat, 14 Mar 2026 12:01:30 GMT", "Saturday, 14-Mar-26 12:01:30 GMT", "Sat Mar 14 12:01:30 2026",
	"sat, 14 mar 2026 12:01:30 utc", "Sat, 14 Mar 2026 13:01:30 +0100", "Sat, 14 Mar 2026 07:01:30 EST",
	"Sat, 14-Mar-2026 12:01:30 GMT", "Sat 14 Mar 2026 12:01:30 GMT", "Sat Mar 14 12:01:30 UTC 2026",
	"Sat, 14 Mar 2026 12:00:05 GMT, Sat, 14 Mar 2026 12:01:30 GMT",
	"2026-03-14T12:01:30Z", "2026-03-14T12:01:30.000Z", "2026-03-14T14:01:30+02:00", "2026-03-14T14:01:30+0200",
	"2026-03-14T12:01:30", "2026-03-14 12:01:30", "2026-03-14 12:01:30 +0000 UTC",
	"Sat Mar 14 2026 13:01:30 GMT+0100 (Central European Standard Time)",
}

func TestSpellingsOfAWait(t *testing.T) {
	for _, spelling := range ninetySeconds {
		check(t, []ruling{
			{"Retry-After: " + spelling, answer(429, "", "Retry-After: "+spelling), classify.Throttled, "http_429", 90 * time.Second},
			{"Reset: " + spelling, answer(200, "", "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: "+spelling), classify.OK, "quota_spent", 90 * time.Second},
		})
	}
}

func TestWaits(t *testing.T) {
	const tenYears = 10 * 365 * 24 * time.Hour
	for _, c := range []struct {
		want    time.Duration
		headers []string
	}{
		{1500 * time.Millisecond, []string{"Retry-After: 1.5"}},
		{8 * time.Second, []string{"Retry-After: 2", "Retry-After: 8", "Retry-After: 4"}},
		{250 * time.Millisecond, []string{"retry-after-ms: 250"}},
		{250 * time.Millisecond, []string{"x-ms-retry-after-ms: 250"}},
		{2 * time.Second, []string{"retry-after-ms: 1200", "Retry-After: 2"}},
		{6 * time.Second, []string{"X-Retry-After: 6"}},
		{6 * time.Second, []string{"X-RateLimit-Reset: 6"}},
		{6 * time.Second, []string{"Retry-After: 6", "Age: 100"}},

		// A date is measured on the server's clock, unless that was never set.
		{time.Minute, []string{"Date: Sat, 14 Mar 2026 09:00:00 GMT", "Retry-After: Sat, 14 Mar 2026 09:01:00 GMT"}},
		{time.Minute, []string{"Date: Thu, 01 Jan 1970 00:00:09 GMT", "Retry-After: Sat, 14 Mar 2026 12:01:00 GMT"}},
		{time.Minute, []string{"Date: today", "Retry-After: 1773489660"}},

		{tenYears, []string{"Retry-After: 99999999999999999999999"}},
		{tenYears, []string{"Retry-After: 1e999"}},
		{tenYears, []string{"Retry-After: 9999999h9999999h"}},
		{tenYears, []string{"Retry-After: Fri, 31 Dec 9999 23:59:59 GMT"}},

		{0, []string{"Retry-After: Fri, 13 Mar 2026 12:00:00 GMT"}},
		{0, []string{"Retry-After: -5"}},
		{0, []string{"Retry-After: NaN"}},
		{0, []string{"Retry-After: later"}},
		{0, []string{"Retry-After: "}},
	} {
		check(t, []ruling{{c.headers[len(c.headers)-1], answer(429, "", c.headers...), classify.Throttled, "http_429", c.want}})
	}
}

func FuzzWait(f *testing.F) {
	for _, spelling := range ninetySeconds {
		f.Add(spelling, "Sat, 14 Mar 2026 12:00:00 GMT")
	}
	f.Fuzz(func(t *testing.T, wait, date string) {
		r := answer(429, "", "Retry-After: "+wait, "Date: "+date)
		alone := classify.Judge(r)
		checkSound(t, r, alone)

		r.Header.Add("Retry-After", "7")
		if got, want := classify.Judge(r).Wait, max(alone.Wait, 7*time.Second); got != want {
			t.Errorf("beside a wait of 7s: got %v, want %v", got, want)
		}
	})
}
