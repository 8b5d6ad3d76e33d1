package content

import (
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// TaskID is a task's own ID, unless its URL has a route such as #/orders and the policy loads it in
// the browser. The route then tells it from the application's other pages, which make the same request.
func TaskID(p *config.Policy, t tasks.Task) tasks.ID {
	if route := weburl.HashRoute(t.URL); route != "" && p.InBrowser() {
		address, _, _ := strings.Cut(t.URL, "#")
		t.URL = address + "\x00" + route[1:]
	}
	return t.ID()
}

// ListedID is [TaskID] for a task of a job's list. The job's rules may be nil.
func ListedID(c *config.Config, job *config.JobRules, t tasks.Task) tasks.ID {
	if weburl.HashRoute(t.URL) == "" {
		return t.ID()
	}
	return TaskID(policyAt(c, job, t.URL, false), t)
}

// KindOf names a task's kind of page, or returns "". The job's rules may be nil.
func KindOf(c *config.Config, job *config.JobRules, t *journal.Task) string {
	return policyAt(c, job, t.URL, t.Trail.Sitemap).Kind
}

// policyAt returns the policy of the page at an address, under a job's rules. What is no URL has no rules.
func policyAt(c *config.Config, job *config.JobRules, address string, sitemap bool) *config.Policy {
	u, err := weburl.Parse(address)
	if err != nil {
		return &config.Policy{}
	}
	return c.Policy(c.SourceOf(u)).With(job.For(u)).ForPage(address, sitemap)
}
