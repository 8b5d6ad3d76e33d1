package fetch

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/pkg/classify"
)

// A Guard decides which addresses a request may reach. The zero Guard allows
// only the public internet.
type Guard struct {
	Allow   []netip.Prefix // allow_networks
	Trusted bool           // this request's host may be private
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")

	// reserved is what is not public in IPv4, and within globalIPv6.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), // this machine
		netip.MustParsePrefix("10.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carriers, clouds and VPNs
		netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
		netip.MustParsePrefix("169.254.0.0/16"),   // link-local, with most clouds' metadata
		netip.MustParsePrefix("172.16.0.0/12"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("192.0.2.0/24"),
		netip.MustParsePrefix("192.88.99.0/24"),
		netip.MustParsePrefix("192.168.0.0/16"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("198.51.100.0/24"),
		netip.MustParsePrefix("203.0.113.0/24"),
		netip.MustParsePrefix("224.0.0.0/3"), // multicast, and all above it
		netip.MustParsePrefix("2001::/23"),   // Teredo and other protocols
		netip.MustParsePrefix("2001:db8::/32"),
		netip.MustParsePrefix("3fff::/20"),
	}
)

// Allows reports whether a connection may be made to addr. An IPv6 address
// that leads to an IPv4 one is judged as that one.
func (g Guard) Allows(addr netip.Addr) bool {
	if !addr.IsValid() {
		return false
	}
	addr = addr.WithZone("")
	end := destination(addr)
	if g.Trusted || within(g.Allow, end) || within(g.Allow, addr) {
		return true
	}
	return (end.Is4() || globalIPv6.Contains(end)) && !within(reserved, end)
}

func destination(addr netip.Addr) netip.Addr {
	bytes := addr.As16()
	switch {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	return addr.Unmap()
}

func within(networks []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// filter returns those of host's addresses that are allowed, and fails if none is.
func (g Guard) filter(host string, addrs []netip.Addr) ([]netip.Addr, error) {
	allowed := slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return !g.Allows(a) })
	if len(allowed) > 0 {
		return allowed, nil
	}
	reason := host + " is a private address"
	if first := addrs[0].String(); first != host {
		reason = host + " is at the private address " + first
	}
	f := fail(classify.Permanent, failure.CodeGuarded, reason+"; to fetch it, add its range to allow_networks")
	f.verdict.NotActedOn = true
	return nil, f
}

// CheckName judges a host that a proxy will resolve, as far as its name tells.
func (g Guard) CheckName(host string) error {
	addrs := literalAddrs(host)
	if addrs == nil {
		return nil
	}
	_, err := g.filter(host, addrs)
	return err
}

// literalAddrs returns the addresses of a host that needs no lookup, or nil.
func literalAddrs(host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}
	}
	if name := strings.TrimSuffix(host, "."); name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}
