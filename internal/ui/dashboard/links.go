package dashboard

import (
	"net/url"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/ui/progress"
)

func jobHref(job string) string { return "/jobs/" + url.PathEscape(job) }

func sourceHref(source string) string { return "/source?name=" + url.QueryEscape(source) }

func historyHref(job, source string) string { return jobHref(job) + sourceHref(source) }

func taskHref(job, query string) string { return jobHref(job) + "/task?q=" + url.QueryEscape(query) }

func evidenceHref(job string, ref bodies.Ref) string {
	return jobHref(job) + "/evidence?ref=" + url.QueryEscape(string(ref))
}

// until says how long it is to a time, or nothing if that has passed.
func until(t time.Time) string {
	if left := time.Until(t); left > 0 {
		return progress.Span((left + time.Second - 1).Truncate(time.Second))
	}
	return ""
}
