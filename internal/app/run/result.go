package run

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/wire/status"
)

// A Stop is why a run left work undone. It is the code of the deferred tasks that wait for nothing else.
type Stop string

// The reasons to stop.
const (
	Interrupted   Stop = "interrupted"
	OutOfTime     Stop = "max_time"
	OutOfPatience Stop = "patience"
	StoreFull     Stop = status.StoreFull
	LoginFailed   Stop = journal.ChangeAuthFailed
)

var stopReasons = map[Stop]string{
	Interrupted:   "the run was interrupted",
	OutOfTime:     "the run reached --max-time",
	OutOfPatience: "nothing can be tried within --patience",
	StoreFull:     "the store has no room left",
	LoginFailed:   "all that is left needs a login that has failed",
}

// Reason says it in words.
func (s Stop) Reason() string { return stopReasons[s] }

func (s Stop) wait() delivery.Wait { return delivery.Wait{Code: string(s), Reason: s.Reason()} }

// A Result is how a run ended. Its delivery has been written.
type Result struct {
	Dir     string // of the delivery
	Summary delivery.Summary
	Job     status.Job // as last seen
	Took    time.Duration
	// Stopped is empty when the job ended.
	Stopped Stop
	// Unread says that the run stopped before its list did, so the delivery lacks the rest.
	Unread bool
	// AlreadyFinished is when the job ended, if that left this run nothing to do.
	AlreadyFinished time.Time
}

// Code is the exit code that tells the same story. If strict, a warning is a failure too.
func (r Result) Code(allowed Tolerance, strict bool) exit.Code {
	switch s := r.Summary; {
	case s.Deferred > 0, r.Unread:
		return exit.Deferred
	case s.Completed == 0, !allowed.Allows(s.Failed, s.Discovered), strict && len(s.Warnings) > 0:
		return exit.Failures
	case s.Listings.ByEnd[content.EndShort] > 0:
		return exit.Failures
	}
	return exit.OK
}

// A Tolerance is how many tasks may fail in a good run: a number, or a share of all. The zero value allows none.
type Tolerance struct {
	Count   int
	Percent float64
}

// Allows reports whether so many of all the tasks may fail.
func (t Tolerance) Allows(failed, all int) bool {
	return failed <= t.Count || float64(failed)*100 <= t.Percent*float64(all)
}

// ParseTolerance reads a number such as 10, or a share such as 2.5%.
func ParseTolerance(text string) (Tolerance, error) {
	if number, ok := strings.CutSuffix(text, "%"); ok {
		if p, err := strconv.ParseFloat(number, 64); err == nil && p >= 0 && p <= 100 {
			return Tolerance{Percent: p}, nil
		}
	} else if n, err := strconv.Atoi(text); err == nil && n >= 0 {
		return Tolerance{Count: n}, nil
	}
	return Tolerance{}, fmt.Errorf("%.40q is neither a number of tasks, such as 10, nor a share up to 100%%, such as 2.5%%", text)
}
