package simulation

import (
	"context"
	"net"
	"syscall"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/heed/heed/internal/redis/builtin"
)

const (
	redisAddress = "127.0.0.1:1" // is never dialled
	replicaDB    = 1
)

// A redisServer is the embedded Redis, with a replica that can lag.
type redisServer struct {
	*miniredis.Miniredis
	front       *server.Server // takes the connections, and gives their commands to the interpreter
	interpreter *interpreter
	links       links
	down        outage // it refuses connections
	frozen      outage // it takes commands, and runs them when it thaws
}

func newRedisServer() *redisServer {
	r := &redisServer{Miniredis: miniredis.NewMiniRedis(), front: server.NewServerConn()}
	r.ClockTTL(true)
	first, err := r.Dial() // which starts it with no socket
	if err != nil {
		panic(err)
	}
	_ = first.Close()
	r.interpreter = newInterpreter(r.Server())
	r.front.SetPreHook(r.interpreter.serve)
	return r
}

func (r *redisServer) close() {
	r.links.reset()
	r.front.Close()
	r.Close()
}

// disconnect resets every connection, and refuses new ones for d.
func (r *redisServer) disconnect(d time.Duration) {
	r.down.begin(d)
	r.links.reset()
	synctest.Wait()
}

// restart is disconnect, after which another server has the same data.
func (r *redisServer) restart(d time.Duration) {
	r.disconnect(d)
	r.interpreter.mu.Lock()
	defer r.interpreter.mu.Unlock()
	r.interpreter.runID++
}

// replicate brings the replica up to date.
func (r *redisServer) replicate() {
	r.interpreter.mu.Lock() // so that no command runs meanwhile
	defer r.interpreter.mu.Unlock()
	r.DB(replicaDB).FlushDB()
	for _, key := range r.Keys() {
		_ = r.Copy(0, key, replicaDB, key) // it fails only for a missing key
	}
}

// compact frees what is kept of deleted keys, as the built-in engine does. The replica is lost.
func (r *redisServer) compact() {
	r.interpreter.mu.Lock() // so that no command runs meanwhile
	defer r.interpreter.mu.Unlock()
	old := r.Miniredis
	r.Miniredis = builtin.Clone(old)
	r.ClockTTL(true)
	r.interpreter.redis = r.Server()
	old.Close()
}

// promote puts the replica in the server's place.
func (r *redisServer) promote() {
	r.SwapDB(0, replicaDB)
	r.DB(replicaDB).FlushDB()
}

func (p *process) dialRedis(ctx context.Context, _, _ string) (net.Conn, error) {
	r := p.world.redis
	time.Sleep(latency)
	switch {
	case p.dead.Load() || r.down.on():
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	case p.redisCut.on():
		<-ctx.Done()
		return nil, ctx.Err()
	}
	near, far := net.Pipe()
	r.front.ServeConn(far)
	request := func() fate {
		time.Sleep(latency)
		p.frozen.waitOut()
		r.frozen.waitOut()
		if p.redisCut.on() {
			return swallowed
		}
		return delivered
	}
	reply := func() fate {
		p.frozen.waitOut()
		switch {
		case p.redisCut.on():
			return swallowed
		case p.redisLossy.on() && p.world.chance(4):
			return reset
		}
		return delivered
	}
	return connect(near, request, reply, &p.links, &r.links), nil
}
