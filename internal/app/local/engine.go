package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"

	"github.com/heed/heed/internal/redis/builtin"
	"github.com/heed/heed/internal/redis/redisconn"
)

// An Engine is a choice of Redis for a local fleet. It changes speed and nothing else.
type Engine string

// The engines.
const (
	Auto    Engine = "auto"    // a private redis-server when one is on PATH, or else Builtin
	Builtin Engine = "builtin" // in this process
)

// ParseEngine reads an engine's name. The empty name is Auto.
func ParseEngine(name string) (Engine, error) {
	switch e := Engine(name); e {
	case "":
		return Auto, nil
	case Auto, Builtin:
		return e, nil
	}
	return "", fmt.Errorf("%q is no engine: use auto or builtin", name)
}

// start returns a connection to an empty Redis, and a function that closes the one and ends the other.
func (e Engine) start(ctx context.Context, log *slog.Logger) (*redisconn.Conn, func(), error) {
	if e != Builtin {
		conn, stop, err := connect(ctx, startServer)
		if err == nil {
			return conn, stop, nil
		}
		log.Debug("using the built-in engine", "because", err)
	}
	return connect(ctx, startBuiltin)
}

func connect(ctx context.Context, start func() (redisconn.Target, func(), error)) (*redisconn.Conn, func(), error) {
	target, stop, err := start()
	if err != nil {
		return nil, nil, err
	}
	conn, err := redisconn.Open(ctx, target)
	if err != nil {
		stop()
		return nil, nil, err
	}
	return conn, func() {
		_ = conn.Close()
		stop()
	}, nil
}

// startBuiltin serves miniredis on loopback, behind a password that keeps other users of this machine out.
func startBuiltin() (redisconn.Target, func(), error) {
	password := rand.Text()
	server, err := builtin.Start(password)
	if err != nil {
		return redisconn.Target{}, nil, fmt.Errorf("start the built-in engine: %w", err)
	}
	return redisconn.Private(server.Addr(), password), server.Close, nil
}
