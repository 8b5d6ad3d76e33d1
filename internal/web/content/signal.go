package content

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/classify"
)

// judge returns the verdict of the first of a source's signals that matches,
// or else the built-in one.
func judge(signals []config.Signal, d *document) classify.Verdict {
	for i, s := range signals {
		if meets(s, d) {
			return signalled(i+1, s, d.Response)
		}
	}
	return classify.Judge(d.Response)
}

func meets(s config.Signal, d *document) bool {
	if len(s.Status) > 0 && !slices.Contains(s.Status, d.Status) {
		return false
	}
	if s.Locator == (config.Locator{}) {
		return s.Contains == "" || d.contains(s.Contains)
	}
	v := d.find(s.Locator, record{})
	return v.found && (s.Equals == nil || v.text == *s.Equals) && strings.Contains(v.text, s.Contains)
}

// signalled returns the verdict of the nth signal. The signal gives the class;
// the response still gives the wait and the quota.
func signalled(n int, s config.Signal, r classify.Response) classify.Verdict {
	head := classify.JudgeHead(r)
	v := classify.Verdict{Class: s.Class, Scope: s.Class.Scope(), Wait: head.Wait, Quota: head.Quota, NotActedOn: head.NotActedOn}
	if s.Class == classify.Throttled {
		// Read it as a 429, since its own status may be one under which a wait means nothing.
		r.Status = http.StatusTooManyRequests
		v.Wait = classify.Judge(r).Wait
	}
	v.Wait = cmp.Or(v.Wait, s.Wait)
	if v.Class != classify.OK || v.Wait > 0 {
		v.Code, v.Reason = CodeRule, fmt.Sprintf("classify rule %d of the source: %s", n, conditions(s))
	}
	return v
}

// conditions says in words what a signal looks for.
func conditions(s config.Signal) string {
	var parts []string
	if len(s.Status) > 0 {
		parts = append(parts, "status "+strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Status), "[]"), " ", " or "))
	}
	subject := "the body"
	if s.Locator != (config.Locator{}) {
		subject = describe(s.Locator)
	}
	switch {
	case s.Equals != nil:
		parts = append(parts, subject+" is "+quote(*s.Equals))
	case s.Contains != "":
		parts = append(parts, subject+" contains "+quote(s.Contains))
	case s.Locator != config.Locator{}:
		parts = append(parts, subject+" is present")
	}
	return strings.Join(parts, " and ")
}
