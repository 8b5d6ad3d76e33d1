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

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/wire/address"
)

// Tokens are the secrets that the API and the dashboard accept. The zero value has none, and then lets
// whoever is on this machine do everything. It is safe for concurrent use.
type Tokens struct{ full, read tokenSet }

// Access is what a token allows.
type Access int

// The levels of access.
const (
	NoAccess   Access = iota
	ReadAccess        // to look, but not at tasks' own headers and bodies
	FullAccess
)

// Set replaces the full tokens with those in text. It refuses to leave none, which would open the API.
func (t *Tokens) Set(text string) error { return t.full.set(text) }

// SetRead replaces the tokens that can only look.
func (t *Tokens) SetRead(text string) error { return t.read.set(text) }

// Empty reports whether no token is asked for.
func (t *Tokens) Empty() bool { return t.full.digests.Load() == nil && t.read.digests.Load() == nil }

// Access says what a token allows.
func (t *Tokens) Access(token string) Access {
	switch full, read := t.full.has(token), t.read.has(token); {
	case full:
		return FullAccess
	case read:
		return ReadAccess
	}
	return NoAccess
}

type tokenSet struct {
	digests atomic.Pointer[[][sha256.Size]byte]
}

func (s *tokenSet) set(text string) error {
	var digests [][sha256.Size]byte
	for _, token := range address.Tokens(text) {
		digests = append(digests, sha256.Sum256([]byte(token)))
	}
	if len(digests) == 0 {
		return errors.New("it holds no token")
	}
	s.digests.Store(&digests)
	return nil
}

// has takes a time that tells nothing of any token.
func (s *tokenSet) has(token string) bool {
	digests := s.digests.Load()
	if digests == nil {
		return false
	}
	given, matches := sha256.Sum256([]byte(token)), 0
	for _, digest := range *digests {
		matches |= subtle.ConstantTimeCompare(given[:], digest[:])
	}
	return matches == 1
}

// authenticate says what a request may do, or why it may do nothing.
func (t *Tokens) authenticate(r *http.Request) (Access, error) {
	if t.Empty() {
		return FullAccess, fromThisMachine(r)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	access := t.Access(strings.TrimSpace(token))
	if !strings.EqualFold(scheme, "Bearer") || access == NoAccess {
		return NoAccess, problem(ErrUnauthorized, "the scheduler wants one of its tokens, as Authorization: Bearer TOKEN")
	}
	return access, nil
}

// authorize refuses what a read token may not do. Of a job's objects it may have only the bodies: its list
// and its journal hold the tasks' own headers.
func (t *Tokens) authorize(r *http.Request) error {
	access, err := t.authenticate(r)
	switch key := r.PathValue("key"); {
	case err != nil, access == FullAccess:
		return err
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return problem(errForbidden, "this token can only look: that needs one from the scheduler's HEED_TOKEN")
	case key != "" && !strings.HasPrefix(key, bodies.PackFolder+"/"):
		return problem(errForbidden, "this token can read a job's results and bodies, but not its list or its journal")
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
