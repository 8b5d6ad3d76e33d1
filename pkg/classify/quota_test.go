package classify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
)

func quota(limit, remaining, reset, window int) classify.Quota {
	return classify.Quota{Limit: limit, Remaining: remaining, Reset: time.Duration(reset) * time.Second, Window: time.Duration(window) * time.Second}
}

// quotas holds header lines and the quota that they state, with times in seconds.
var quotas = []struct {
	headers string
	want    classify.Quota
}{
	{"RateLimit-Limit: 100\nRateLimit-Remaining: 50\nRateLimit-Reset: 5", quota(100, 50, 5, 0)},
	{"RateLimit-Limit: 100, 100;w=60, 900;w=3600\nRateLimit-Remaining: 50\nRateLimit-Reset: 5", quota(100, 50, 5, 60)},
	{"RateLimit: limit=100, remaining=50, reset=5\nRateLimit-Policy: 100;w=60", quota(100, 50, 5, 60)},
	{"RateLimit: \"a\";r=50;t=30\nRateLimit-Policy: \"a\";q=100;w=60", quota(100, 50, 30, 60)},
	{"RateLimit: \"a,b\"; r=50; t=30; pk=:YQ==:\nRateLimit-Policy: \"a,b\"; q=100; w=60", quota(100, 50, 30, 60)},
	{"RateLimit-Policy: \"a\";q=100;w=60", quota(100, 100, 0, 60)},
	{"X-RateLimit-Limit: 60\nX-RateLimit-Remaining: 9\nX-RateLimit-Reset: 1773489620\nX-RateLimit-Used: 51", quota(60, 9, 20, 0)},
	{"X-Rate-Limit-Limit: 60\nX-Rate-Limit-Remaining: 9.7\nX-Rate-Limit-Reset: 1773489620000", quota(60, 9, 20, 0)},
	{"X-RateLimit-Remaining: 9\nX-RateLimit-Reset: 1773489999\nX-RateLimit-Reset-After: 20", quota(0, 9, 20, 0)},
	{"X-RateLimit-Remaining: 0\nX-RateLimit-Reset-Ms: 20000", quota(0, 0, 20, 0)},
	{"X-RateLimit-Limit: 60\nX-RateLimit-Remaining: -3\nX-RateLimit-Reset: 20", quota(60, 0, 20, 0)},
	{"X-Acme-RateLimit-Remaining: 9\nX-Acme-RateLimit-Interval-Milliseconds: 10000", quota(0, 9, 0, 10)},
	{"RateLimit: \"a\";a=50;w=30\nRateLimit-Policy: \"a\";q=100;w=60", quota(100, 50, 30, 60)},
	{"X-App-Limit-24hour-Limit: 17\nX-App-Limit-24hour-Remaining: 9", quota(17, 9, 0, 86400)},

	// Of several, the tightest.
	{"X-Rate-Limit-Remaining: 900\nX-User-Limit-24hour-Remaining: 0\nX-User-Limit-24hour-Reset: 1773499600", quota(0, 0, 10000, 86400)},
	{"X-RateLimit-Remaining: 19, 1999\nX-RateLimit-Reset: 1, 2000000", quota(0, 19, 1, 0)},
	{"X-RateLimit-Remaining: 19, 3\nX-RateLimit-Reset: 1, 2000000", quota(0, 3, 2000000, 0)},
	{"X-RateLimit-Remaining: 9\nX-RateLimit-Reset: 1\nX-Rate-Limit-Remaining: 2\nX-Rate-Limit-Reset: 20", quota(0, 2, 20, 0)},
	{"RateLimit: \"s\";r=9;t=1, \"d\";r=90;t=900\nRateLimit-Policy: \"s\";q=10;w=1\nRateLimit-Policy: \"d\";q=500;w=3600", quota(500, 90, 900, 3600)},
	{"RateLimit: \"s\";r=0;t=2, \"d\";r=1;t=900", quota(0, 0, 2, 0)},
	{"RateLimit: \"s\";r=0;t=2, \"d\";r=0;t=900", quota(0, 0, 900, 0)},
	{"X-RateLimit-Remaining-Second: 4\nX-RateLimit-Limit-Minute: 30\nX-RateLimit-Remaining-Minute: 0", quota(30, 0, 60, 60)},
	{"X-RateLimit-Limit: 1, 900\nX-RateLimit-Remaining: 0, 800\nX-RateLimit-Reset: 1, 9000", quota(1, 0, 1, 0)},

	// A quota of something other than requests counts only once it is spent.
	{"X-RateLimit-Remaining-Requests: 59\nX-RateLimit-Reset-Requests: 1s\nX-RateLimit-Remaining-Tokens: 5\nX-RateLimit-Reset-Tokens: 6m0s", quota(0, 59, 1, 0)},
	{"X-RateLimit-Remaining-Requests: 59\nX-RateLimit-Remaining-Tokens: 0\nX-RateLimit-Reset-Tokens: 6m0s", quota(0, 0, 360, 0)},
	{"RateLimit: \"a\";r=5;t=30\nRateLimit-Policy: \"a\";q=9;qu=\"content-bytes\";w=60", classify.Quota{}},

	// A reset that is due now is not a whole window away.
	{"RateLimit: \"a\";r=0;t=0\nRateLimit-Policy: \"a\";q=100;w=3600", quota(100, 0, 1, 3600)},

	{"X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 20\nAge: 0\nX-Cache: MISS", quota(0, 0, 20, 0)},
	{"X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 20\nAge: 12", classify.Quota{}},
	{"X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 20\nCF-Cache-Status: HIT", classify.Quota{}},
	{"X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 20\nCache-Status: Edge; fwd=stale; detail=\"no hit\"", quota(0, 0, 20, 0)},
	{"X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 20\nCache-Status: Shield; hit; ttl=5, Edge; fwd=miss", classify.Quota{}},
	{"X-RateLimit-Limit: 0\nX-RateLimit-Remaining: 0", classify.Quota{}},
	{"X-RateLimit-Limit: -1\nX-RateLimit-Remaining: -1", classify.Quota{}},
	{"X-RateLimit-Remaining: unlimited", classify.Quota{}},
}

func TestQuotas(t *testing.T) {
	for _, c := range quotas {
		r := answer(200, "", strings.Split(c.headers, "\n")...)
		v := classify.Judge(r)
		var wait time.Duration
		if c.want.Remaining == 0 {
			wait = c.want.Reset
		}
		if v.Class != classify.OK || v.Quota != c.want || v.Wait != wait {
			t.Errorf("%q: got %s, %+v and a wait of %v; want %+v and %v", c.headers, v.Class, v.Quota, v.Wait, c.want, wait)
		}
		checkSound(t, r, v)
	}
}

func FuzzQuota(f *testing.F) {
	for _, c := range quotas {
		f.Add(uint16(200), c.headers)
		f.Add(uint16(429), c.headers)
	}
	f.Fuzz(func(t *testing.T, status uint16, headers string) {
		r := answer(int(status%1000), "", strings.Split(headers, "\n")...)
		v := classify.Judge(r)
		checkSound(t, r, v)
		if again := classify.Judge(r); again != v {
			t.Errorf("the verdict depends on the order of the headers: %+v, then %+v", v, again)
		}
	})
}
