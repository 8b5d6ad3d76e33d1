package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heed/heed/internal/app/proxy"
	"github.com/heed/heed/internal/ui/progress"
)

const shownSources = 20

// seenTable says what a proxy saw at its busiest sources.
func seenTable(seen []proxy.Seen) string {
	if len(seen) == 0 {
		return "No request came through the proxy. A client that ignores HTTP_PROXY and HTTPS_PROXY needs its own proxy setting.\n"
	}
	rows := [][]string{{"SOURCE", "REQUESTS", "ATTEMPTS", "NOT SERVED"}}
	for _, s := range seen[:min(len(seen), shownSources)] {
		rows = append(rows, []string{s.Source, progress.Count(s.Requests), countsByName(s.Attempts), countsByName(s.Failures)})
	}
	text := table(rows)
	if rest := len(seen) - shownSources; rest > 0 {
		text += "and " + progress.Plural(rest, "other source") + "\n"
	}
	return text
}

// countsByName gives text such as "28 ok, 2 throttled".
func countsByName[Name ~string](counts map[Name]int) string {
	var parts []string
	largestFirst := func(a, b Name) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(counts), largestFirst) {
		parts = append(parts, progress.Count(counts[name])+" "+string(name))
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}
