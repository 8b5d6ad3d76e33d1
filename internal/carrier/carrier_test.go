package carrier

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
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

	for _, holder := range []string{"other", "ours"} {
		if err := sender.Discard(ctx, holder); err != nil {
			t.Fatal(err)
		}
	}
	if left := rdb.Keys(ctx, "asynq:{*").Val(); len(left) > 0 || rdb.SCard(ctx, "asynq:queues").Val() > 0 {
		t.Errorf("Discard left %v", left)
	}
}
