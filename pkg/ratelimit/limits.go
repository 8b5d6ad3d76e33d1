package ratelimit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Requests that wake late may catch up by one gap, within these bounds: enough to reach a high
// rate, and too little for a slow source to get two back to back.
const minSlack, maxSlack = 20 * time.Millisecond, 50 * time.Millisecond

// rarest, one request a year, stands in for a rate of 0, whose gap no script could hold.
const rarest = 1.0 / (365 * 24 * 60 * 60)

// Limits is what a source's gate enforces. Only Rate is needed.
type Limits struct {
	Rate      float64       // requests a second, evenly spaced
	Slots     int           // requests in flight; 0 for any number
	BarePause time.Duration // the pause for a throttle that states no wait; a second, if 0

	RetryRate    float64 // retries a second, within Rate; all of that, if 0
	RetryReserve int     // retries that may be saved up; at least 1

	Volume     int // requests in any VolumeSpan; 0 for any number
	VolumeSpan time.Duration
	Bandwidth  int64 // bytes a second, as [Turn.Release] counts them; 0 for no limit
}

// offer checks a program's own limits and gives them as the gate takes them. None is "".
func (l Limits) offer() (string, error) {
	switch {
	case l == Limits{}:
		return "", nil
	case !(l.Rate > 0 && l.Rate <= 1e6 && l.RetryRate >= 0 && l.RetryRate <= 1e6):
		return "", fmt.Errorf("want a Rate above 0 and a RetryRate from 0, up to a million; got %v and %v", l.Rate, l.RetryRate)
	case min(l.Slots, l.RetryReserve, l.Volume) < 0 || l.BarePause < 0 || l.Bandwidth < 0:
		return "", errors.New("a limit is negative")
	case l.Volume > 0 && l.VolumeSpan <= 0:
		return "", errors.New("a Volume needs a VolumeSpan")
	}
	l.Slots, l.BarePause, l.RetryRate = cmp.Or(l.Slots, math.MaxInt32), cmp.Or(l.BarePause, time.Second), cmp.Or(l.RetryRate, l.Rate)
	return l.ScriptArg(), nil
}

// ScriptArg is the limits, with no defaults filled in, as a script of [NewScript] passes them to set_limits.
func (l Limits) ScriptArg() string {
	// Numbers travel as text, which Redis and its stand-ins all keep exactly.
	decimal := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	gap := 1 / max(l.Rate, rarest)
	slack := min(max(gap, minSlack.Seconds()), maxSlack.Seconds())
	text, _ := json.Marshal(struct { // these cannot fail
		Gap       string `json:"gap"`
		Burst     string `json:"burst"`
		Slots     int    `json:"slots,string"`
		BarePause int64  `json:"bare_pause,string"`
		RetryGap  string `json:"retry_gap"`
		Reserve   int    `json:"reserve,string"`
		Volume    int    `json:"volume,string"`
		Span      int64  `json:"span,string"`
		Bandwidth int64  `json:"bandwidth,string"`
	}{
		Gap: decimal(gap), Burst: decimal(1 + slack/gap), Slots: l.Slots, BarePause: millis(l.BarePause),
		RetryGap: decimal(1 / max(l.RetryRate, rarest)), Reserve: max(l.RetryReserve, 1),
		Volume: l.Volume, Span: millis(l.VolumeSpan), Bandwidth: l.Bandwidth,
	})
	return string(text)
}

// Cause names what stopped a request.
type Cause string

// The causes. A fleet's tickets have a few more.
const (
	NoLimits      Cause = "untuned" // none are known for the source
	Paused        Cause = "pause"
	Held          Cause = "hold"  // its circuit is open, or a fleet has found it blocked or been told to stop
	Braked        Cause = "brake" // a fleet has had failures in a row, and has yet to judge them
	NoSlot        Cause = "slots"
	Paced         Cause = "pace"
	OverBudget    Cause = "retry_budget"
	OverVolume    Cause = "volume"
	OverBandwidth Cause = "bandwidth"
)

// A Stop is the error of a request that may not be sent now.
type Stop struct {
	Cause Cause
	Until time.Time // when to ask again, by [Limiter.Now]; zero when nobody can tell
}

func (s *Stop) Error() string {
	if s.Until.IsZero() {
		return fmt.Sprintf("stopped by the source's limits (%s)", s.Cause)
	}
	return fmt.Sprintf("stopped by the source's limits (%s) until %s", s.Cause, s.Until.Format(time.RFC3339))
}

// millis rounds up, so that no wait is shortened.
func millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}
