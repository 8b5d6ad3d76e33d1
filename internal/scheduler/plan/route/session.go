package route

import (
	"time"

	"github.com/heed/heed/internal/web/cookies"
)

// A Session binds a route and its cookies. A sticky one serves a source's tasks until it expires; a
// rotating one serves one task. Either way a task keeps its session through timeouts and throttles.
type Session struct {
	Name   string
	Route  *Route
	Sticky bool
	Seen   bool // by observers

	cookies    cookies.Jar
	generation int // of the credential that the cookies belong with
	expires    time.Time
}

// Keep takes in the cookies that an answer set.
func (s *Session) Keep(set cookies.Jar) { s.cookies = s.cookies.Merge(set) }

// Cookies returns those to send with a generation of the source's credential. A new login starts afresh.
func (s *Session) Cookies(generation int) cookies.Jar {
	if s.generation != generation {
		s.generation, s.cookies = generation, nil
	}
	return s.cookies
}

// Sessions has a source's sticky sessions, one for each location. The zero value is empty.
type Sessions struct{ byLocation map[string]*Session }

// Shared returns the session that new tasks for a location join, or nil.
func (ss *Sessions) Shared(now time.Time, location string) *Session {
	if s := ss.byLocation[location]; s != nil && now.Before(s.expires) {
		return s
	}
	return nil
}

// Share makes s the session that new tasks for a location join, until a time.
func (ss *Sessions) Share(s *Session, location string, until time.Time) {
	if ss.byLocation == nil {
		ss.byLocation = map[string]*Session{}
	}
	s.expires, ss.byLocation[location] = until, s
}
