package cron

import (
	"strings"
	"testing"
	"time"
)

func TestTicks(t *testing.T) {
	const layout = "2006-01-02 15:04" // in UTC
	for _, c := range []struct{ name, line, zone, from, want string }{
		{"nightly", "0 3 * * *", "", "2026-01-01 03:00", "01-02 03:00, 01-03 03:00"},
		{"a skipped time is due at the change", "30 2 * * *", "Europe/Berlin", "2026-03-28 00:00", "03-28 01:30, 03-29 01:00, 03-30 00:30"},
		{"several skipped times are one tick", "0,30 2,3 * * *", "Europe/Berlin", "2026-03-29 00:00", "03-29 01:00, 03-29 01:30, 03-30 00:00"},
		{"a repeated time is due once", "30 2 * * *", "Europe/Berlin", "2026-10-24 00:00", "10-24 00:30, 10-25 00:30, 10-26 01:30"},
		{"also when asked in the repeated hour", "30 2 * * *", "Europe/Berlin", "2026-10-25 01:10", "10-26 01:30"},
		{"west of Greenwich", "30 1 * * *", "America/New_York", "2026-11-01 00:00", "11-01 05:30, 11-02 06:30"},
		{"a skipped midnight", "@daily", "America/Santiago", "2026-09-05 12:00", "09-06 04:00, 09-07 03:00"},
		{"hourly in autumn", "0 * * * *", "Europe/Berlin", "2026-10-24 23:30", "10-25 00:00, 10-25 01:00, 10-25 02:00"},
		{"hourly in spring", "0 * * * *", "Europe/Berlin", "2026-03-28 23:30", "03-29 00:00, 03-29 01:00, 03-29 02:00"},
		{"Sunday as 7", "0 0 * * 6-7", "", "2026-01-01 00:00", "01-03 00:00, 01-04 00:00, 01-10 00:00"},
		{"an interval", "@every 90m", "Asia/Kolkata", "2026-01-01 00:00", "01-01 01:30, 01-01 03:00"},
	} {
		s, err := Parse(c.line, c.zone)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		at, _ := time.Parse(layout, c.from)
		var got []string
		for range strings.SplitSeq(c.want, ",") {
			at = s.Next(at)
			got = append(got, at.Format(layout[5:]))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestADailyLineTicksOnceEveryDay(t *testing.T) {
	for _, zone := range []string{"Europe/London", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca"} {
		for _, line := range []string{"0 0 * * *", "30 1 * * *", "15 2 * * *"} {
			s, err := Parse(line, zone)
			if err != nil {
				t.Fatal(err)
			}
			at := s.Next(time.Date(2039, 12, 1, 0, 0, 0, 0, time.UTC))
			for range 800 {
				next := s.Next(at)
				if want := s.wall(at).AddDate(0, 0, 1); s.wall(next).YearDay() != want.YearDay() {
					t.Fatalf("%s in %s: %v follows %v", line, zone, next, at)
				}
				at = next
			}
		}
	}
}

func TestWhatIsRefusedComesWithAnExample(t *testing.T) {
	for _, line := range []string{"", "nightly", "0 3 * *", "0 0 3 * * *", "61 3 * * *", "0 0 30 2 *", "TZ=UTC", "@every 0s", "@every -1h", "@reboot", "*/0 * * * *"} {
		if _, err := Parse(line, ""); err == nil || !strings.Contains(err.Error(), `"0 3 * * *"`) {
			t.Errorf("%q: %v", line, err)
		}
	}
	for _, zone := range []string{"Berlin", "Local", "../etc/passwd", "+02:00"} {
		if _, err := Parse("@daily", zone); err == nil || !strings.Contains(err.Error(), "Europe/Berlin") {
			t.Errorf("%q: %v", zone, err)
		}
	}
}
