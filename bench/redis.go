package main

import (
	"bytes"
	"io"
	"net"
	"slices"
	"time"
)

// startRedis starts one with no persistence, which heed does not need.
func (l *lab) startRedis() (p *process, addr string, err error) {
	if addr, err = freeAddr(); err != nil {
		return nil, "", err
	}
	host, port, _ := net.SplitHostPort(addr)
	if p, err = l.start("redis-server", "--bind", host, "--port", port, "--save", "", "--appendonly", "no"); err != nil {
		return nil, "", err
	}
	return p, addr, l.await("it answered", p, func() bool {
		_, err := ping(addr, 1)
		return err == nil
	})
}

// ping is the median of n round trips to a Redis.
func ping(addr string, n int) (time.Duration, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	trips := make([]time.Duration, n)
	for i := range trips {
		began := time.Now()
		if _, err := io.WriteString(conn, "PING\r\n"); err != nil {
			return 0, err
		}
		if _, err := io.CopyN(io.Discard, conn, int64(len("+PONG\r\n"))); err != nil {
			return 0, err
		}
		trips[i] = time.Since(began)
	}
	slices.Sort(trips)
	return trips[n/2], nil
}

// startDelay proxies to target, and holds each reply back. The whole delay is
// on one side because timers are too coarse for two halves.
func (l *lab) startDelay(target string, delay time.Duration) (addr string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	l.onClose(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, target, delay)
		}
	}()
	return listener.Addr().String(), nil
}

// relay times each chunk from its own arrival, so delays overlap as on a wire.
func relay(client net.Conn, target string, delay time.Duration) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 256)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := server.Read(buffer)
			if err != nil {
				return
			}
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		_, _ = client.Write(c.data) // a client that is gone ends the copy above
	}
}
