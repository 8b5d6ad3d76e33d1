//go:build unix

package integration

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestKilledSchedulerCostsNothing(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 80), newFleet(t, steady).start(2)
	out := filepath.Join(t.TempDir(), "out")
	run := f.heed("run", f.write("list", s.list...), "--out", out)

	// The first time, the answers come while nobody leads. The second time, they are still awaited
	// when the next term begins.
	s.catch(10, inFlight)
	f.schedulers[0].Kill()
	s.release()
	f.schedulers[0].restart()

	s.catch(20, inFlight)
	f.schedulers[0].restart()
	f.awaitWorkers(2)
	s.release()

	wantExit(t, run, 0)
	s.wantUnharmed(audit(t, out))
	s.wantLimits(20, inFlight)
}

func TestAcknowledgedJobOutlivesTheFleet(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 20), newFleet(t, steady).start(0)
	f.submit("job", s.list)
	f.schedulers[0].Kill()
	f.startRedis()
	f.schedulers[0].restart()
	f.addWorker()
	s.wantUnharmed(f.finish("job"))
}

func TestStandbyTakesOver(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 80), newFleet(t, steady).start(2)
	leader, standby := f.schedulers[0], f.addScheduler()
	f.begin("job", s.site, s.list) // through the standby

	s.awaitMore(20)
	leader.Kill()
	s.wantUnharmed(f.finish("job"))
	s.wantLimits(20, inFlight)
	wantText(t, "the standby's log", standby.Output(), `"msg":"leading"`)
}

func TestFrozenLeaderWakesAsAStandby(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 120), newFleet(t, steady).start(2)
	leader, standby := f.schedulers[0], f.addScheduler()
	f.begin("job", s.site, s.list)

	s.awaitMore(20)
	leader.Signal(syscall.SIGSTOP)
	standby.WaitOutput(`"msg":"leading"`)
	s.catch(20, inFlight)
	leader.Signal(syscall.SIGCONT)
	s.release()

	s.wantUnharmed(f.finish("job"))
	s.wantLimits(20, inFlight)
}
