package simulate

import (
	"net/url"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/pkg/tasks"
)

// A Recovery says how far a subject got over a scenario's trouble.
type Recovery string

// The recoveries.
const (
	Untroubled Recovery = "untroubled" // no request was turned away
	Recovered  Recovery = "recovered"
	Waiting    Recovery = "waiting" // the drill ended first
	GaveUp     Recovery = "gave_up" // no page was fetched after the trouble began, and none is left
)

// A Score is how one scenario went. Pages is the sum of Completed, Lost and Waiting.
type Score struct {
	Scenario   string `json:"scenario"`
	About      string `json:"about"`
	Pages      int    `json:"pages"`
	Completed  int    `json:"completed"`
	Lost       int    `json:"lost"`
	Waiting    int    `json:"waiting"`
	Requests   int    `json:"requests"` // but for robots.txt
	TurnedAway int    `json:"turned_away"`

	Recovery Recovery `json:"recovery"`
	// RecoverMS is the longest that a page which was turned away, or the site as a whole, went
	// unserved once the trouble was over. While Waiting, it is the least that this will be.
	RecoverMS int64 `json:"recover_ms"`
}

func (s *Score) count(hits []Hit, results []delivery.Result) {
	var (
		owed    = map[string]time.Time{} // when each page that was turned away could first have been had
		stalled time.Time                // the same for the site, while it has served nothing since
		resumed bool
		longest time.Duration
	)
	for _, hit := range hits {
		s.Requests++
		since, waited := owed[hit.Target]
		if !hit.Served {
			s.TurnedAway++
			stalled = clock.Later(hit.At, hit.Until)
			if !waited {
				owed[hit.Target] = stalled
			}
			continue
		}
		if waited {
			longest = max(longest, hit.At.Sub(since))
			delete(owed, hit.Target)
		}
		if !stalled.IsZero() {
			longest, stalled, resumed = max(longest, hit.At.Sub(stalled)), time.Time{}, true
		}
	}

	waiting := false
	for _, r := range results {
		switch r.Outcome {
		case tasks.Completed:
			s.Completed++
		case tasks.Deferred:
			s.Waiting++
			since, waited := owed[target(r.URL)]
			if !waited {
				since = stalled
			}
			if !since.IsZero() {
				waiting, longest = true, max(longest, r.NextAt.Sub(since))
			}
		default:
			s.Lost++
		}
	}

	s.RecoverMS = longest.Milliseconds()
	switch {
	case s.TurnedAway == 0:
		s.Recovery = Untroubled
	case waiting:
		s.Recovery = Waiting
	case resumed:
		s.Recovery = Recovered
	default:
		s.Recovery = GaveUp
	}
}

func target(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.RequestURI()
}
