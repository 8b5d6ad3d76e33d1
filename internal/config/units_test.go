package config

import (
	"testing"
	"time"
)

func TestUnits(t *testing.T) {
	for text, d := range map[string]time.Duration{"250ms": 250 * time.Millisecond, "1h30m": 90 * time.Minute, ".5s": time.Second / 2, "30d": 30 * day} {
		want(t, text, must(ParseDuration(text)), d)
	}
	for text, n := range map[string]int64{"0": 0, "200": 200, "200B": 200, "64kB": 64_000, "1.5 KiB": 1536, "32MiB": 32 << 20} {
		want(t, text, must(parseSize(text)), n)
	}
	for text, canonical := range map[string]string{
		"5/s": "5/s", "30 / minute": "30/m", "100/10s": "100/10s", "0.5/1h": "0.5/h", "1/1.5s": "1/1500ms", "9/1h30m": "9/90m",
	} {
		r := must(ParseRate(text))
		want(t, text, r.String(), canonical)
		want(t, canonical, must(ParseRate(canonical)), r)
	}
	want(t, "auto", must(parseVolume("auto/10s")), Volume{Auto: true, Window: 10 * time.Second})
	want(t, "bandwidth", must(parseBandwidth("60kB/m")), 1000)
}

func TestUnitsRefuse(t *testing.T) {
	for _, text := range []string{"", "s", "-1s", "1e3s", "1 s", "0s", "3651d", "5/", "/s", "-5/s", "5/0s", "NaN/s", "5/s/s"} {
		_, durationErr := ParseDuration(text)
		_, rateErr := ParseRate(text)
		if durationErr == nil || rateErr == nil {
			t.Errorf("%q: as a duration %v, as a rate %v", text, durationErr, rateErr)
		}
	}
}
