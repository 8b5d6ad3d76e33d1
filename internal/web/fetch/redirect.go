package fetch

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

// MaxRedirects is how many redirects one attempt may follow.
const MaxRedirects = 10

// ErrTooManyRedirects is for the caller that counts the hops to give to [Judge].
var ErrTooManyRedirects error = fail(classify.Permanent, CodeTooManyRedirects,
	fmt.Sprintf("more than %d redirects, which is most likely a loop", MaxRedirects))

// A Hop is the request that a redirect asks for.
type Hop struct {
	URL      string // keeps the user info of the URL before it, within that origin only
	Method   string
	KeepBody bool
}

// Redirect reports where the answer to a request with this method leads: by
// its Location, or by being only an instant refresh. An error is for [Judge].
func Redirect(method string, r *Response) (hop Hop, ok bool, err error) {
	var to *url.URL
	switch r.Status {
	case http.StatusOK:
		to = refreshTarget(r)
	case http.StatusMultipleChoices, http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if location := r.Header.Get("Location"); location != "" {
			to, err = weburl.Resolve(r.URL, location)
		}
	}
	switch {
	case err != nil:
		return Hop{}, false, fail(classify.Permanent, CodeBadRedirect, "the redirect cannot be followed: "+err.Error())
	case to == nil:
		return Hop{}, false, nil
	}
	method = MethodAfter(cmp.Or(method, http.MethodGet), r.Status)
	return Hop{URL: to.String(), Method: method, KeepBody: method != http.MethodGet && method != http.MethodHead}, true, nil
}

// MethodAfter is the method of the hop that follows a status, as browsers have it. A 200 leads on by a refresh.
func MethodAfter(method string, status int) string {
	alwaysGet := status == http.StatusSeeOther || status == http.StatusOK
	if alwaysGet && method != http.MethodHead || status <= http.StatusFound && method == http.MethodPost {
		return http.MethodGet
	}
	return method
}
