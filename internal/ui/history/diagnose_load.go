package history

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/progress"
)

const (
	// enoughFailures can show that failures do not follow the pace, which takes more than to show that they do.
	enoughFailures = 10
	// enoughServed measures a pace.
	enoughServed = 20
	// widePaces is how far apart the slow and the fast requests must be to be compared.
	widePaces = 1.5

	identityAdvice = "Slowing down will not help. Check the source's credentials and headers, and the user_agent; read the evidence of a refused page."
)

// explainRefusals explains a source's throttles and refusals. The more particular patterns come first.
func explainRefusals(s *Source, l Load) Finding {
	if l.Served == 0 && l.Rejected >= 3 {
		return Finding{
			Pattern: NotThePace, Title: "It refuses everything, from the first request",
			Evidence: fmt.Sprintf("All %s were rejected, so no limit was ever reached.", progress.Plural(l.Rejected, "request")),
			Advice:   identityAdvice + poolHint(s),
		}
	}
	if f, ok := window(l); ok {
		return f
	}
	budget, spent := volume(l)
	if spent && !budget.Tentative {
		return budget
	}
	if f, ok := overload(l, "refusals"); ok {
		return f
	}
	if spent {
		return budget
	}
	if f, ok := unrelatedToPace(s, l); ok {
		return f
	}
	if rate, ok := servedRate(l); ok && s.Throttled > s.Refused {
		return Finding{
			Pattern: RateLimit, Tentative: true, Limit: rate, Title: "Perhaps a rate limit, at about " + progress.Pace(rate),
			Evidence: fmt.Sprintf("%s requests were throttled while it served %s, but it was never asked much more slowly.", of(l.Rejected, l.Rejected+l.Served), progress.Pace(rate)),
			Advice:   "Set max_rate under that, and see whether the throttles stop.", Setting: maxRate(rate),
		}
	}
	if s.Changed(journal.ChangeBlocked).Count > 0 {
		return Finding{
			Pattern: TooLittle, Title: "A block, with too little evidence to name its cause",
			Evidence: fmt.Sprintf("%s requests were throttled or refused, which could be a cap on volume, a ban on this pace or a ban on this client.", of(l.Rejected, l.Rejected+l.Served)),
			Advice:   "Read the evidence of a refused page. Once the block lifts, run at half the pace: if it comes after as many requests, set volume under that number.",
		}
	}
	if s.Throttled > s.Refused { // the source has named the cause itself, if not the limit
		return Finding{
			Pattern: RateLimit, Tentative: true, Title: "A rate limit, of unknown size",
			Evidence: fmt.Sprintf("It throttled %s requests: too few, or at too even a pace, to measure the limit.", of(s.Throttled, s.Attempts)),
			Advice:   "heed waits and slows down by itself. If the throttles go on, set max_rate to half the pace and compare.",
		}
	}
	return Finding{
		Pattern: TooLittle, Title: "Too little evidence to name a cause",
		Evidence: fmt.Sprintf("%s requests were throttled or refused, too few or at too even a pace to show a pattern.", of(l.Rejected, l.Rejected+l.Served)),
		Advice:   "If it goes on, run at half the pace and compare.",
	}
}

// overload finds failures that rise with the pace or with the requests in flight.
func overload(l Load, what string) (Finding, bool) {
	pace, inFlight := trendOf(l.paces), trendOf(l.concurrencies)
	level, few, many := inFlight.onset()
	// A fast pace also puts more in flight, so concurrency is blamed only if going over it nearly always fails.
	if inFlight.z >= firmZ && level > 1 && share(many) >= 0.7 && inFlight.z >= pace.z {
		return Finding{
			Pattern: ConcurrencyLimit, Limit: level - 1, Title: fmt.Sprintf("A limit of %s at once", progress.Plural(int(level-1), "request")),
			Evidence: fmt.Sprintf("The %s rise with concurrency: %s requests failed with %.0f or more in flight, and %s with fewer.",
				what, of(many.Rejected, many.Requests), level, of(few.Rejected, few.Requests)),
			Advice: "Keep fewer requests in flight.", Setting: fmt.Sprintf("concurrency: %.0f", level-1),
		}, true
	}
	if pace.z < firmZ && (pace.z < tentativeZ || pace.all.Rejected < 2 || pace.all.Rejected >= enoughFailures) {
		return Finding{}, false
	}
	level, slow, fast := pace.onset()
	rate := sustained(l, pace)
	f := Finding{
		Pattern: RateLimit, Tentative: pace.z < firmZ, Limit: rate, Title: "A rate limit, at about " + progress.Pace(rate),
		Evidence: fmt.Sprintf("The %s rise with the pace: they began on %s requests sent at %s or more, and on %s sent more slowly.",
			what, of(fast.Rejected, fast.Requests), progress.Pace(level), of(slow.Rejected, slow.Requests)),
		Advice: "heed finds such a limit by being refused now and then. A max_rate under it avoids those refusals.", Setting: maxRate(rate),
	}
	if f.Tentative {
		f.Title = "Perhaps a rate limit, at about " + progress.Pace(rate)
	}
	return f, true
}

// servedRate is the pace at which a source served requests while it was turning others away.
func servedRate(l Load) (rate float64, known bool) {
	var served int
	var took time.Duration
	for _, b := range l.Bursts {
		if b.Among >= enoughServed {
			served, took = served+b.Among, took+b.Last.Sub(b.Start)
		}
	}
	return float64(served) / max(took, time.Millisecond).Seconds(), served > 0
}

// sustained estimates a limit. The pace at which refusals begin overstates it by whatever burst the
// source allows, so the pace that was kept up between two bursts counts for more.
func sustained(l Load, pace trend) float64 {
	onset := pace.level(0.5, ofFailures)
	if rate, ok := servedRate(l); ok {
		return min(rate, onset)
	}
	calms := slices.DeleteFunc(slices.Clone(l.Bursts[1:]), func(b Burst) bool { return b.Before < enoughServed })
	if len(calms) == 0 {
		return onset
	}
	return min(onset, quantile(calms, 0.5, func(b Burst) float64 {
		if (b.Rejected > 1 || b.Wait > 0) && b.End.After(b.Start) { // the source kept refusing, so that time was part of its allowance
			b.Calm += b.End.Sub(b.Start)
		}
		return calmPace(b)
	}))
}

func calmPace(b Burst) float64 {
	return float64(b.Before) / max(b.Calm, time.Millisecond).Seconds()
}

// unrelatedToPace finds failures that are as common at a slow pace as at a fast one, or belong to some pages.
func unrelatedToPace(s *Source, l Load) (Finding, bool) {
	if f, ok := closedEndpoint(s); ok {
		return f, true
	}
	pace := trendOf(l.paces)
	low, high := pace.level(0.1, ofRequests), pace.level(0.9, ofRequests)
	if pace.all.Rejected < enoughFailures || high < widePaces*low {
		return Finding{}, false
	}
	middle := math.Sqrt(low * high)
	slow, fast := pace.split(middle)
	return Finding{
		Pattern: NotThePace, Title: "The refusals do not depend on the pace",
		Evidence: fmt.Sprintf("They began on %s requests sent at under %s, and on %s sent faster.",
			of(slow.Rejected, slow.Requests), progress.Pace(middle), of(fast.Rejected, fast.Requests)),
		Advice: identityAdvice + poolHint(s),
	}, share(slow) >= share(fast)/3
}

func closedEndpoint(s *Source) (Finding, bool) {
	for _, e := range s.Endpoints.Rows(1) {
		if e.Name != Others && e.Refused >= 3 && most(e.Refused, e.Attempts) && most(e.Refused, s.Refused+s.Throttled) && s.OK-e.OK >= enoughServed {
			return Finding{
				Pattern: NotThePace, Title: "It refuses the pages under " + e.Name,
				Evidence: fmt.Sprintf("%s requests there were refused, and %s elsewhere.", of(e.Refused, e.Attempts), of(s.Refused-e.Refused, s.Attempts-e.Attempts)),
				Advice:   "Slowing down will not help. Those pages need a credential or a header, or are not open to you.",
			}, true
		}
	}
	return Finding{}, false
}

// most reports whether part is four fifths of whole or more.
func most(part, whole int) bool { return 5*part >= 4*whole }

func poolHint(s *Source) string {
	if s.Pools.Only(Direct) {
		return ""
	}
	return " It may also know the pool's addresses."
}
