package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/heed/heed/internal/wire/address"
)

// Tokens are the secrets that the API accepts. The zero value has none, and then serves whoever is
// on this machine. It is safe for concurrent use.
type Tokens struct {
	digests atomic.Pointer[[][sha256.Size]byte]
}

// Set replaces the tokens with those in text. It refuses to leave none, which would open the API.
func (t *Tokens) Set(text string) error {
	var digests [][sha256.Size]byte
	for _, token := range address.Tokens(text) {
		digests = append(digests, sha256.Sum256([]byte(token)))
	}
	if len(digests) == 0 {
		return errors.New("it holds no token")
	}
	t.digests.Store(&digests)
	return nil
}

// Empty reports whether no token is asked for.
func (t *Tokens) Empty() bool { return t.digests.Load() == nil }

// Accepts reports whether token is one of them, in a time that tells nothing of any.
func (t *Tokens) Accepts(token string) bool {
	digests := t.digests.Load()
	if digests == nil {
		return false
	}
	given, matches := sha256.Sum256([]byte(token)), 0
	for _, digest := range *digests {
		matches |= subtle.ConstantTimeCompare(given[:], digest[:])
	}
	return matches == 1
}

func (t *Tokens) authorize(r *http.Request) error {
	if t.Empty() {
		return fromThisMachine(r)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || !t.Accepts(strings.TrimSpace(token)) {
		return problem(ErrUnauthorized, "the scheduler wants one of its tokens, as Authorization: Bearer TOKEN")
	}
	return nil
}

// fromThisMachine turns away what a web page can make a browser here send to loopback: a request
// from another origin, or one under a name that was pointed at us.
func fromThisMachine(r *http.Request) error {
	if !NamesLoopback(r) {
		return problem(errForbidden, "with no token set, the scheduler answers only as localhost or a loopback address")
	}
	if err := new(http.CrossOriginProtection).Check(r); err != nil {
		return problem(errForbidden, "%v", err)
	}
	return nil
}

// NamesLoopback reports whether a request was sent to localhost or a loopback address, and not to a
// name that a web page may have pointed at this machine.
func NamesLoopback(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
