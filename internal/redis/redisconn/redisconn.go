// Package redisconn connects to a Redis that is fit to hold the ledger.
//
// Its clients never re-send a command by themselves, since a script whose reply
// was lost may have run, and they honour a context's deadline.
package redisconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/heed/heed/internal/base/clock"
)

const (
	// poolSize does not follow the number of cores, so that a process's open files are predictable.
	poolSize = 24
	// startPatience covers a Redis that is started at the same moment as its clients.
	startPatience = 3 * time.Second
)

// silence turns off go-redis's own logger: its callers report each error once, with context.
var silence = sync.OnceFunc(logging.Disable)

// A Conn is a pool of connections to one Redis.
type Conn struct {
	Client *redis.Client
	local  atomic.Pointer[netip.Addr]
}

// Private names a Redis that this process started: a Unix socket's path or a TCP address.
func Private(address, password string) Target {
	return Target{name: address, options: redis.UniversalOptions{Addrs: []string{address}, Password: password}}
}

// Through returns t with its connections opened by dial.
func (t Target) Through(dial func(ctx context.Context, network, address string) (net.Conn, error)) Target {
	t.options.Dialer = dial
	return t
}

// OnConnect returns t with a hook that each new connection runs before it is used.
func (t Target) OnConnect(hook func(context.Context, *redis.Conn) error) Target {
	t.options.OnConnect = hook
	return t
}

// Open connects, and refuses a Redis that could lose or scatter the ledger's keys.
// It waits a few seconds for one that does not answer, and for as long as one is loading its data.
func Open(ctx context.Context, t Target) (*Conn, error) {
	silence()
	unhooked := t.options
	unhooked.OnConnect = nil // it may write, and a Redis that is refused must stay as it was
	probe := newConn(unhooked)
	defer func() { _ = probe.Close() }()
	err := probe.await(ctx)
	if err == nil {
		err = probe.vet(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use Redis at %s: %w", t, err)
	}
	c := newConn(t.options)
	c.local.Store(probe.local.Load())
	return c, nil
}

func newConn(o redis.UniversalOptions) *Conn {
	o.MaxRetries, o.ContextTimeoutEnabled = -1, true
	o.PoolSize, o.DialTimeout, o.DialerRetries = poolSize, 2*time.Second, 1
	o.DisableIdentity = true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	c := &Conn{}
	if o.MasterName != "" {
		c.Client = redis.NewFailoverClient(o.Failover())
	} else {
		c.Client = redis.NewClient(o.Simple())
	}
	c.Client.AddHook(dialWatcher{&c.local})
	return c
}

// LocalIP is this host's address on the network that reaches Redis, or the zero
// Addr over a Unix socket.
func (c *Conn) LocalIP() netip.Addr {
	if ip := c.local.Load(); ip != nil {
		return *ip
	}
	return netip.Addr{}
}

// Close closes every connection.
func (c *Conn) Close() error { return c.Client.Close() }

func (c *Conn) await(ctx context.Context) error {
	giveUp := time.Now().Add(startPatience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := c.Client.Ping(ctx).Err()
		var reply redis.Error
		var untrusted *tls.CertificateVerificationError
		switch {
		case err == nil:
			return nil
		case redis.IsLoadingError(err):
		case errors.As(err, &reply), errors.As(err, &untrusted), time.Now().After(giveUp):
			return err
		}
		if !clock.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// vet asks INFO, which hosts that forbid CONFIG still answer. What a host will not tell is taken on trust.
func (c *Conn) vet(ctx context.Context) error {
	info, err := c.Client.Info(ctx).Result()
	var refusal redis.Error
	if err != nil && !errors.As(err, &refusal) {
		return err
	}
	return unfit(info)
}

// unfit says why the server that gave this INFO must not hold the ledger.
func unfit(info string) error {
	fields := map[string]string{}
	for line := range strings.Lines(info) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	switch policy := fields["maxmemory_policy"]; {
	case fields["cluster_enabled"] == "1":
		return errors.New("it is a Cluster, and the ledger's scripts need all their keys on one server; use a standalone Redis or Sentinel")
	case fields["redis_mode"] == "sentinel", fields["server_mode"] == "sentinel":
		return errors.New("it is a Sentinel; write redis+sentinel://HOST,HOST/MASTER")
	case fields["role"] == "slave":
		return errors.New("it is a replica; give the primary's address, or redis+sentinel://HOST,HOST/MASTER")
	case policy != "" && policy != "noeviction":
		return fmt.Errorf("its maxmemory-policy is %s, which would drop the ledger's keys when memory runs short; set it to noeviction", policy)
	}
	return nil
}

// dialWatcher is a go-redis hook that notes the local end of each new connection.
type dialWatcher struct{ local *atomic.Pointer[netip.Addr] }

func (w dialWatcher) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := next(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if tcp, ok := conn.LocalAddr().(*net.TCPAddr); ok {
			w.local.Store(new(tcp.AddrPort().Addr().Unmap()))
		}
		return conn, nil
	}
}

func (dialWatcher) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (dialWatcher) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
