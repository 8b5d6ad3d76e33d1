package classify

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

// maxQuotaHeaders bounds the work that one response can cause.
const maxQuotaHeaders = 64

// An allowance is one quota as a response states it.
type allowance struct {
	Quota
	counted bool // Remaining was stated
	dated   bool // Reset was stated
	foreign bool // it counts tokens or bytes, so it matters only once spent
}

// A family is the headers that describe one limiter. Their names differ only
// in the word for the field: X-RateLimit-Limit-Minute and
// X-RateLimit-Remaining-Minute are a family.
type family struct {
	name    string
	window  time.Duration // from a word in the name
	foreign bool

	limit, remaining, policy   []string
	reset, resetAfter, resetMs []string
	combined                   []string // the IETF drafts' single RateLimit field
	interval                   []string
	intervalUnit               time.Duration
}

// quotaWords mark the name of a quota's header. The last two are those of X's daily quotas.
var quotaWords = [...]string{"Ratelimit", "Rate-Limit", "User-Limit-", "App-Limit-"}

// afterQuotaWord returns the rest of a header's name, if it has one of quotaWords.
func afterQuotaWord(key string) (suffix string, ok bool) {
	if !strings.Contains(key, "imit") {
		return "", false
	}
	for _, word := range quotaWords {
		if _, suffix, ok := strings.Cut(key, word); ok {
			return suffix, true
		}
	}
	return "", false
}

// quotaFamilies gathers the headers that have one of quotaWords in their name,
// whatever a vendor has put around it.
func quotaFamilies(h http.Header) []*family {
	var keys []string
	for key := range h {
		if _, ok := afterQuotaWord(key); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys) // so that a response always gets the same verdict

	var families []*family
	for _, key := range keys[:min(len(keys), maxQuotaHeaders)] {
		named, field := parseQuotaName(key)
		i := slices.IndexFunc(families, func(f *family) bool { return f.name == named.name })
		if i < 0 {
			i, families = len(families), append(families, new(named))
		}
		families[i].set(field, h[key])
	}
	return families
}

// parseQuotaName splits a header's name into an empty family and a field.
func parseQuotaName(key string) (f family, field string) {
	suffix, _ := afterQuotaWord(key)
	f.name = strings.TrimSuffix(key, suffix)
	for word := range strings.SplitSeq(suffix, "-") {
		switch word {
		case "", "Limit", "Remaining", "Reset", "Retry", "After", "Policy", "Window", "Interval", "Period":
			field += word
			continue
		case "Ms", "Millis", "Milliseconds":
			field += "Ms"
			continue
		case "Tokens", "Bytes", "Cost", "Complexity", "Concurrent":
			f.foreign = true
		}
		f.name += word
		if unit := unitNamed(word); unit >= time.Second {
			f.window = unit
		} else if span, ok := duration(word); ok {
			f.window = span // such as 24hour
		}
	}
	return f, field
}

func (f *family) set(field string, values []string) {
	switch field {
	case "":
		f.combined = values
	case "Limit":
		f.limit = values
	case "Remaining":
		f.remaining = values
	case "Reset":
		f.reset = values
	case "ResetAfter", "RetryAfter":
		f.resetAfter = append(f.resetAfter, values...)
	case "ResetMs", "ResetAfterMs", "RetryAfterMs":
		f.resetMs = append(f.resetMs, values...)
	case "Policy":
		f.policy = values
	case "Window", "Interval", "Period":
		f.interval, f.intervalUnit = values, time.Second
	case "WindowMs", "IntervalMs", "PeriodMs":
		f.interval, f.intervalUnit = values, time.Millisecond
	}
}

// allowances returns every quota that the family states.
func (f *family) allowances(c clock) []allowance {
	policies := parseItems(f.policy)
	found := f.named(c, policies)
	if len(found) == 0 {
		found = f.positional(c, policies)
	}
	if !slices.ContainsFunc(found, func(a allowance) bool { return a.counted }) {
		for _, p := range policies {
			found = append(found, p.policy(c))
		}
	}
	return found
}

// named reads the newer drafts, where each item of RateLimit names its policy:
// `"day";r=50;t=30` beside `"day";q=100;w=86400`. The newest write a and w for r and t.
func (f *family) named(c clock, policies []item) []allowance {
	var found []allowance
	for _, it := range parseItems(f.combined) {
		remaining, ok := count(cmp.Or(it.param("r"), it.param("a")))
		if !ok {
			continue
		}
		var a allowance
		if i := slices.IndexFunc(policies, func(p item) bool { return p.value == it.value }); i >= 0 {
			a = policies[i].policy(c)
		}
		a.Remaining, a.counted = max(remaining, 0), true
		a.Reset, a.dated = c.wait(cmp.Or(it.param("t"), it.param("w")), time.Second)
		found = append(found, a)
	}
	return found
}

// positional reads a header for each field, or the older drafts' dictionary,
// `limit=100, remaining=50, reset=5`. Where the fields are lists, the values
// in one position belong together.
func (f *family) positional(c clock, policies []item) []allowance {
	limits, counts := parseItems(f.limit), parseItems(f.remaining)
	resets := append(c.waits(f.resetAfter, time.Second), c.waits(f.resetMs, time.Millisecond)...)
	if len(resets) == 0 {
		resets = c.waits(f.reset, time.Second)
	}
	for _, it := range parseItems(f.combined) {
		if v := it.param("limit"); v != "" {
			limits = append(limits, item{value: v})
		}
		if v := it.param("remaining"); v != "" {
			counts = append(counts, item{value: v})
		}
		if d, ok := c.wait(it.param("reset"), time.Second); ok {
			resets = append(resets, d)
		}
	}
	policies = slices.Concat(policies, limits) // the oldest drafts list theirs after the limit
	window := cmp.Or(c.longest(f.interval, f.intervalUnit), f.window)

	var found []allowance
	for i := range max(len(counts), 1) {
		a := allowance{foreign: f.foreign, dated: len(resets) > 0}
		limit, limited := count(at(limits, i).value)
		remaining, counted := count(at(counts, i).value)
		if limited && limit <= 0 || !limited && remaining < 0 {
			continue // how servers say that there is no limit
		}
		a.Limit, a.Remaining, a.counted = limit, max(remaining, 0), counted
		a.Window = cmp.Or(windowFor(limit, policies, c), window)
		a.Reset = at(resets, i)
		if len(resets) > len(counts) {
			a.Reset = slices.Max(resets)
		}
		found = append(found, a)
	}
	return found
}

// windowFor returns the window of the policy that has this limit, or 0.
func windowFor(limit int, policies []item, c clock) time.Duration {
	for _, p := range policies {
		if a := p.policy(c); a.Limit == limit && a.Window > 0 {
			return a.Window
		}
	}
	return 0
}

// at returns list[i], the last element if the list is shorter, or else zero.
func at[T any](list []T, i int) (element T) {
	if len(list) > 0 {
		element = list[min(i, len(list)-1)]
	}
	return element
}

// count reads a number of requests, rounding a fraction down.
func count(s string) (int, bool) {
	n, ok := number(s)
	return int(min(max(n, -1), math.MaxInt32)), ok
}
