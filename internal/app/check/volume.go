package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/progress"
)

// volumeWarnings names the first sources whose volume is spent before a page is fetched.
func volumeWarnings(c *config.Config, sources []string) (warnings []string) {
	for _, source := range sources {
		v := c.Policy(source).Volume
		if v.Auto || v.Limit == 0 {
			continue
		}
		if requests, steps := beforeAPage(c, source); v.Limit <= requests {
			warnings = append(warnings, fmt.Sprintf("the volume of %s, %d/%s, is too small for %s and one page, which take at least %d requests",
				source, v.Limit, progress.Span(v.Window), strings.Join(steps, ", "), requests+1))
		}
	}
	slices.Sort(warnings)
	warnings = slices.Compact(warnings)
	return warnings[:min(len(warnings), shownExamples)]
}

// beforeAPage counts and names the requests that a source is sent before its first page.
func beforeAPage(c *config.Config, source string) (requests int, steps []string) {
	p := c.Policy(source)
	if p.ObeyRobots {
		requests, steps = 1, []string{"robots.txt"}
	}
	switch a := p.Auth; {
	case a == nil:
	case a.Login != nil && c.SourceAt(a.Login.URL) == source:
		return requests + 2, append(steps, "a login") // the form, and its submission
	case a.OAuth2 != nil && c.SourceAt(a.OAuth2.TokenURL) == source:
		return requests + 1, append(steps, "a token")
	}
	return requests, steps
}
