package classify

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A complaint is an error that a body reports, in whatever format.
type complaint struct {
	codes   []string // meant for programs
	message string   // meant for people
	wait    time.Duration
}

// throttleCodes are error codes that mean "slow down", in lower case with only
// their letters and digits.
var throttleCodes = []string{
	"429", "toomanyrequests", "toomanyrequestsexception",
	"ratelimit", "ratelimited", "ratelimiterror", "ratelimitexceeded",
	"userratelimitexceeded", "dailylimitexceeded", "quotaexceeded", "overquerylimit", "resourceexhausted", // Google
	"slowdown", "throttling", "throttlingexception", "requestlimitexceeded", // AWS
	"maxlag",            // MediaWiki
	"throttled",         // Shopify
	"throttleviolation", // Stack Exchange
}

// throttlePhrases mean the same in the message of something already known to
// be an error. They are never looked for in a page.
var throttlePhrases = []string{
	"too many requests", "rate limit exceeded", "rate limit reached", "rate limited",
	"exceeded the rate limit", "exceeded your rate limit", secondaryLimit,
}

// GitHub asks for at least a minute after its secondary limit, unless it names a time.
const (
	secondaryLimit     = "secondary rate limit"
	secondaryLimitWait = time.Minute
)

// waitInMessage finds a wait that is given only in words, as Stack Exchange's is.
var waitInMessage = regexp.MustCompile(`\b(?:available|again|retry) (?:in|after) ([0-9.]+ ?[a-z]+)`)

// throttleCode returns the first of codes that means "slow down", or "".
func throttleCode(codes ...string) string {
	for _, code := range codes {
		if slices.Contains(throttleCodes, strings.Join(words(code), "")) {
			return code
		}
	}
	return ""
}

func (c complaint) throttles() bool {
	if throttleCode(c.codes...) != "" {
		return true
	}
	message := strings.Join(words(c.message), " ")
	return slices.ContainsFunc(throttlePhrases, func(p string) bool { return strings.Contains(message, p) })
}

// summary returns the complaint's own words, for a reason.
func (c complaint) summary() string {
	return excerpt(cmp.Or(c.message, throttleCode(c.codes...), cmp.Or(c.codes...), "no message"))
}

// statedWait returns the wait that a throttling complaint asks for, or 0.
func (c complaint) statedWait(l limits) time.Duration {
	if c.wait > 0 || l.retryAfter > 0 {
		return c.wait
	}
	message := strings.ToLower(c.message)
	if m := waitInMessage.FindStringSubmatch(message); m != nil {
		if d, ok := duration(m[1]); ok {
			return d
		}
	}
	if strings.Contains(message, secondaryLimit) {
		return secondaryLimitWait
	}
	return 0
}

// judge returns the verdict on a response that carries the complaint, unless
// its status has said all there is to say.
func (c complaint) judge(r *Response, l limits) (Verdict, bool) {
	success := r.Status/100 == 2
	if !success && !mayThrottle(r.Status) {
		return Verdict{}, false
	}
	// A wait makes a throttle of any error but a server's own failure.
	told := r.Status < 500 && (c.wait > 0 || l.retryAfterSent && !l.hasRoom())
	code := CodeRateLimited
	switch {
	case statusClass(r.Status) == Throttled:
		code = CodeForStatus(r.Status)
	case l.spent:
		code = CodeQuotaSpent
	case told || c.throttles():
	case success:
		return verdict(Invalid, CodeErrorBody, statusLine(r.Status)+", but the body is an error: "+c.summary()), true
	default:
		return Verdict{}, false
	}
	v := verdict(Throttled, code, statusLine(r.Status)+", throttled: "+c.summary())
	v.Wait = c.statedWait(l)
	return v, true
}

// shortText is the most bytes that a message in plain text may have.
const shortText = 512

// judgeText judges a short body with no markup, or a small page's label. Under a 2xx it is an
// error only if it is a stock error's name and nothing else.
func judgeText(r *Response, text string, l limits) (Verdict, bool) {
	if r.Status/100 == 2 {
		return errorPage(r, text, l)
	}
	if c := (complaint{message: text}); c.throttles() {
		return c.judge(r, l)
	}
	return Verdict{}, false
}

// judgeXML judges the <Error><Code> document of S3 and its imitators.
func judgeXML(r *Response, body []byte, l limits) (Verdict, bool) {
	if len(body) > maxEnvelope || !bytes.Contains(body[:min(len(body), 128)], []byte("<Error")) {
		return Verdict{}, false
	}
	var doc struct {
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}
	if xml.Unmarshal(body, &doc) != nil || doc.Code == "" {
		return Verdict{}, false
	}
	return complaint{codes: []string{doc.Code}, message: doc.Message}.judge(r, l)
}
