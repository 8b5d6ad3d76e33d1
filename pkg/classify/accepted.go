package classify

import "net/http"

// accepted reports whether a GET was answered with 202, which says that the work on it is not done.
func accepted(r *Response) bool {
	return r.Status == http.StatusAccepted && (r.Method == "" || r.Method == http.MethodGet)
}

// pointsOnward reports whether the headers say when or where to ask again.
func pointsOnward(r *Response, l limits) bool {
	return l.retryAfterSent || first(r.Header, "Location") != "" || first(r.Header, "Refresh") != ""
}

// substantial tells the content that a few sites serve under 202 from a note that it is on its way.
func substantial(r *Response) bool {
	contentType := first(r.Header, "Content-Type")
	if formatOf(contentType) != formatHTML {
		return len(r.Body) > realPage
	}
	return readPage(asciiCompatible(r.Body, contentType), contentType, true).prose > smallPage
}

func notReady() Verdict {
	return verdict(Server, CodeNotReady, "HTTP 202 Accepted: the server is still working on the answer").scoped(ScopeRequest)
}
