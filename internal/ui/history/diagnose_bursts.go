package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/heed/heed/internal/ui/progress"
)

const (
	enoughBursts = 4
	// A block turns away this many in a row or asks for this long, after at least this many were served.
	blockTurned, blockWait, blockServed = 5, time.Minute, 30
	budgetMargin                        = 0.8
)

// window finds bursts that end at even intervals. It goes by their ends because a window opens by the
// clock, while it shuts when the requests happen to have used it up.
func window(l Load) (Finding, bool) {
	bursts := slices.DeleteFunc(slices.Clone(l.Bursts), func(b Burst) bool { return b.End.IsZero() })
	if len(bursts) < enoughBursts {
		return Finding{}, false
	}
	gaps := make([]time.Duration, len(bursts)-1)
	for i := range gaps {
		gaps[i] = bursts[i+1].End.Sub(bursts[i].End)
	}
	period := quantile(gaps, 0.5, time.Duration.Abs)
	even := len(slices.DeleteFunc(slices.Clone(gaps), func(gap time.Duration) bool { return (gap - period).Abs() > period/10 }))
	down := quantile(bursts, 0.5, func(b Burst) time.Duration { return b.End.Sub(b.Start) })
	// heed's own probes of a rate limit are regular too, but each meets only a refusal or two, at its fastest.
	probes := quantile(bursts, 0.5, func(b Burst) int { return b.Rejected }) < 3 &&
		(down < period/20 || trendOf(l.paces).z >= tentativeZ)
	if !most(even, len(gaps)) || probes {
		return Finding{}, false
	}

	evidence := fmt.Sprintf("%s came %s apart, each about %s long", progress.Plural(even+1, "burst"), progress.Span(period), progress.Span(down))
	var retries, all int
	for _, b := range bursts {
		retries, all = retries+b.Retries, all+b.Rejected
	}
	// The probes of a window that is used up may be retries too, but they come more slowly than usual.
	rush := quantile(bursts, 0.5, func(b Burst) float64 {
		return float64(b.Rejected-1) / max(b.Last.Sub(b.Start), time.Millisecond).Seconds()
	})
	if 2*retries > all && rush >= widePaces*quantile(bursts, 0.5, calmPace) {
		return Finding{
			Pattern: RetriesInStep, Title: "Retries come back in step, every " + progress.Span(period),
			Evidence: fmt.Sprintf("%s, and %s requests refused in them were retries.", evidence, of(retries, all)),
			Advice:   "Spread the retries out, and allow fewer at once.", Setting: "retry: {jitter: full, budget: 10%}",
		}, true
	}
	quota := quantile(bursts[1:], 0.5, func(b Burst) int { return b.Before + b.Among })
	return Finding{
		Pattern: Window, Limit: float64(quota), Title: fmt.Sprintf("A window of about %s requests every %s", progress.Count(quota), progress.Span(period)),
		Evidence: fmt.Sprintf("%s, with about %s requests served between them.", evidence, progress.Count(quota)),
		Advice:   "Spread the window's requests evenly over it.", Setting: maxRate(float64(quota) / period.Seconds()),
	}, true
}

// volume finds blocks that follow about the same number of requests. Only blocks at different paces
// tell that from a limit on the pace.
func volume(l Load) (Finding, bool) {
	var blocks []Burst
	var inBlocks, all int
	for _, b := range l.Bursts {
		all += b.Rejected
		if b.Before >= blockServed && b.Among <= b.Rejected/10 && (b.Rejected >= blockTurned || b.Wait >= blockWait) {
			blocks, inBlocks = append(blocks, b), inBlocks+b.Rejected
		}
	}
	if len(blocks) == 0 || !most(inBlocks, all) {
		return Finding{}, false
	}
	before := func(b Burst) int { return b.Before }
	least, greatest := quantile(blocks, 0, before), quantile(blocks, 1, before)
	if !most(least, greatest) {
		return Finding{}, false
	}
	cycle := quantile(blocks, 1, func(b Burst) time.Duration {
		if b.End.IsZero() {
			return 0
		}
		return b.Calm + b.End.Sub(b.Start)
	})
	if cycle == 0 { // it has never lifted
		cycle = max(time.Hour, blocks[0].Calm)
	}
	f := Finding{
		Pattern: VolumeBudget, Limit: float64(least), Title: fmt.Sprintf("A volume cap of about %s requests", progress.Count(least)),
		Advice:  "A slower pace only puts the block off. Keep under the cap; if the block still comes, lengthen its window.",
		Setting: fmt.Sprintf("volume: %d/%s", int(budgetMargin*float64(least)), wholeSpan(cycle)),
	}
	slowest, fastest := quantile(blocks, 0, calmPace), quantile(blocks, 1, calmPace)
	if fastest >= widePaces*slowest {
		f.Evidence = fmt.Sprintf("%s each began after %s to %s requests, at paces from %s to %s.",
			progress.Plural(len(blocks), "block"), progress.Count(least), progress.Count(greatest), progress.Pace(slowest), progress.Pace(fastest))
		return f, true
	}
	if last := blocks[len(blocks)-1]; !last.End.IsZero() && last.End.Sub(last.Start) < blockWait {
		return Finding{}, false // a rate limit, too, can keep refusing for some seconds
	}
	f.Tentative, f.Title = true, fmt.Sprintf("Perhaps a volume cap of about %s requests", progress.Count(least))
	f.Evidence = fmt.Sprintf("It blocked %s, after %s requests at %s. One pace cannot tell a cap on volume from a ban on that pace.",
		times(len(blocks)), progress.Count(least), progress.Pace(fastest))
	f.Advice = "Keep under the cap, or run at half the pace and see whether the block comes after as many requests."
	return f, true
}
