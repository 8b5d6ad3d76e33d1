package proxy

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"sync"

	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

const (
	// maxSources bounds the memory of a proxy that runs for months. Later sources are counted together.
	maxSources   = 10_000
	otherSources = "(others)"
)

// Seen is what came of the requests to one source.
type Seen struct {
	Source   string
	Requests int                    // that clients made
	Attempts map[classify.Class]int // that were sent, by the class of the answer
	Failures map[string]int         // requests that got heed's error in place of an answer, by its code
}

// A tally counts by source. The zero value is ready, and safe for concurrent use.
type tally struct {
	mu       sync.Mutex
	bySource map[string]*Seen
}

// add counts a request. failure is empty if the client got the site's answer.
func (t *tally) add(u *url.URL, h permits.History, failure string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := t.of(cmp.Or(h.Source, weburl.Host(u)))
	seen.Requests++
	for _, class := range h.Classes {
		seen.Attempts[class]++
	}
	if failure != "" {
		seen.Failures[failure]++
	}
}

func (t *tally) of(source string) *Seen {
	if t.bySource == nil {
		t.bySource = map[string]*Seen{}
	}
	if t.bySource[source] == nil && len(t.bySource) >= maxSources {
		source = otherSources
	}
	if t.bySource[source] == nil {
		t.bySource[source] = &Seen{Source: source, Attempts: map[classify.Class]int{}, Failures: map[string]int{}}
	}
	return t.bySource[source]
}

func (t *tally) list() []Seen {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := make([]Seen, 0, len(t.bySource))
	for _, s := range t.bySource {
		list = append(list, Seen{s.Source, s.Requests, maps.Clone(s.Attempts), maps.Clone(s.Failures)})
	}
	slices.SortFunc(list, func(a, b Seen) int { return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Source, b.Source)) })
	return list
}
