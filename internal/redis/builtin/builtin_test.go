package builtin

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
)

func start(t *testing.T) *Server {
	s, err := Start("secret")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// startByHand returns a server that expires and compacts only when the test says so.
func startByHand(t *testing.T) *Server {
	s := start(t)
	s.stop()
	return s
}

func connect(t *testing.T, s *Server, password string) *redis.Client {
	rdb := redis.NewClient(&redis.Options{Addr: s.Addr(), Password: password, MaxRetries: -1})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

func heap() int {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int(memory.HeapAlloc)
}

func TestDeletedKeysTakeNoMemory(t *testing.T) {
	s := startByHand(t)
	s.data.HSet("kept", "field", "value")
	before := heap()
	for n := range 100_000 {
		key := fmt.Sprint("asynq:{heed-1}:t:", n)
		s.data.HSet(key, "state", "pending")
		s.data.Del(key)
		if n%1000 == 0 {
			s.compact()
		}
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	if got := s.data.HGet("kept", "field"); got != "value" {
		t.Errorf("the key that was kept holds %q", got)
	}
}

func TestCompactingKeepsTheKeysAndThePassword(t *testing.T) {
	s := startByHand(t)
	rdb := connect(t, s, "secret")
	for _, command := range [][]any{
		{"SET", "string", "a", "PX", 1500}, {"RPUSH", "list", "b", "a", "b"}, {"SADD", "set", "a", "b"},
		{"HSET", "hash", "a", 1, "b", ""}, {"ZADD", "zset", 0.5, "b", "inf", "a"},
	} {
		if err := rdb.Do(t.Context(), command...).Err(); err != nil {
			t.Fatal(err)
		}
	}
	before := s.data.Dump()
	s.compact()
	if after := s.data.Dump(); after != before {
		t.Errorf("it held\n%s\nand now holds\n%s", before, after)
	}
	if ttl, err := rdb.PTTL(t.Context(), "string").Result(); ttl != 1500*time.Millisecond {
		t.Errorf("the string has %s to live: %v", ttl, err)
	}
	if err := connect(t, s, "").Get(t.Context(), "string").Err(); !redis.IsAuthError(err) {
		t.Errorf("a client with no password got %v", err)
	}
}

func TestNoWriteIsLostWhileCompacting(t *testing.T) {
	s := startByHand(t)
	rdb, count := connect(t, s, "secret"), redis.NewScript("return redis.call('INCR', 'count')")
	done := make(chan struct{})
	go func() {
		defer close(done)
		for want := 1; want <= 200; want++ {
			if got, err := count.Run(t.Context(), rdb, nil).Int(); got != want {
				t.Errorf("write %d counted %d: %v", want, got, err)
				return
			}
		}
	}()
	for {
		select {
		case <-done:
			return
		case <-time.After(time.Millisecond):
			s.compact()
		}
	}
}

func TestKeysExpire(t *testing.T) {
	rdb := connect(t, start(t), "secret")
	if err := rdb.Set(t.Context(), "brief", "", time.Millisecond).Err(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the key to expire", func() bool { return rdb.Exists(t.Context(), "brief").Val() == 0 })
}
