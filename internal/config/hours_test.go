package config

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestHoursNext(t *testing.T) {
	const layout = "2006-01-02 15:04"
	// Berlin's clocks go from 02:00 to 03:00 on 29 March 2026, and from 03:00
	// to 02:00 on 25 October; both at 01:00 UTC. The times below are in UTC.
	for name, c := range map[string]struct{ hours, at, opens, closes string }{
		"before":           {"09:00-17:00 UTC", "2026-01-05 08:00", "2026-01-05 09:00", "2026-01-05 17:00"},
		"at the start":     {"09:00-17:00 UTC", "2026-01-05 09:00", "2026-01-05 09:00", "2026-01-05 17:00"},
		"at the end":       {"09:00-17:00 UTC", "2026-01-05 17:00", "2026-01-06 09:00", "2026-01-06 17:00"},
		"until 24:00":      {"18:00-24:00 UTC", "2026-01-05 23:00", "2026-01-05 23:00", "2026-01-06 00:00"},
		"before midnight":  {"22:00-06:00 Europe/Berlin", "2026-01-05 12:00", "2026-01-05 21:00", "2026-01-06 05:00"},
		"after midnight":   {"22:00-06:00 Europe/Berlin", "2026-01-06 02:00", "2026-01-06 02:00", "2026-01-06 05:00"},
		"a short night":    {"22:00-06:00 Europe/Berlin", "2026-03-28 12:00", "2026-03-28 21:00", "2026-03-29 04:00"},
		"a long night":     {"22:00-06:00 Europe/Berlin", "2026-10-24 12:00", "2026-10-24 20:00", "2026-10-25 05:00"},
		"a skipped start":  {"02:30-04:00 Europe/Berlin", "2026-03-28 12:00", "2026-03-29 01:00", "2026-03-29 02:00"},
		"all skipped":      {"02:00-02:30 Europe/Berlin", "2026-03-28 12:00", "2026-03-30 00:00", "2026-03-30 00:30"},
		"repeated, first":  {"02:00-02:30 Europe/Berlin", "2026-10-24 12:00", "2026-10-25 00:00", "2026-10-25 00:30"},
		"repeated, second": {"02:00-02:30 Europe/Berlin", "2026-10-25 00:30", "2026-10-25 01:00", "2026-10-25 01:30"},
	} {
		opens, closes := must(parseHours(c.hours)).Next(must(time.Parse(layout, c.at)))
		want(t, name, []string{opens.UTC().Format(layout), closes.UTC().Format(layout)}, []string{c.opens, c.closes})
	}
}

func TestHoursAgreeWithTheWallClock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	quarter := func() string {
		return time.Time{}.Add(time.Duration(random.IntN(96)) * 15 * time.Minute).Format("15:04")
	}
	for _, zone := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"} {
		place := must(time.LoadLocation(zone))
		change := time.Date(2026, 1, 1, 0, 0, 0, 0, place)
		for range 4 {
			_, change = change.ZoneBounds()
			for range 50 {
				from, to := quarter(), quarter()
				if from == to {
					continue
				}
				start := change.Add(time.Duration(random.IntN(192)-144) * 15 * time.Minute)
				opens, closes := must(parseHours(from + "-" + to + " " + zone)).Next(start)
				for at := start; !at.After(closes); at = at.Add(15 * time.Minute) {
					wall := at.In(place).Format("15:04")
					open := wall >= from && wall < to || to < from && (wall >= from || wall < to)
					if open != (!at.Before(opens) && at.Before(closes)) {
						t.Fatalf("%s-%s from %s: got %s to %s, but open is %t at %s", from, to, start, opens, closes, open, at)
					}
				}
			}
		}
	}
}
