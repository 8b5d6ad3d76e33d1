package content

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
)

// RuleSet is the journal.Coverage.RuleSet of a source's pages.
func RuleSet(c *config.Config, source string) string {
	if c.Named(source) {
		return source
	}
	return ""
}

// warn says that count things on this page may have been missed, under the rule with that config
// key. The reason ends with what to change. It is dropped if the page fails.
func (d *document) warn(code, rule string, count int, format string, args ...any) {
	d.coverage.Warn(journal.Warning{Code: code, Rule: rule, Count: count, Reason: fmt.Sprintf(format, args...)})
}

// noteFields records what was looked for on a page. An empty JSON array shows that the rule for
// records is right, but a selector that matches nothing may be a wrong one.
func (d *document) noteFields(fields []config.Field, records recordSet, extracted []json.RawMessage) {
	if records.rule != nil {
		d.coverage.Tried(audit.RuleRecords, !records.empty() || records.rule.JSON != "")
	}
	if records.empty() {
		return
	}
	for _, field := range fields {
		d.coverage.Fields = append(d.coverage.Fields, field.Name)
		has := func(record json.RawMessage) bool { return gjson.GetBytes(record, gjson.Escape(field.Name)).Exists() }
		if !slices.ContainsFunc(extracted, has) {
			d.coverage.Unfound = append(d.coverage.Unfound, field.Name)
		}
	}
}

// noteLinks records whether the follow of a page's own kind picked anything. The job as a whole may
// gain pages by another kind's, and so hide one that is wrong.
func (d *document) noteLinks(records recordSet, links []Link) {
	if d.policy.OwnKind().Rules.Follow == nil || records.empty() {
		return
	}
	if f := d.policy.Follow; f.CSS != nil || f.JSON != "" {
		d.coverage.Tried(audit.RuleLinks, len(links) > 0)
	}
}
