//go:build unix

package integration

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

func TestNobodyFetchesWhileRedisIsAway(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*fleet) (restore func()){
		"killed": func(f *fleet) func() { f.redis.Kill(); return func() { f.startRedis() } },
		"frozen": func(f *fleet) func() { return freeze(f.redis) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, f := newShop(t, 60), newFleet(t, steady).start(2)
			out := filepath.Join(t.TempDir(), "out")
			run := f.heed("run", f.write("list", s.list...), "--out", out, "--max-failed", "100%")

			s.catch(10, inFlight)
			restore := remove(f)
			sent := len(s.Hits())
			s.release()
			time.Sleep(6 * time.Second)
			s.wantTotal("without Redis", sent)

			restore()
			wantExit(t, run, 0)
			s.wantSurvived(audit(t, out))
			s.wantRepeats(2 * inFlight)
			s.wantLimits(20, inFlight)
		})
	}
}

func TestRedisEmptiedUnderARunningFleet(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 80), newFleet(t, steady).start(1)
	way := newRelay(t, f.redisAddr)
	f.addWorker("--redis", "redis://"+way.addr)
	f.awaitWorkers(2)
	f.begin("job", s.site, s.list)

	// One worker is slow to learn of it, and the site keeps its requests meanwhile. So the site sees
	// whether their slots are given out twice.
	s.catch(20, inFlight)
	way.set(relaySilent)
	f.tellRedis("FLUSHALL")
	time.Sleep(2 * time.Second)
	way.set(relayUp)
	f.prove("proof")
	s.release()

	s.wantSurvived(f.finish("job"))
	s.wantRepeats(2 * inFlight)
	s.wantLimits(20, inFlight)
}

func TestRedisRewound(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 100), newFleet(t, steady).start(2)
	f.begin("job", s.site, s.list)

	// The snapshot has tickets, running and queued, that are long done with when it comes back.
	s.catch(10, inFlight)
	rewind := f.snapshotRedis()
	s.release()
	s.awaitMore(30)
	rewind()

	s.wantSurvived(f.finish("job"))
	s.wantRepeats(2 * inFlight)
	s.wantLimits(20, inFlight)
}

func TestRedisRewoundToBeforeRequestsInFlight(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 40), newFleet(t, steady).start(2)
	s.holdAfter(1) // a source gets its other slots once it has answered a page
	f.prove("before")

	// The snapshot has the workers' leases and the scheduler's term, and knows of no slot in use.
	rewind := f.snapshotRedis()
	f.submit("job", s.list)
	s.awaitHeld(inFlight)
	rewind()
	f.prove("after")
	s.release()

	s.wantSurvived(f.finish("job"))
	s.wantRepeats(2 * inFlight)
	s.wantLimits(20, inFlight)
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 100), newFleet(t, steady)
	host, port, err := net.SplitHostPort(f.redisAddr)
	check(t, err)
	f.tellRedis("CONFIG SET repl-diskless-sync-delay 0")
	replica := testkit.FreeAddr(t)
	testkit.StartRedis(t, replica, "--replicaof", host, port).WaitOutput("Finished with success")

	var addrs []string
	var sentinels []*testkit.Process
	for range 3 {
		addr := testkit.FreeAddr(t)
		config := f.write("sentinel.conf", "bind "+host, "port "+strings.TrimPrefix(addr, host+":"), "dir "+t.TempDir(),
			"sentinel monitor main "+host+" "+port+" 2",
			"sentinel down-after-milliseconds main 3000", "sentinel failover-timeout main 5000")
		addrs, sentinels = append(addrs, addr), append(sentinels, testkit.Start(t, testkit.Need(t, "redis-server"), config, "--sentinel"))
	}
	for _, sentinel := range sentinels {
		sentinel.WaitOutput("+slave")
		sentinel.WaitOutput("+sentinel")
	}
	f.redisURL = "redis+sentinel://" + strings.Join(addrs, ",") + "/main"
	f.start(2).begin("job", s.site, s.list)

	s.catch(20, inFlight)
	f.redis.Kill()
	s.release()
	s.wantSurvived(f.finish("job"))
	s.wantRepeats(2 * inFlight)
	s.wantLimits(20, inFlight)
	role, err := askRedis(t, replica, "ROLE")
	check(t, err)
	wantText(t, "the replica's role", role, "master")
}

func TestRedisWithAnACLUserAndTLS(t *testing.T) {
	t.Parallel()
	const password = "p@ss/word-of-redis"
	s, f, cert := newShop(t, 20), newFleet(t, steady), testkit.NewCertificate(t)
	_, port, err := net.SplitHostPort(f.redisAddr)
	check(t, err)
	// As on a managed host, the user may not run CONFIG, nor anything else that is thought dangerous.
	f.startRedis("--port", "0", "--tls-port", port, "--tls-auth-clients", "no",
		"--tls-cert-file", cert.File, "--tls-key-file", cert.KeyFile,
		"--user", "default", "off", "--user", "heed", "on", ">"+password, "~*", "&*", "+@all", "-@dangerous")
	address := func(password, query string) string {
		return (&url.URL{Scheme: "rediss", User: url.UserPassword("heed", password), Host: f.redisAddr, RawQuery: query}).String()
	}

	for cause, wrong := range map[string]string{"WRONGPASS": address(password+"2", "ca="+cert.File), "certificate": address(password, "")} {
		f.redisURL = wrong
		wantNoSecret(t, "word-of-redis", t.TempDir(), f.wantRefusal(cause)...)
	}

	f.redisURL = address(password, "ca="+cert.File)
	f.start(2).begin("job", s.site, s.list)
	s.awaitMore(5)
	f.workers[0].Signal(syscall.SIGTERM)
	d := f.finish("job")
	s.wantUnharmed(d)
	wantNoSecret(t, "word-of-redis", d.dir, f.schedulers[0].Output(), f.workers[0].Output())
	if log := f.schedulers[0].Output() + f.workers[0].Output(); strings.Contains(log, "NOPERM") {
		t.Error("a command was refused")
	}
}

// wantRefusal checks that neither service starts, and that each says why. It returns their outputs.
func (f *fleet) wantRefusal(cause ...string) (outputs []string) {
	f.t.Helper()
	for _, program := range []string{"scheduler", "worker"} {
		m := f.add(program)
		wantExit(f.t, m.Process, 1)
		wantText(f.t, "the "+program+"'s output", m.Output(), cause...)
		outputs = append(outputs, m.Output())
	}
	return outputs
}

func TestASpoolFolderIsMadeOrRefused(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	missing := filepath.Join(t.TempDir(), "new", "spool")
	m := f.add("scheduler", "--spool", missing)
	m.WaitListening(strings.TrimPrefix(m.url, "http://"))
	_, err := os.Stat(missing)
	check(t, err)

	m = f.add("scheduler", "--spool", filepath.Join(os.DevNull, "spool"))
	wantExit(t, m.Process, 2)
	wantText(t, "the scheduler's output", m.Output(), "--spool", "not a directory")
}

func TestUnfitRedisIsRefused(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	f.tellRedis("CONFIG SET maxmemory-policy allkeys-lru")
	f.wantRefusal("allkeys-lru", "noeviction")
	if keys := f.tellRedis("DBSIZE"); keys != "0" {
		t.Errorf("%s keys were written to a Redis that was refused", keys)
	}

	_, bus, err := net.SplitHostPort(testkit.FreeAddr(t))
	check(t, err)
	f.startRedis("--cluster-enabled", "yes", "--cluster-port", bus)
	f.wantRefusal("Cluster")
}

func TestFullRedisRefusesNewJobsAndKeepsOldOnes(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 100), newFleet(t, steady).start(2)
	f.begin("old", s.site, s.list)
	s.catch(10, inFlight)
	f.tellRedis("CONFIG SET maxmemory 1")
	s.release()

	other := newSite(t, nil)
	refused := f.heed("submit", other.URL+"/page", "--job", "new")
	wantExit(t, refused, 1)
	wantText(t, "the refusal", refused.Output(), "Redis", "no room")

	time.Sleep(3 * time.Second)
	f.tellRedis("CONFIG SET maxmemory 0")
	s.wantSurvived(f.finish("old"))
	s.wantRepeats(2 * inFlight)
	s.wantLimits(20, inFlight)
	f.prove("new")
	other.wantTotal("for a job that was refused", 0)
}
