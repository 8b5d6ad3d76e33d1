package fetch

import (
	"context"
	"net"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxLookups   = 64
	cachedNames  = 16 << 10
	nameLifetime = time.Minute // package net does not tell a record's own
)

// A resolver caches addresses, and bounds the lookups in progress. A failure
// is not cached, so that a retry asks again.
type resolver struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	slots  chan struct{}
	cache  *lru.Cache[string, resolved]
}

type resolved struct {
	addrs []netip.Addr
	until time.Time
}

func newResolver(lookups int) *resolver {
	cache, _ := lru.New[string, resolved](cachedNames) // fails only for a size below 1
	return &resolver{lookup: net.DefaultResolver.LookupNetIP, slots: make(chan struct{}, lookups), cache: cache}
}

// resolve returns at least one address, in a slice that must not be changed.
// The timeout starts with the lookup: the wait for a slot is no fault of the host's.
func (r *resolver) resolve(ctx context.Context, host string, timeout time.Duration) ([]netip.Addr, error) {
	if addrs := r.known(host); addrs != nil {
		return addrs, nil
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if addrs := r.known(host); addrs != nil {
		return addrs, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs, err := r.lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	if len(addrs) == 0 {
		return nil, &net.DNSError{Err: "no address", Name: host, IsNotFound: true}
	}
	for i, addr := range addrs {
		addrs[i] = addr.Unmap()
	}
	r.cache.Add(host, resolved{addrs, time.Now().Add(nameLifetime)})
	return addrs, nil
}

func (r *resolver) known(host string) []netip.Addr {
	if entry, ok := r.cache.Get(host); ok && time.Now().Before(entry.until) {
		return entry.addrs
	}
	return literalAddrs(host)
}

// forget drops addresses that did not work, in case the host has moved.
func (r *resolver) forget(host string) { r.cache.Remove(host) }
