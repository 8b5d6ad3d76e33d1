package queue

import (
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/testkit"
)

// A server that has subscribed panics if it outlives its client, as one does when Redis hangs at an exit.
func TestAServerDoesWithoutASubscription(t *testing.T) {
	redis := miniredis.RunT(t)
	rdb, _ := connect(t, redis.Addr())
	l, failed := &listener{rdb: rdb, queue: queueOf("1")}, background.NewSignal()
	retired := make(chan struct{})
	server := l.start(time.Millisecond, failed, retired)
	defer server.Shutdown()
	defer close(retired)
	testkit.Eventually(t, "the server to poll", func() bool { return redis.CommandCount() > 200 })
	if channels := redis.PubSubChannels(""); len(channels) > 0 || len(failed) > 0 {
		t.Errorf("it has subscribed to %v, and signalled %d failures", channels, len(failed))
	}
}
