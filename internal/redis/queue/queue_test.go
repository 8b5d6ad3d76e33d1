package queue

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	json "github.com/goccy/go-json"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/ticket"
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
	if err := sender.Tidy(ctx, func(context.Context) ([]string, error) { return nil, nil }); err != nil {
		t.Fatal(err)
	}
	if left := rdb.Keys(ctx, "asynq:{*").Val(); len(left) > 0 || rdb.SCard(ctx, "asynq:queues").Val() > 0 {
		t.Errorf("Tidy left %v", left)
	}
	if n := rdb.ZCount(ctx, "asynq:servers", "1", "1").Val() + rdb.ZCount(ctx, "asynq:workers", "1", "1").Val(); n > 0 {
		t.Errorf("Tidy left %d heartbeats of a killed worker", n)
	}
}

func TestTidyTakesOnlyWhatIsAbandoned(t *testing.T) {
	ctx, rdb := t.Context(), redis.NewClient(&redis.Options{Addr: testkit.Redis(t)})
	defer func() { _ = rdb.Close() }()
	sender := NewSender(rdb)
	send := func(holder string) {
		if err := sender.Send(ctx, holder, nil); err != nil {
			t.Fatal(err)
		}
	}
	want := func(queues ...string) {
		t.Helper()
		got := rdb.SMembers(ctx, "asynq:queues").Val()
		slices.Sort(got)
		if pending := rdb.Keys(ctx, "asynq:*:pending").Val(); !slices.Equal(got, queues) || len(pending) != len(queues) {
			t.Errorf("Redis holds the queues %v and the lists %v, want %v", got, pending, queues)
		}
	}
	send("dead")
	send("live")
	rdb.SAdd(ctx, "asynq:queues", "mail")
	rdb.LPush(ctx, "asynq:{mail}:pending", "another program's")

	down := errors.New("down")
	if err := sender.Tidy(ctx, func(context.Context) ([]string, error) { return nil, down }); !errors.Is(err, down) {
		t.Errorf("with the leases unknown: %v", err)
	}
	want("heed-dead", "heed-live", "mail")

	tidy := func() {
		if err := sender.Tidy(ctx, func(context.Context) ([]string, error) {
			send("new") // it joined just after the leases were read
			return []string{"live"}, nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	tidy()
	want("heed-live", "heed-new", "mail")

	send("dead") // Asynq does not list a queue a second time
	tidy()
	want("heed-live", "mail")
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
