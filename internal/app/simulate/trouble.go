package simulate

import (
	"cmp"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

// A Trouble decides whether a request is turned away, and returns nil if it is not. It draws no
// random numbers, so two runs meet the same. Each has its own state, and serves one site.
type Trouble func(now time.Time, target string) *Rejection

// A Rejection is an answer that is not the page.
type Rejection struct {
	status int
	body   string // the status in words, if empty
	wait   time.Duration
	until  time.Time
}

func (r *Rejection) write(w http.ResponseWriter) {
	if r.wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.wait.Seconds()))))
	}
	w.Header().Set("Content-Type", htmlType)
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, cmp.Or(r.body, "<!doctype html><h1>"+http.StatusText(r.status)+"</h1>\n"))
}

// Limit allows perSecond requests a second, and as many at once. It answers the rest with a 429
// that names no wait.
func Limit(perSecond int) Trouble {
	bucket := rate.NewLimiter(rate.Limit(perSecond), perSecond)
	return func(now time.Time, _ string) *Rejection {
		if !bucket.AllowN(now, 1) {
			return &Rejection{status: http.StatusTooManyRequests}
		}
		return nil
	}
}

// Flaky answers the first request for every fifth page with a 500, and for every twentieth the second too.
func Flaky() Trouble {
	left := map[string]int{}
	return func(_ time.Time, target string) *Rejection {
		if _, known := left[target]; !known {
			switch n := len(left) + 1; {
			case n%20 == 0:
				left[target] = 2
			case n%5 == 0:
				left[target] = 1
			default:
				left[target] = 0
			}
		}
		if left[target] == 0 {
			return nil
		}
		left[target]--
		return &Rejection{status: http.StatusInternalServerError}
	}
}

// Outage answers everything with a 502 for a while.
func Outage(lasts time.Duration) Trouble { return spell(lasts, http.StatusBadGateway) }

// Block answers everything with a 403 for a while.
func Block(lasts time.Duration) Trouble { return spell(lasts, http.StatusForbidden) }

// Pause answers everything with a 429 for a while, and says in Retry-After how much of it is left.
func Pause(lasts time.Duration) Trouble {
	refusing := spell(lasts, http.StatusTooManyRequests)
	return func(now time.Time, target string) *Rejection {
		r := refusing(now, target)
		if r != nil {
			r.wait = r.until.Sub(now)
		}
		return r
	}
}

// A spell begins after either of these, so that a slow client meets it too.
const (
	calmRequests = 8
	calmTime     = 3 * time.Second
)

// spell is trouble that comes once, on a site that had been working.
func spell(lasts time.Duration, status int) Trouble {
	var (
		requests     int
		first, until time.Time
	)
	return func(now time.Time, _ string) *Rejection {
		requests++
		if requests == 1 {
			first = now
		}
		if until.IsZero() && (requests > calmRequests || now.Sub(first) >= calmTime) {
			until = now.Add(lasts)
		}
		if !now.Before(until) {
			return nil
		}
		return &Rejection{status: status, until: until}
	}
}

// Refuse answers some pages with a 403, always.
func Refuse(targets ...string) Trouble {
	return always(Rejection{status: http.StatusForbidden}, targets)
}

// Challenge answers some pages with a bot check, under the status 200.
func Challenge(targets ...string) Trouble {
	const page = `<!doctype html>
<title>Just a moment...</title>
<p>Checking your browser.</p>
<script>window._cf_chl_opt = {cType: "managed"};</script>
`
	return always(Rejection{status: http.StatusOK, body: page}, targets)
}

func always(r Rejection, targets []string) Trouble {
	return func(_ time.Time, target string) *Rejection {
		if slices.Contains(targets, target) {
			return &r
		}
		return nil
	}
}
