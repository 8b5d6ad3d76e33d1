// Package classify says what an HTTP attempt came to: real data, a throttle, a
// refusal, a failure worth retrying, or one that is not.
//
// A status alone does not settle it. [Judge] also recognises challenge pages,
// login and consent walls, soft 404s, errors inside a 200 and broken JSON, and
// reads every common spelling of a wait or a quota. It matches structure, such
// as a header, an element or a whole title, and never loose words: when unsure,
// the class is [OK].
//
// The package keeps no state and does no I/O, and is safe for concurrent use.
package classify

import (
	"net/http"
	"strings"
	"time"
	"unicode"
)

// Judge classifies a final response: not a redirect that will be followed.
func Judge(r Response) Verdict {
	l := readLimits(&r)
	v, certain := judgeHead(&r, l)
	if !certain {
		if found, ok := judgeBody(&r, l); ok {
			found.Wait = max(found.Wait, l.wait(r.Status, v.Class))
			v = found
		}
	}
	// A note that work goes on may be empty, or look like an error. Only a wall or a throttle outranks it.
	if accepted(&r) && v.Scope != ScopeSession && v.Class != Throttled && v.Class != Auth && (pointsOnward(&r, l) || !substantial(&r)) {
		wait := v.Wait
		v = notReady()
		v.Wait = wait
	}
	return conclude(v, r.Status, l)
}

// JudgeHead classifies a response by its status and headers alone, so that a
// pause can begin before the body is read. [Judge] may find another class in
// the body, but never a shorter wait.
func JudgeHead(r Response) Verdict {
	l := readLimits(&r)
	v, _ := judgeHead(&r, l)
	return conclude(v, r.Status, l)
}

// judgeHead also reports whether no body could change its verdict. Walls come
// under any status, so they are looked for first.
func judgeHead(r *Response, l limits) (v Verdict, certain bool) {
	if v, ok := challengeInHead(r); ok {
		return v, true
	}
	if v, ok := consentWall(r); ok {
		return v, true
	}
	return judgeStatus(r, l), r.Status == http.StatusProxyAuthRequired
}

// conclude adds to a verdict what the headers say about limits. A wait already
// in v came from the body, and stands if it is the longer.
func conclude(v Verdict, status int, l limits) Verdict {
	v.NotActedOn = status == http.StatusTooManyRequests
	v.Quota = l.quota
	v.Wait = max(v.Wait, l.wait(status, v.Class))
	if l.spent && v.Wait > 0 {
		v.Quota.Reset = v.Wait // Retry-After outranks the quota's own reset
	}
	if v.Class == OK && v.Wait > 0 && v.Code == "" {
		v.Code, v.Reason = CodeQuotaSpent, "the page is good, but the source's quota is spent"
	}
	if v.Wait > 0 {
		v.Reason += "; asked to wait " + v.Wait.Round(time.Millisecond).String()
	}
	return v
}

// verdict returns a verdict with its class's usual scope.
func verdict(class Class, code, reason string) Verdict {
	return Verdict{Class: class, Scope: class.Scope(), Code: code, Reason: reason}
}

func (v Verdict) scoped(s Scope) Verdict {
	v.Scope = s
	return v
}

// excerpt makes a site's text fit for a reason: short, printable, on one line.
func excerpt(text string) string {
	const limit = 160
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(c rune) bool {
		return c == ' ' || !unicode.IsPrint(c)
	})
	return strings.Join(words, " ")
}
