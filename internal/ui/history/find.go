package history

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// Find tells the story of the task with an id, or of those with a URL. If no task has the URL as it
// is written, it takes those that have it in another spelling, or that were redirected to it. It reads
// the whole journal. A task that has not ended is deferred, for the reason of its last attempt.
func Find(ctx context.Context, from store.Reader, job, query string) ([]*Story, error) {
	snapshot, err := journal.TakeSnapshot(ctx, from, job)
	if err != nil {
		return nil, err
	}
	query = strings.TrimSpace(query)
	id, _ := tasks.ParseID(strings.ToLower(query))
	written := []string{asWritten(query), asWritten("https://" + query)}
	similar := similarTasks{url: Loose(query)}

	exact := newStories(job, func(task tasks.ID, url string) bool { return task == id || slices.Contains(written, asWritten(url)) })
	if err := exact.read(ctx, from, snapshot, similar.consider); err != nil || len(exact.list) > 0 || len(similar.ids) == 0 {
		return exact.list, err
	}
	// A redirect may show only in a task's last attempt, so its story takes a second reading.
	loose := newStories(job, func(task tasks.ID, _ string) bool { return slices.Contains(similar.ids, task) })
	err = loose.read(ctx, from, snapshot, func(tasks.ID, string) {})
	return loose.list, err
}

// asWritten is a URL as a delivery has it, less its fragment and the slash after a bare host.
func asWritten(url string) string {
	url, _, _ = strings.Cut(url, "#")
	if strings.Count(url, "/") == len("///") && !strings.Contains(url, "?") {
		url = strings.TrimSuffix(url, "/")
	}
	return weburl.Redact(url)
}

// similarTasks gathers the first tasks that have a URL in any spelling.
type similarTasks struct {
	url string // as Loose gives it
	ids []tasks.ID
}

func (s *similarTasks) consider(id tasks.ID, url string) {
	if s.url != "" && len(s.ids) < MaxStories && Loose(url) == s.url && !slices.Contains(s.ids, id) {
		s.ids = append(s.ids, id)
	}
}

// Loose reduces a URL to what a person would call the same page: in lower case and unescaped, with no
// scheme, user, default port, fragment or last slash, and its host in ASCII. Text that is not a URL is
// only folded.
func Loose(text string) string {
	if u, err := weburl.Parse(WithScheme(text)); err == nil {
		text = weburl.Host(u) + strings.TrimSuffix(u.EscapedPath(), "/")
		if u.RawQuery != "" {
			text += "?" + u.RawQuery
		}
	}
	return Fold(text)
}

// WithScheme makes a pasted URL whole: it drops the spaces and quotes around it, and adds https:// if it has no scheme.
func WithScheme(text string) string {
	text = strings.Trim(text, " \t\r\n<>\"'")
	if scheme, _, found := strings.Cut(text, "://"); !found || strings.Contains(scheme, "/") {
		return "https://" + text
	}
	return text
}

// Fold unescapes text and puts it in lower case.
func Fold(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	return strings.ToLower(text)
}
