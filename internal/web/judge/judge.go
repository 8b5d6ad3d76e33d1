// Package judge turns an answer into a verdict. Workers use it on what they fetch, and the API on
// what a permit's holder reports, so that both come to the same.
package judge

import (
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/pkg/classify"
)

// Answer judges a response under a source's rules. next is set if it is a redirect to follow:
// one that no classify rule makes a failure, as of a move to a block page.
func Answer(p *config.Policy, page content.Page, r *fetch.Response) (found content.Findings, next *fetch.Hop) {
	hop, redirected, err := fetch.Redirect(page.Method, r)
	if err != nil {
		return content.Findings{Verdict: fetch.Judge(err)}, nil
	}
	if !redirected {
		return content.Inspect(p, page), nil
	}
	found.Verdict = Signals(p, page)
	if found.Verdict.Code != content.CodeRule {
		found.Verdict = classify.Verdict{Class: classify.OK}
	}
	if found.Verdict.Class != classify.OK {
		return found, nil
	}
	return found, &hop
}

// Signals judges a page by the built-in signs and the source's classify rules, and expects nothing of it.
func Signals(p *config.Policy, page content.Page) classify.Verdict {
	return content.Inspect(&config.Policy{Classify: p.Classify}, page).Verdict
}

// WithHead adds to v the wait and the quota that the headers stated, which hold whatever became of
// the body. A proxy's own answer says nothing of the source.
func WithHead(v, head classify.Verdict) classify.Verdict {
	if v.Class == classify.Route {
		return v
	}
	v.Wait = max(v.Wait, head.Wait)
	if !v.Quota.Known() {
		v.Quota = head.Quota
	}
	return v
}

// Pauses reports whether v pauses its source: for v.Wait, or for the source's own pause if that is 0.
func Pauses(v classify.Verdict) bool {
	return v.Class == classify.Throttled || v.Wait > 0 && v.Class != classify.Route
}
