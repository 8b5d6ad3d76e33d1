package changes

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heed/heed/internal/record/journal"
)

const acceptAdvice = "If the site was redesigned, fix the rules; if the loss is real, run with --accept-changes"

// warnings gathers those of a comparison. Each counts records, and has the first one's reason and URL.
type warnings struct {
	all   []journal.Warning
	index map[topic]int
}

type topic struct{ code, kind, rule string }

func (w *warnings) raise(about topic, count int, url, format string, args ...any) {
	if i, raised := w.index[about]; raised {
		w.all[i].Count += count
		return
	}
	w.index[about] = len(w.all)
	w.all = append(w.all, journal.Warning{Code: about.code, Rule: about.rule, Count: count, URL: url, Reason: fmt.Sprintf(format, args...)})
}

// recordsOf names the records of a kind.
func recordsOf(kind string) string {
	if kind == "" {
		return "records"
	}
	return "records of the kind " + kind
}

func (r *rules) keyName() string {
	if len(r.Key) == 0 && r.ByID {
		return "expect.records.id"
	}
	return cmp.Or(strings.Join(r.Key, " and "), "their page")
}

func (w *warnings) faded(kind string, fields []string, url string) {
	for _, field := range fields {
		w.raise(topic{CodeCoverageFell, kind, "extract." + field}, 1, url,
			"many %s have lost %s at once, so it keeps its last known values. %s", recordsOf(kind), field, acceptAdvice)
	}
}

func (w *warnings) replaced(kind, url string) {
	w.raise(topic{CodeRecordReplaced, kind, ""}, 1, url,
		"%s have none of their values left, as when a notice takes a page's place, so they were not compared. "+
			"Mark a value that every true page has as required; if the change is real, run with --accept-changes", recordsOf(kind))
}

func (w *warnings) vanished(kind, url string) {
	w.raise(topic{CodeCoverageFell, kind, ""}, 1, url,
		"half or more of the %s have vanished or lost their key at once, so they are unverified and not gone. %s", recordsOf(kind), acceptAdvice)
}

func (w *warnings) keyMissing(by *rules, url string) {
	w.raise(topic{CodeKeyMissing, by.Kind, "record_key"}, 1, url,
		"%s lack their key (%s), so they are not compared. Fix its rule, or set record_key to values that every record has", recordsOf(by.Kind), by.keyName())
}

func (w *warnings) duplicateKey(by *rules, p *pair) {
	w.raise(topic{CodeDuplicateKey, p.kind, "record_key"}, p.rivals, p.now.URL,
		"different %s have one key (%s), such as %.80q, so only one of them is compared. Set record_key to values that tell them apart",
		recordsOf(p.kind), by.keyName(), p.key)
}

const reloadAdvice = "The next run compares them again; take today's from records.jsonl"

func (w *warnings) fieldChanged(kind, field, url string) {
	w.raise(topic{CodeRulesChanged, kind, "extract." + field}, 1, url,
		"the rule for %s has been added, removed or edited, so its values in %s were not compared. %s", field, recordsOf(kind), reloadAdvice)
}

func (w *warnings) keyChanged(today *rules, url string) {
	w.raise(topic{CodeRulesChanged, today.Kind, "record_key"}, 1, url,
		"earlier %s lack today's key (%s), so they were not compared, and none is new or gone. %s", recordsOf(today.Kind), today.keyName(), reloadAdvice)
}

func (w *warnings) kindRemoved(made *rules, url string) {
	w.raise(topic{CodeRulesChanged, made.Kind, "pages"}, 1, url,
		"earlier %s are of no kind that the rules name now, so they were not compared, and are forgotten. Take today's from records.jsonl", recordsOf(made.Kind))
}
