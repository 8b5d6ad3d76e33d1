package progress

import (
	"fmt"

	"github.com/heed/heed/internal/record/journal"
)

// Warnings gives the lines that say what a job may have missed. A sound job has none.
func Warnings(warnings []journal.Warning) (lines []string) {
	if len(warnings) == 0 {
		return nil
	}
	lines = append(lines, fmt.Sprintf("Something may be missing (%s):", Plural(len(warnings), "warning")))
	for _, w := range warnings {
		lines = append(lines, fmt.Sprintf("%9s %s: %.600s", Count(w.Count), w.Code, w.Reason))
		if w.URL != "" {
			lines = append(lines, exampleLine(w.Count, w.URL))
		}
	}
	return lines
}

// exampleLine names the one URL that a count is of, or one of many.
func exampleLine(count int, url string) string {
	if count == 1 {
		return fmt.Sprintf("%9s %.200s", "", url)
	}
	return fmt.Sprintf("%9s such as %.200s", "", url)
}
