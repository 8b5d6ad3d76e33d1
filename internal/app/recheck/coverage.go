package recheck

import (
	"strings"

	"github.com/heed/heed/internal/record/journal"
)

// reread is the coverage of a page that stays completed. Its links are not followed again, so what
// the run noted about them stands, and the rest is what the new rules found.
func reread(run, now journal.Coverage) journal.Coverage {
	c := journal.Coverage{RuleSet: now.RuleSet, Kind: now.Kind, Fields: now.Fields, Unfound: now.Unfound, Skipped: run.Skipped}
	c.Shape, c.RecordIDs = now.Shape, now.RecordIDs
	take := func(from journal.Coverage, aboutLinks bool) {
		for rule, matched := range from.Matched {
			if leadsOn(rule) == aboutLinks {
				c.Tried(rule, matched)
			}
		}
		for _, w := range from.Warnings {
			if leadsOn(w.Rule) == aboutLinks {
				c.Warn(w)
			}
		}
	}
	take(run, true)
	take(now, false)
	return c
}

// leadsOn reports whether a config key is one of those that say where a page leads.
func leadsOn(rule string) bool {
	top, _, _ := strings.Cut(rule, ".")
	return top == "follow" || top == "paginate"
}
