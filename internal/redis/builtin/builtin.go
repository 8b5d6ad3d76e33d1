// Package builtin makes miniredis, which was written for tests, fit to run for days.
//
// For WATCH, miniredis counts the changes to every key that has ever existed, and nothing clears those
// counts. Each Asynq task and each source has keys of its own, so they would grow for ever. A [Server]
// therefore keeps the connections itself, and now and then moves the live keys to a new miniredis.
//
// A command that outlasts its own call would be left behind with the old one: MULTI, SUBSCRIBE, BLPOP
// and their like. heed sends none.
package builtin

import (
	"context"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/clock"
)

const (
	expiryTick   = 100 * time.Millisecond // how early or late a key may expire
	compactEvery = 10 * time.Second
)

// A Server is a Redis in this process, on loopback.
type Server struct {
	front    *server.Server // takes the connections, and gives their commands to data
	password string
	stop     func()

	mu   sync.RWMutex // each command shares it, and compact locks it
	data *miniredis.Miniredis
}

// Start serves an empty Redis to clients that have the password.
func Start(password string) (*Server, error) {
	front, err := server.NewServer("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{front: front, password: password, data: miniredis.NewMiniRedis()}
	s.compact() // so that the first miniredis is set up as all later ones are
	front.SetPreHook(s.serve)
	s.stop = background.Start(context.Background(), s.maintain)
	return s, nil
}

// Addr is the server's HOST:PORT.
func (s *Server) Addr() string { return s.front.Addr().String() }

// Close ends every connection.
func (s *Server) Close() {
	s.stop()
	s.front.Close()
	s.data.Close()
}

func (s *Server) serve(client *server.Peer, command string, args ...string) (served bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.data.Server().Dispatch(client, append([]string{command}, args...))
	return true
}

// maintain expires keys, which miniredis does only when it is told that time has passed, and compacts.
func (s *Server) maintain(ctx context.Context) {
	expired, compacted := time.Now(), time.Now()
	for clock.Sleep(ctx, expiryTick) {
		now := time.Now()
		s.data.FastForward(now.Sub(expired))
		expired = now
		if now.Sub(compacted) >= compactEvery {
			s.compact()
			compacted = now
		}
	}
}

// compact frees what is kept of deleted keys. Clients stay logged in, and send each script again when
// they are told that it is unknown.
func (s *Server) compact() {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.data
	s.data = Clone(old)
	s.data.RequireAuth(s.password)
	old.Close()
}

// Clone returns a new miniredis with the keys of old, which nothing may change meanwhile. It has no
// socket, and takes commands through its Server method.
func Clone(old *miniredis.Miniredis) *miniredis.Miniredis {
	clone := miniredis.NewMiniRedis()
	conn, _ := clone.Dial() // which starts it, and with no socket cannot fail
	_ = conn.Close()
	for _, key := range old.Keys() {
		copyKey(clone, old, key)
		if ttl := old.TTL(key); ttl != 0 {
			clone.SetTTL(key, ttl)
		}
	}
	return clone
}

// copyKey knows the types that heed and Asynq use. Its calls fail only for a key of another type than they expect.
func copyKey(to, from *miniredis.Miniredis, key string) {
	switch kind := from.Type(key); kind {
	case "string":
		value, _ := from.Get(key)
		_ = to.Set(key, value)
	case "list":
		items, _ := from.List(key)
		_, _ = to.Push(key, items...)
	case "set":
		members, _ := from.Members(key)
		_, _ = to.SetAdd(key, members...)
	case "hash":
		fields, _ := from.HKeys(key)
		for _, field := range fields {
			to.HSet(key, field, from.HGet(key, field))
		}
	case "zset":
		scores, _ := from.SortedSet(key)
		for member, score := range scores {
			_, _ = to.ZAdd(key, score, member)
		}
	default:
		panic("the built-in engine cannot copy a " + kind)
	}
}
