package fetch

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/pkg/classify"
)

func TestAllows(t *testing.T) {
	office := Guard{Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fe80::/64")}}
	for _, test := range []struct {
		guard Guard
		want  bool
		addrs string
	}{
		{Guard{}, true, "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1"},
		{Guard{}, false, "0.0.0.0 127.9.9.9 10.0.0.1 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255"},
		{Guard{}, false, ":: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 2001::1 2001:db8::1 64:ff9b:1::1"},
		{Guard{}, false, "::ffff:127.0.0.1 ::127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 2002:7f00:1::"},
		{office, true, "10.1.2.3 ::ffff:10.1.2.3 fe80::1%eth0 8.8.8.8"},
		{office, false, "10.2.0.1 127.0.0.1"},
		{Guard{Trusted: true}, true, "127.0.0.1 fd00::1"},
	} {
		for addr := range strings.FieldsSeq(test.addrs) {
			if got := test.guard.Allows(netip.MustParseAddr(addr)); got != test.want {
				t.Errorf("%+v allows %s: %t", test.guard, addr, got)
			}
		}
	}
}

// resolving makes every name resolve to addrs, and counts the lookups.
func resolving(r *resolver, addrs ...string) *int {
	lookups := new(int)
	r.lookup = func(context.Context, string, string) (found []netip.Addr, _ error) {
		*lookups++
		for _, addr := range addrs {
			found = append(found, netip.MustParseAddr(addr))
		}
		return found, nil
	}
	return lookups
}

func TestGuardJudgesTheAddressDialled(t *testing.T) {
	eachProtocol(t, servePage, func(t *testing.T, c *Client, o *origin) {
		resolving(c.resolver, "::ffff:127.0.0.1")
		named := strings.Replace(o.URL, "127.0.0.1", "example.com", 1)
		wantBody(t, c, Request{URL: named, Guard: Guard{Trusted: true}}, page)
		wantBody(t, c, get(o.URL), page)

		// Each of the first two has a connection waiting in the pool.
		for _, host := range []string{"example.com", "127.0.0.1", "0x7f.1", "[::ffff:127.0.0.1]"} {
			v := wantFailure(t, c, Request{URL: strings.Replace(o.URL, "127.0.0.1", host, 1)}, classify.Permanent, failure.CodeGuarded)
			if !v.NotActedOn || !strings.Contains(v.Reason, "allow_networks") {
				t.Errorf("%s: got %+v", host, v)
			}
		}
		if _, err := c.Dial(t.Context(), Guard{}, nil, o.Listener.Addr().String()); Judge(err).Code != failure.CodeGuarded {
			t.Errorf("Dial: got %v", err)
		}
		wantBody(t, c, get(named), page)
		if n := o.opened.Load(); n != 2 {
			t.Errorf("%d connections, want 2", n)
		}
	})
}

func TestAnotherAddressIsTried(t *testing.T) {
	o := newOrigin(t, servePage).plain()
	for _, addrs := range [][]string{{"127.0.0.2", "127.0.0.1"}, {"::1", "127.0.0.1"}, {"127.0.0.1", "::1"}} {
		c := newTestClient(t)
		resolving(c.resolver, addrs...)
		wantBody(t, c, Request{URL: strings.Replace(o.URL, "127.0.0.1", "shop.example", 1), Guard: Guard{Trusted: true}}, page)
	}
}

func TestNamesAreCachedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newResolver(1)
		lookups := resolving(r, "127.0.0.1")
		for _, want := range []int{1, 1, 2} {
			if _, err := r.resolve(t.Context(), "shop.example", time.Second); err != nil || *lookups != want {
				t.Errorf("%d lookups and %v, want %d", *lookups, err, want)
			}
			time.Sleep(nameLifetime / 2)
		}
	})
}

func TestLookupsTakeTurnsAndEachGetsItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newResolver(2)
		r.lookup = func(ctx context.Context, _, host string) ([]netip.Addr, error) {
			<-ctx.Done()
			return nil, &net.DNSError{Name: host, Err: "timeout", IsTimeout: true}
		}
		began, errs := time.Now(), make(chan error)
		for range 6 {
			go func() {
				_, err := r.resolve(t.Context(), "shop.example", time.Second)
				errs <- err
			}()
		}
		for range 6 {
			if v := Judge(<-errs); v.Code != classify.CodeDNS {
				t.Errorf("got %+v", v)
			}
		}
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("six lookups, two at a time, took %s", took)
		}
	})
}
