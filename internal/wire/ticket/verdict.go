package ticket

import "github.com/heed/heed/pkg/classify"

// Served reports whether the source dealt with the request as it normally would. A 404 counts, and so
// does a 202.
func (r *Report) Served() bool {
	c := r.Verdict.Class
	return c == classify.OK || c == classify.Invalid || c == classify.Permanent && r.Answer.Status != 0 || r.Verdict.Code == classify.CodeNotReady
}

// Reached reports whether the source answered at all. A proxy's own error page is no answer.
func (r *Report) Reached() bool { return r.Answer.Status != 0 && r.Verdict.Class != classify.Route }

// Failed reports whether the server, or the connection to it, failed.
func Failed(v classify.Verdict) bool {
	return v.Class == classify.Server && v.Code != classify.CodeNotReady || v.Class == classify.Transport
}

// Refused reports whether the source turned the request away.
func Refused(v classify.Verdict) bool { return v.Class == classify.Refused || v.Class == classify.Auth }

// Forbidden reports whether the answer is a plain 403, which some sites give to a login that has lapsed.
func Forbidden(code string) bool { return code == "http_403" }

// Transient reports whether the source may well answer properly if it is asked again later.
func Transient(v classify.Verdict) bool {
	return Failed(v) || v.Class == classify.Throttled || v.Class == classify.Corrupt || v.Code == classify.CodeNotReady
}

// OurFault reports whether the worker or the proxy failed, which says nothing of the source.
func OurFault(v classify.Verdict) bool {
	return v.Class == classify.Route || v.Scope == classify.ScopeWorker
}
