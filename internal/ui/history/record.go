package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// The names under which attempts with no pool, no session and no location are counted.
const (
	Direct    = "direct"
	NoSession = "none"
	Anywhere  = "any"
)

const mostReasons = 64

// A Record is what is kept alike of a whole job and of one source.
type Record struct {
	Stats
	First, Last time.Time // when attempts began
	Timeline    Timeline
	// Ended counts the tasks that have ended, so none is deferred.
	Ended journal.Counts

	Pools, Routes, Modes, Locations Table
	// Logins counts the credentials that were got, and FailedLogins the times that one was paused.
	Logins, FailedLogins int

	retries []Retries
	reasons delivery.Reasons
}

func (r *Record) attempt(a attempt) {
	r.add(a)
	if !a.At.IsZero() {
		r.First, r.Last = clock.Sooner(r.First, a.At), clock.Later(r.Last, a.At)
		r.Timeline.add(a)
	}
	mode := NoSession
	if a.Sticky {
		mode = "sticky"
	} else if a.Session != "" {
		mode = "rotating"
	}
	r.Modes.add(mode, a)
	pool, _, _ := strings.Cut(a.Route, "/") // a route is named after its pool
	r.Pools.add(cmp.Or(pool, Direct), a)
	r.Locations.add(cmp.Or(a.Location, Anywhere), a)
	if a.Route != "" {
		r.Routes.add(a.Route, a)
	}
	if a.retry() {
		r.retriesOf(a.after.class).add(a)
	}
}

func (r *Record) end(e *journal.End, last lastFailure) {
	r.Ended.Add(e.Outcome, 1)
	if e.Outcome == tasks.Completed {
		return
	}
	if e.Outcome == tasks.Failed && last.charges > 1 {
		r.retriesOf(last.class).giveUp(last.charges)
	}
	if r.reasons.Len() < mostReasons || r.reasons.Has(e.Outcome, e.Code) {
		line := delivery.ResultOf(e)
		line.Reason, line.URL = Clip(line.Reason), Clip(line.URL)
		r.reasons.Add(&line)
	}
}

func (r *Record) change(c *journal.Change) {
	switch c.Kind {
	case journal.ChangeLogin:
		r.Logins++
	case journal.ChangeAuthFailed:
		r.FailedLogins++
	}
}

// Reasons groups the tasks that failed or were excluded, as a summary does.
func (r *Record) Reasons() []delivery.Reason { return r.reasons.List() }

// ByClass says what came of retries, for each class of failure that was retried.
func (r *Record) ByClass() []Retries { return r.retries }

func (r *Record) retriesOf(class classify.Class) *Retries {
	i := slices.IndexFunc(r.retries, func(x Retries) bool { return x.Class == class })
	if i < 0 {
		i, r.retries = len(r.retries), append(r.retries, Retries{Class: class})
	}
	return &r.retries[i]
}

const longestText = 400

// Clip shortens what a site or a list could make as long as it liked.
func Clip(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}
