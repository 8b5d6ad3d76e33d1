package queue

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/tasks"
)

// During an upgrade, schedulers and workers of two releases share one Redis.
func TestFormatOneIsReadAndWrittenAsEver(t *testing.T) {
	sample, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	tickets, err := tasks.ParseFetch[ticket.Ticket](sample)
	if err != nil {
		t.Fatal(err)
	}
	task := must(tasks.NewFetch(tickets))
	if want := bytes.Join(bytes.Fields(sample), nil); !bytes.Equal(task.Payload(), want) || task.Type() != "heed:tickets" {
		t.Errorf("got a task of type %s with\n%s\nwant\n%s", task.Type(), task.Payload(), want)
	}
	own, shown := tickets[0], must(tasks.ParseFetch[tasks.Ticket](sample))[0]
	want := tasks.Ticket{Token: own.Token.String(), SendAt: own.SendAt, Expires: own.Expires, Source: own.Source, Retry: true, Probe: true, Task: own.Task}
	if !reflect.DeepEqual(shown, want) {
		t.Errorf("another program reads %+v, want %+v", shown, want)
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
		if tickets, err := tasks.ParseFetch[ticket.Ticket]([]byte(text)); tickets != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want an error with %q", text, tickets, err, want)
		}
	}
}

func TestTicketsReachOnlyTheirWorker(t *testing.T) {
	t.Run("builtin", func(t *testing.T) { carry(t, miniredis.RunT(t).Addr()) })
	t.Run("redis", func(t *testing.T) { carry(t, testkit.Redis(t)) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, addr string) (*redis.Client, *Sender) {
	rdb := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1})
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb, NewSender(rdb)
}

func send(t *testing.T, s *Sender, holders ...string) {
	t.Helper()
	byHolder := map[string][]ticket.Ticket{}
	for _, holder := range holders {
		byHolder[holder] = []ticket.Ticket{{Source: holder + "-1"}, {Source: holder + "-2"}}
	}
	if err := s.SendAll(t.Context(), byHolder); err != nil {
		t.Fatal(err)
	}
}

func carry(t *testing.T, addr string) {
	rdb, sender := connect(t, addr)
	send(t, sender, "other", "ours")
	taken, report := make(chan string, 4), make(chan struct{})
	stop := Listen(rdb, "ours", slog.Default(), func(t *ticket.Ticket) {
		taken <- t.Source
		<-report
	})
	got := []string{<-taken, <-taken}
	active := func() int { return len(must(sender.inspector.ListActiveTasks("heed-ours"))) }
	report <- struct{}{}
	if active() != 1 {
		t.Error("the task is not active, though one of its tickets has yet to be reported")
	}
	report <- struct{}{}
	testkit.Eventually(t, "the task's end", func() bool { return active() == 0 })
	stop()
	if slices.Sort(got); !slices.Equal(got, []string{"ours-1", "ours-2"}) || len(taken) > 0 {
		t.Errorf("took %s, and %d more", got, len(taken))
	}
}

func TestATaskStaysActiveWhileItsQueueFallsIdleAndWakes(t *testing.T) {
	t.Parallel()
	rdb, sender := connect(t, testkit.Redis(t))
	taken, report := make(chan struct{}, 4), make(chan struct{})
	defer Listen(rdb, "ours", slog.Default(), func(*ticket.Ticket) {
		taken <- struct{}{}
		<-report
	})()
	defer close(report)
	send(t, sender, "ours")
	testkit.Eventually(t, "a slower server", func() bool { return len(must(sender.inspector.Servers())) > 1 })
	send(t, sender, "ours")
	testkit.Eventually(t, "both tasks' tickets", func() bool { return len(taken) == 4 })
	if active := must(sender.inspector.ListActiveTasks("heed-ours")); len(active) != 2 {
		t.Errorf("%d tasks are active, want both", len(active))
	}
}

func TestAFailingRedisIsNotPolledWithoutRest(t *testing.T) {
	t.Parallel()
	engine := miniredis.RunT(t)
	var polls atomic.Int64
	engine.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		if command != "EVALSHA" || !slices.Contains(args, "asynq:{heed-ours}:paused") || polls.Load() < 0 {
			return false
		}
		polls.Add(1)
		peer.WriteError("OOM it is full")
		return true
	})
	rdb, sender := connect(t, engine.Addr())
	taken := make(chan struct{}, 2)
	defer Listen(rdb, "ours", slog.Default(), func(*ticket.Ticket) { taken <- struct{}{} })()
	time.Sleep(time.Second)
	if n := polls.Swap(-1 << 30); n == 0 || n > 1000 {
		t.Errorf("it was polled %d times in a second", n)
	}
	send(t, sender, "ours")
	testkit.Eventually(t, "tickets, once it works again", func() bool { return len(taken) == 2 })
}

func TestTidyTakesOnlyWhatIsAbandoned(t *testing.T) {
	ctx := t.Context()
	rdb, sender := connect(t, testkit.Redis(t))
	want := func(queues ...string) {
		t.Helper()
		got := must(sender.inspector.Queues())
		slices.Sort(got)
		if pending := rdb.Keys(ctx, "asynq:*:pending").Val(); !slices.Equal(got, queues) || len(pending) != len(queues) {
			t.Errorf("Redis holds the queues %v and the lists %v, want %v", got, pending, queues)
		}
	}
	tidy := func(leased ...string) {
		t.Helper()
		if err := sender.Tidy(ctx, func(context.Context) ([]string, error) { return leased, nil }); err != nil {
			t.Fatal(err)
		}
	}
	send(t, sender, "dead", "live")
	must(sender.client.Load().Enqueue(asynq.NewTask("another program's", nil), asynq.Queue("mail")))

	down := errors.New("down")
	if err := sender.Tidy(ctx, func(context.Context) ([]string, error) { return nil, down }); !errors.Is(err, down) {
		t.Errorf("with the leases unknown: %v", err)
	}
	want("heed-dead", "heed-live", "mail")

	must(sender.inspector.ArchiveAllPendingTasks("heed-live"))
	send(t, sender, "live")
	rdb.ZAdd(ctx, "asynq:servers", redis.Z{Score: 1, Member: "a worker that was killed"})
	tidy("live")
	want("heed-live", "mail")
	if archived := must(sender.inspector.ListArchivedTasks("heed-live")); len(archived) > 0 || rdb.Exists(ctx, "asynq:servers").Val() > 0 {
		t.Errorf("Tidy left %d archived tasks, or a dead worker's heartbeat", len(archived))
	}

	send(t, sender, "dead") // a new worker has taken the name
	want("heed-dead", "heed-live", "mail")

	// That worker takes its task, and is killed.
	id := rdb.LMove(ctx, "asynq:{heed-dead}:pending", "asynq:{heed-dead}:active", "RIGHT", "LEFT").Val()
	rdb.ZAdd(ctx, "asynq:{heed-dead}:lease", redis.Z{Score: 1, Member: id})
	testkit.Eventually(t, "the end of a killed worker's task", func() bool {
		tidy("live")
		return len(rdb.Keys(ctx, "asynq:{heed-dead}:t:*").Val()) == 0
	})
	want("heed-live", "mail")
}

func TestStopDoesNotWaitForARedisThatHangs(t *testing.T) {
	engine, hung := miniredis.RunT(t), make(chan struct{})
	hang := sync.OnceFunc(func() { close(hung) })
	engine.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) bool {
		if command == "EVALSHA" {
			hang()
			<-t.Context().Done()
		}
		return false
	})
	rdb := redis.NewClient(&redis.Options{Addr: engine.Addr(), ReadTimeout: -1})
	defer func() { _ = rdb.Close() }()
	stop := Listen(rdb, "ours", slog.Default(), func(*ticket.Ticket) {})
	<-hung
	stop()
}
