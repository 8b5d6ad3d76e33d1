package history

import (
	"fmt"
	"math"
	"strings"

	"github.com/heed/heed/internal/ui/progress"
)

const (
	allRows     = math.MaxInt
	routesNamed = 3
)

// failures are those that a way to the source could be to blame for.
func failures(s Stats) int { return s.Refused + s.Lost + s.Unrouted }

// routes blames a pool, or else some routes, and reports whether that accounts for the refusals.
func routes(s *Source) (findings []Finding, explained bool) {
	explains := func(bad Stats) bool { return most(bad.Refused, s.Refused+s.Throttled) }
	if names, bad, good := outliers(s.Pools.Rows(allRows)); len(names) > 0 && names[0] != Direct {
		return []Finding{{
			Pattern: BadPool, Title: "This pool: " + list(names), Evidence: contrast(bad, good),
			Advice: routeAdvice(bad, "Give the source another pool."),
		}}, explains(bad)
	}
	rows := s.Routes.Rows(allRows)
	if names, bad, good := outliers(rows); len(names) > 0 {
		title := "This route: "
		if len(names) > 1 {
			title = "These routes: "
		}
		return []Finding{{
			Pattern: BadRoute, Title: title + list(names), Evidence: contrast(bad, good),
			Advice: routeAdvice(bad, "Take it out of this source's pool."),
		}}, explains(bad)
	}
	for _, pool := range s.Pools.Rows(allRows) {
		if pool.Unrouted >= 3 && 2*pool.Unrouted >= pool.Attempts {
			return []Finding{{
				Pattern: BadPool, Title: "This pool: " + pool.Name,
				Evidence: of(pool.Unrouted, pool.Attempts) + " attempts failed at its proxies, and no route of it does much better.",
				Advice:   "Check the pool's addresses, passwords and locations, and the account with its provider.",
			}}, false
		}
	}
	return nil, false
}

// outliers finds the rows that mostly fail, if the others work so well that it cannot be chance.
func outliers(rows []Row) (names []string, bad, good Stats) {
	for _, row := range rows {
		if n := failures(row.Stats); row.Name != Others && n >= 3 && 2*n >= row.Attempts {
			names = append(names, row.Name)
			bad.Merge(row.Stats)
		} else {
			good.Merge(row.Stats)
		}
	}
	if good.Attempts < enoughFailures || 10*failures(good) > good.Attempts {
		names = nil
	}
	return names, bad, good
}

func list(names []string) string {
	if len(names) > routesNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:routesNamed], ", "), len(names)-routesNamed)
	}
	return strings.Join(names, ", ")
}

func contrast(bad, good Stats) string {
	return fmt.Sprintf("%s attempts that way failed (%s refused, %s with no answer, %s at the proxy), against %s by other ways.",
		of(failures(bad), bad.Attempts), progress.Count(bad.Refused), progress.Count(bad.Lost), progress.Count(bad.Unrouted),
		of(failures(good), good.Attempts))
}

func routeAdvice(bad Stats, otherwise string) string {
	if 2*bad.Unrouted >= failures(bad) {
		return "The proxy itself fails. Check its address, password and location."
	}
	return "The source works by other ways. " + otherwise
}
