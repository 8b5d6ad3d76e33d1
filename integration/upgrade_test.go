//go:build unix && upgrade

package integration

import (
	"syscall"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

func TestReleasedFleetIsUpgradedInMidJob(t *testing.T) {
	t.Parallel()
	testkit.Binaries(t) // so that no step below waits for a build
	f, s := newFleet(t, steady), newShop(t, 400)
	f.binaries = testkit.Released(t)
	f.start(2)
	oldScheduler, oldWorkers := f.schedulers[0], f.workers
	f.begin("job", s.site, s.list)
	f.binaries = ""

	for _, old := range oldWorkers {
		s.awaitMore(10)
		f.workerName(f.addWorker())
		f.awaitWorkers(3)
		old.Signal(syscall.SIGTERM)
		wantExit(t, old.Process, 0)
		f.awaitWorkers(2)
	}
	s.awaitMore(10) // the new workers serve the old scheduler

	s.catch(10, inFlight)
	f.addScheduler()
	oldScheduler.Signal(syscall.SIGTERM)
	wantExit(t, oldScheduler.Process, 0)
	s.release()
	s.awaitMore(10)

	s.wantUnharmed(f.finish("job"))
}
