package carrier

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	json "github.com/goccy/go-json"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/ticket"
)

// During an upgrade, schedulers and workers of two releases share one Redis.
func TestFormatOneIsReadAndWrittenAsEver(t *testing.T) {
	sample, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	tickets, err := decode(sample)
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(payload{Format, tickets})
	if want := bytes.Join(bytes.Fields(sample), nil); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestPayloadsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format":2,"tickets":[{"token":"a"}]}`:   "upgrade",
		`{"format":2,"tickets":{"another":"way"}}`: "upgrade",
		`{"tickets":{"another":"way"},"format":2}`: "upgrade",
		`{"format":1,"tickets":[{"token":"a/b"}]}`: "token",
		`{"format":1,"tickets":[`:                  "",
	} {
		if tickets, err := decode([]byte(text)); tickets != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want an error with %q", text, tickets, err, want)
		}
	}
}

func TestTicketsReachOnlyTheirWorker(t *testing.T) {
	t.Run("builtin", func(t *testing.T) { carry(t, miniredis.RunT(t).Addr()) })
	t.Run("redis", func(t *testing.T) { carry(t, testkit.Redis(t)) })
}

func carry(t *testing.T, addr string) {
	ctx, rdb := t.Context(), redis.NewClient(&redis.Options{Addr: addr})
	defer func() { _ = rdb.Close() }()
	sender := NewSender(rdb)
	for _, holder := range []string{"other", "ours"} {
		if err := sender.Send(ctx, holder, []ticket.Ticket{{Source: holder + "-1"}, {Source: holder + "-2"}}); err != nil {
			t.Fatal(err)
		}
	}
	taken := make(chan string, 4)
	stop, err := Listen(rdb, "ours", slog.Default(), func(t *ticket.Ticket) { taken <- t.Source })
	if err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "two tickets", func() bool { return len(taken) >= 2 })
	stop()
	if got := <-taken + " " + <-taken; got != "ours-1 ours-2" || len(taken) > 0 {
		t.Errorf("took %s, and %d more", got, len(taken))
	}

	for _, roll := range []string{"asynq:servers", "asynq:workers"} {
		rdb.ZAdd(ctx, roll, redis.Z{Score: 1, Member: "a worker that was killed"})
	}
	for _, holder := range []string{"other", "ours"} {
		if err := sender.Discard(ctx, holder); err != nil {
			t.Fatal(err)
		}
	}
	if left := rdb.Keys(ctx, "asynq:{*").Val(); len(left) > 0 || rdb.SCard(ctx, "asynq:queues").Val() > 0 {
		t.Errorf("Discard left %v", left)
	}
	if n := rdb.ZCount(ctx, "asynq:servers", "1", "1").Val() + rdb.ZCount(ctx, "asynq:workers", "1", "1").Val(); n > 0 {
		t.Errorf("Discard left %d heartbeats of a killed worker", n)
	}
}

// Asynq waits for the answer to its SUBSCRIBE with no timeout.
func TestStopDoesNotWaitForARedisThatHangs(t *testing.T) {
	engine, hung := miniredis.RunT(t), make(chan struct{})
	engine.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) bool {
		if command == "SUBSCRIBE" {
			close(hung)
			<-t.Context().Done()
		}
		return false
	})
	rdb := redis.NewClient(&redis.Options{Addr: engine.Addr()})
	defer func() { _ = rdb.Close() }()
	stop, err := Listen(rdb, "ours", slog.Default(), func(*ticket.Ticket) {})
	if err != nil {
		t.Fatal(err)
	}
	<-hung
	stop()
}
