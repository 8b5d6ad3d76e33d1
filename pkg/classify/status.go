package classify

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// statusClasses holds each status whose class is not that of its hundred.
var statusClasses = map[int]Class{
	401: Auth,
	403: Refused,
	407: Route,
	408: Transport,
	420: Throttled,
	429: Throttled,
	430: Refused,
	451: Refused,
	501: Permanent,
	505: Permanent,
	525: Permanent,
	526: Permanent,
	999: Refused,
}

// unofficialStatuses names statuses that are common but not registered.
var unofficialStatuses = map[int]string{
	420: "Enhance Your Calm",
	430: "Security Rejection",
	520: "Unknown Error at the Origin",
	521: "Origin Is Down",
	522: "Connection to the Origin Timed Out",
	523: "Origin Is Unreachable",
	524: "Origin Timed Out",
	525: "TLS Handshake with the Origin Failed",
	526: "Invalid Certificate at the Origin",
	999: "Request Denied",
}

// judgeStatus classifies by status, and by the headers that turn an error
// status into a throttle.
func judgeStatus(r *Response, l limits) Verdict {
	status := r.Status
	if accepted(r) && pointsOnward(r, l) {
		return notReady()
	}
	if status/100 == 2 || status == http.StatusNotModified && r.Conditional {
		return Verdict{Class: OK}
	}
	class, code, reason := statusClass(status), CodeForStatus(status), statusLine(status)
	switch {
	case class == Throttled:
	case status == http.StatusNotModified:
		reason += ", though the request was not conditional"
	case status/100 == 3:
		reason += ", a redirect that leads nowhere"
	case l.spent && mayThrottle(status):
		class, code, reason = Throttled, CodeQuotaSpent, reason+" with the source's quota spent"
	case l.retryAfterSent && throttlesWithRetryAfter(status):
		class, reason = Throttled, reason+" with Retry-After"
	}
	if price := first(r.Header, "Crawler-Price"); price != "" && status == http.StatusPaymentRequired {
		reason += ": the site charges crawlers " + excerpt(price) + " for it, and heed never pays"
	}
	return verdict(class, code, reason)
}

func statusClass(status int) Class {
	if class, ok := statusClasses[status]; ok {
		return class
	}
	if status >= 500 { // RFC 9110, 15 has an invalid status taken for a 5xx
		return Server
	}
	return Permanent
}

// mayThrottle reports whether a throttle could hide under an error status. A
// page that is gone is gone, even if asking for it used the last of a quota.
func mayThrottle(status int) bool {
	return status >= 400 && status != http.StatusNotFound && status != http.StatusGone && status != http.StatusProxyAuthRequired
}

// throttlesWithRetryAfter reports whether Retry-After is enough to make a
// throttle of a status, whatever the body says.
func throttlesWithRetryAfter(status int) bool {
	return status == http.StatusForbidden || status == http.StatusRequestEntityTooLarge || status == http.StatusServiceUnavailable
}

// statusLine returns text such as "HTTP 404 Not Found".
func statusLine(status int) string {
	name := cmp.Or(http.StatusText(status), unofficialStatuses[status])
	return strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + name)
}
