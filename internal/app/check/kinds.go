package check

import (
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
)

// A Kind is the listed tasks that are of one kind of page.
type Kind struct {
	// Source is empty for the kinds under defaults, and Name for the tasks that no kind takes.
	Source string   `json:"source,omitempty"`
	Name   string   `json:"kind"`
	Tasks  int      `json:"tasks"`
	URLs   []string `json:"urls"` // the first
}

func (r *Report) countKind(c *config.Config, source, url string) {
	p := c.Policy(source)
	if len(p.Pages) == 0 {
		return
	}
	set, name := content.RuleSet(c, source), p.ForPage(url, false).Kind
	i := slices.IndexFunc(r.Kinds, func(k Kind) bool { return k.Source == set && k.Name == name })
	if i < 0 {
		i, r.Kinds = len(r.Kinds), append(r.Kinds, Kind{Source: set, Name: name})
	}
	k := &r.Kinds[i]
	k.Tasks++
	if len(k.URLs) < shownExamples {
		k.URLs = append(k.URLs, weburl.Redact(url))
	}
}
