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
func (s recordSet) noteFields(fields []config.Field, extracted []json.RawMessage) {
	if s.rule != nil {
		s.page.coverage.Tried(audit.RuleRecords, !s.empty() || s.rule.JSON != "")
	}
	if s.empty() {
		return
	}
	for _, field := range fields {
		s.page.coverage.Fields = append(s.page.coverage.Fields, field.Name)
		has := func(record json.RawMessage) bool { return gjson.GetBytes(record, gjson.Escape(field.Name)).Exists() }
		if !slices.ContainsFunc(extracted, has) {
			s.page.coverage.Unfound = append(s.page.coverage.Unfound, field.Name)
		}
	}
}

// noteLinks records whether the follow of a page's own kind picked anything. The job as a whole may
// gain pages by another kind's, and so hide one that is wrong.
func (s recordSet) noteLinks(links []Link) {
	if s.page.policy.OwnKind().Rules.Follow == nil || s.empty() {
		return
	}
	if f := s.page.policy.Follow; f.CSS != nil || f.JSON != "" {
		s.page.coverage.Tried(audit.RuleLinks, len(links) > 0)
	}
}
