package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/heed/heed/internal/redis/queue"
	"github.com/heed/heed/internal/redis/redisconn"
	"github.com/heed/heed/internal/wire/ticket"
)

// Three sites give about ten pages a second. A standby's listings do not depend on the pages, so there is none.
func TestTwoHundredPagesCostUnderFiftyRequestsToS3(t *testing.T) {
	simulate(t, s3, func(w *world) {
		w.all()[1].kill()
		j := &job{world: w, name: "job"}
		for n := range 200 {
			j.add(n%sites, plainPage)
		}
		time.Sleep(2 * time.Second)
		before := w.disk.calls.Load()
		j.run()
		if calls := w.disk.calls.Load() - before; calls >= 50 {
			t.Errorf("the job took %d requests", calls)
		}
	})
}

func TestTicketsGoToAHundredWorkersTogether(t *testing.T) {
	simulate(t, folder, func(w *world) {
		conn, err := redisconn.Open(w.ctx, redisconn.Private(redisAddress, "").Through((&process{world: w}).dialRedis))
		if err != nil {
			w.t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		sender, tickets := queue.NewSender(conn.Client), map[string][]ticket.Ticket{}
		for n := range 100 {
			tickets[fmt.Sprint(100+n)] = []ticket.Ticket{{}}
		}
		var took time.Duration
		for range 2 { // the first turn also connects
			began := time.Now()
			if err := sender.SendAll(w.ctx, tickets); err != nil {
				w.t.Fatal(err)
			}
			took = time.Since(began)
		}
		if took > 7*latency { // at 2 ms each, seven fit in a turn of 15 ms
			t.Errorf("it took %d round trips", took/latency)
		}
	})
}
