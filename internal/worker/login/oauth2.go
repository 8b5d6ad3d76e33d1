package login

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// longestLife bounds a token's stated life, so that no number overflows a duration.
const longestLife = 10 * 365 * 24 * time.Hour

// errorCode matches an OAuth2 error that is safe to repeat. Free text might echo the secret.
var errorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// notBearer are the token types that cannot be sent as they are (RFC 6749, 7.1). Servers have many
// names of their own for a bearer token, so any other is taken for one.
var notBearer = []string{"dpop", "mac", "n_a", "pop"}

// tokenRequest authenticates with Basic, which RFC 6749 obliges every server to take, and at the
// stage after that in the form, which is all that some do take.
func (s Step) tokenRequest(o *config.OAuth2, lookup func(string) (string, bool)) (Message, error) {
	id, idErr := o.ClientID.Expand(lookup)
	secret, secretErr := o.ClientSecret.Expand(lookup)
	if err := cmp.Or(idErr, secretErr); err != nil {
		return Message{}, err
	}
	m := Message{
		Method:  http.MethodPost,
		Header:  http.Header{"Content-Type": {formType}, "Accept": {"application/json"}},
		Secrets: []string{secret},
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	if o.Scope != "" {
		form.Set("scope", o.Scope)
	}
	for name, template := range o.Params {
		value, err := template.Expand(lookup)
		if err != nil {
			return Message{}, err
		}
		form.Set(name, value)
	}
	if s.stage() == ticket.Opening {
		basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(id) + ":" + url.QueryEscape(secret)))
		m.Header.Set("Authorization", "Basic "+basic)
		m.Secrets = append(m.Secrets, basic)
	} else {
		form.Set("client_id", id)
		form.Set("client_secret", secret)
	}
	m.Body = form.Encode()
	return m, nil
}

func (s Step) readToken(r classify.Response) Result {
	field := fieldsOf(r.Body)
	if token := field("access_token"); r.Status/100 == 2 && token != "" {
		if !httpguts.ValidHeaderFieldValue(token) {
			return failed("the access_token cannot be sent in a header")
		}
		if kind := strings.ToLower(field("token_type")); slices.Contains(notBearer, kind) {
			return failed("the token URL gave a token of type %s, and heed can send only a bearer token", kind)
		}
		grant := ticket.Grant{Bearer: token}
		if seconds, err := strconv.ParseFloat(field("expires_in"), 64); err == nil && seconds > 0 {
			grant.ExpiresIn = time.Duration(min(seconds, longestLife.Seconds()) * float64(time.Second))
		}
		return granted(grant)
	}

	if v := classify.Judge(r); unrelatedToCredential(v) {
		return Result{Verdict: v}
	}
	if s.stage() == ticket.Opening && (r.Status == http.StatusBadRequest || r.Status == http.StatusUnauthorized) {
		return s.post(r.URL.String(), ticket.Posting, nil)
	}
	if code := field("error"); errorCode.MatchString(code) {
		return failed("the token URL answered HTTP %d, %s", r.Status, code)
	}
	return failed("the token URL answered HTTP %d, with no access_token", r.Status)
}

// fieldsOf reads a token response: JSON, or the form encoding of older servers.
func fieldsOf(body []byte) func(name string) string {
	if doc := gjson.ParseBytes(body); doc.IsObject() {
		return func(name string) string { return doc.Get(name).String() }
	}
	form, _ := url.ParseQuery(string(body)) // the pairs that it could read are enough
	return form.Get
}
