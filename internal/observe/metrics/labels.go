package metrics

import (
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
)

const (
	mostSources   = 100 // beside those that the config names
	mostLocations = 50
	longestValue  = 255
	// A value that has not been used for this long gives up its label, and its series with it.
	idleFor = time.Hour

	other  = "_other"  // stands for every value past the bound
	direct = "_direct" // the pool of a request that uses no proxy
)

// A labelSet bounds the values of one label, and holds when each was last used.
type labelSet struct {
	most int
	used map[string]time.Time
}

func newLabelSet(most int) labelSet { return labelSet{most, map[string]time.Time{}} }

// label returns value itself if it has a place or there is one free.
func (r labelSet) label(value string, now time.Time) string {
	if _, known := r.used[value]; !known && (len(r.used) >= r.most || len(value) > longestValue || !utf8.ValidString(value)) {
		return other
	}
	r.used[value] = now
	return value
}

// current lists the values that retire would keep.
func (r labelSet) current(now time.Time) (values []string) {
	for value, used := range r.used {
		if now.Sub(used) <= idleFor {
			values = append(values, value)
		}
	}
	return values
}

// retire frees the places of idle values, and returns those.
func (r labelSet) retire(now time.Time) (idle []string) {
	for value, used := range r.used {
		if now.Sub(used) > idleFor {
			delete(r.used, value)
			idle = append(idle, value)
		}
	}
	return idle
}

// statusLabel keeps the statuses that call for a cure of their own, and groups the others.
func statusLabel(status int) string {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusTooManyRequests:
		return strconv.Itoa(status)
	case status >= 200 && status < 600:
		return [...]string{"2xx", "3xx", "4xx", "5xx"}[status/100-2]
	}
	return other
}

// codeLabel groups the codes that only repeat the status, which a site chooses. The rest are heed's own few.
func codeLabel(a *journal.Attempt) string {
	if a.Verdict.Code == classify.CodeForStatus(a.Status) {
		return "http_status"
	}
	return a.Verdict.Code
}

// poolLabel takes the pool from a route's name, such as "office/proxy-a:3128".
func poolLabel(route string) string {
	if route == "" {
		return direct
	}
	pool, _, _ := strings.Cut(route, "/")
	return pool
}

func modeLabel(a *journal.Attempt) string {
	switch {
	case a.Sticky:
		return "sticky"
	case a.Session != "":
		return "rotating"
	}
	return "none"
}
