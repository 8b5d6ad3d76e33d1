package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

func TestABrokenContractHoldsOnlyItsOwnKind(t *testing.T) {
	const rules = `defaults: {rate: 50/s, robots: ignore, pages: [{name: product, match: /p/}, {name: listing}]}`
	changed := true
	s := newSim(t, rules, func(r request) ticket.Report {
		report := site(healthy)(r)
		if changed && strings.Contains(r.Task.URL, "/p/") {
			report.Verdict = classify.Verdict{Class: classify.Invalid, Scope: classify.ScopeContract, Code: "missing_field", Reason: "no price"}
		}
		return report
	})
	j := s.submit(slices.Concat(pages("a.test/p/", 100), pages("a.test/c/", 50))...)
	s.run(time.Minute)
	s.wantWait(j, "contract_broken")
	failed := j.Counts().Failed
	wantBetween(t, "products that failed", failed, 10, 20)
	wantBetween(t, "listings that completed", j.Counts().Completed, 50, 50)
	if kind := j.ends()[0].Answer.Kind; kind != "product" {
		t.Errorf("the first task ended as of the kind %q", kind)
	}

	changed = false
	s.run(11 * time.Minute)
	s.want(j, 150-failed, failed, 0, 0)
}
