//go:build unix

package integration

import (
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

const bucketName, accessKey, secretKey = "heed", "test-access-key", "test-secret-key"

// useS3 makes the bucket at an S3 server the store of the members that start from now on.
func (f *fleet) useS3(addr string) {
	f.storeURL = "s3://" + bucketName + "/fleet?region=us-east-1&endpoint=http://" + addr
	f.env = append(f.env, "AWS_ACCESS_KEY_ID="+accessKey, "AWS_SECRET_ACCESS_KEY="+secretKey)
}

// useMemoryS3 gives the fleet an S3 that starts at once, behind a relay.
func (f *fleet) useMemoryS3() *relay {
	backend := s3mem.New()
	check(f.t, backend.CreateBucket(bucketName))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	f.t.Cleanup(server.Close)
	way := newRelay(f.t, server.Listener.Addr().String())
	f.useS3(way.addr)
	return way
}

// wantStalled checks that the job comes to a stall, after which its site gets only some stragglers.
func (f *fleet) wantStalled(s *site, code string, stragglers int) {
	f.t.Helper()
	watch(f, "/jobs/job", "the job to stall with "+code, func(j apiJob) bool { return j.Stalled.Code == code })
	sent := len(s.Hits())
	time.Sleep(3 * time.Second)
	s.wantTotal("stalled with "+code, sent+stragglers)
}

func TestNobodyFetchesWhileTheStoreIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	f := newFleet(t, "defaults: {rate: 8/s, concurrency: 2}")
	way := f.useMemoryS3()
	f.start(2)
	pages, orders := s.URLs("/page/", 70), s.URLs("/order/", 10)
	f.begin("job", s, slices.Concat(gets(pages), posts(orders)))

	s.catch(10, 2)
	way.set(relayReset)
	s.release()
	f.wantStalled(s, "store_down", 2)
	if p := f.heed("submit", s.URL+"/more", "--job", "more"); p.Wait() == 0 {
		t.Error("a job was acknowledged that could not be stored")
	}

	way.set(relayUp)
	f.finish("job").wantCompleted(slices.Concat(pages, orders))
	s.wantRepeats(0)
}

func TestNobodyFetchesOnceTheStoreHasHung(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 160), newFleet(t, "defaults: {rate: 4/s}")
	way := f.useMemoryS3()
	f.start(2).submit("job", s.list)

	s.awaitMore(4)
	way.set(relaySilent)
	f.wantStalled(s.site, "store_down", inFlight)

	way.set(relayUp)
	f.configure("defaults: {rate: 50/s}")
	s.wantUnharmed(f.finish("job"))
}
