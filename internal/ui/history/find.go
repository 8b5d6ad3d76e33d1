package history

import (
	"bytes"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// Find tells the story of the task with an id, or of those with a URL. If no task has the URL as it
// is written, it takes those that have it in another spelling, or that were redirected to it. A
// task that has not ended is deferred, for the reason of its last attempt.
func Find(ctx context.Context, from store.Reader, job, query string) ([]*Story, error) {
	snapshot, err := journal.TakeSnapshot(ctx, from, job)
	if err != nil {
		return nil, err
	}
	input, err := journal.ReadInput(ctx, from, job)
	if err != nil {
		return nil, err
	}
	query = strings.TrimSpace(query)
	written := []string{asWritten(query), asWritten("https://" + query)}
	clue := journal.ClueToURL(written[0][strings.LastIndexByte(written[0], '@')+1:]) // a stored URL has its password
	id, err := tasks.ParseID(strings.ToLower(query))
	if err == nil {
		clue = journal.ClueToID(id)
	}
	exact := newStories(job, func(task tasks.ID, url string) bool { return task == id || slices.Contains(written, asWritten(url)) })
	if err := exact.read(ctx, input, snapshot, journal.Clues{clue}); err != nil || len(exact.list) > 0 {
		return exact.list, err
	}

	similar := newSimilarTasks(query)
	if err := similar.read(ctx, input, snapshot); err != nil || len(similar.ids) == 0 {
		return nil, err
	}
	var clues journal.Clues
	for _, id := range similar.ids {
		clues = append(clues, journal.ClueToID(id))
	}
	loose := newStories(job, func(task tasks.ID, _ string) bool { return slices.Contains(similar.ids, task) })
	err = loose.read(ctx, input, snapshot, clues)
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
	url    string   // as Loose gives it
	pieces [][]byte // of that, which each plain spelling of it has too
	ids    []tasks.ID
}

func newSimilarTasks(query string) *similarTasks {
	s := &similarTasks{url: Loose(query)}
	address, parameters, _ := strings.Cut(s.url, "?")
	host, path, _ := strings.Cut(address, "/")
	name, _, _ := strings.Cut(host, ":")
	if _, err := netip.ParseAddr(name); err == nil || strings.HasPrefix(name, "[") {
		name = "" // an address has many spellings
	}
	s.pieces = [][]byte{[]byte(path), []byte(parameters), []byte(name)}
	return s
}

// matches rules out most URLs without parsing them. A plain one is printable ASCII, with no escapes.
func (s *similarTasks) matches(url []byte) bool {
	var room [256]byte
	lower, plain := append(room[:0], url...), true
	for i, c := range lower {
		switch {
		case 'A' <= c && c <= 'Z':
			lower[i] = c - 'A' + 'a'
		case c == '%' || c <= ' ' || c > '~':
			plain = false
		}
	}
	for _, piece := range s.pieces {
		if plain && !bytes.Contains(lower, piece) {
			return false
		}
	}
	return Loose(string(url)) == s.url
}

// read considers each URL that a task has or was redirected to.
func (s *similarTasks) read(ctx context.Context, input journal.List, snapshot *journal.Snapshot) error {
	for row, err := range input.SearchURLs(ctx, s.matches) {
		if err != nil {
			return err
		}
		s.consider(row.ID, row.URL)
	}
	for step, err := range snapshot.SearchURLs(ctx, s.matches) {
		if err != nil {
			return err
		}
		if step.Found != nil {
			s.consider(step.ID, step.Found.URL)
		}
		s.consider(step.ID, step.FinalURL)
	}
	return nil
}

func (s *similarTasks) consider(id tasks.ID, url string) {
	if url != "" && s.url != "" && len(s.ids) < MaxStories && Loose(url) == s.url && !slices.Contains(s.ids, id) {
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
