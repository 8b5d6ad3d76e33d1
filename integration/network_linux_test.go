package integration

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/heed/heed/internal/testkit"
)

// offline runs do in a network of its own, with nothing in it but a loopback. The listeners and
// processes that do starts stay there.
func offline(t *testing.T, do func()) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	check(t, err)
	defer func() { _ = home.Close() }()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		testkit.Lacks(t, "the right to make a network namespace", err)
	}
	defer func() { check(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET)) }()

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	defer func() { _ = unix.Close(socket) }()
	loopback, err := unix.NewIfreq("lo")
	check(t, err)
	loopback.SetUint16(unix.IFF_UP)
	check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	do()
}

func TestWorkerWithNoWayOutStandsBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, steady).start(1)
	var stranded *member
	offline(t, func() { stranded = f.addWorker("--redis", "redis://"+newRelay(t, f.redisAddr).addr) })
	f.awaitWorkers(2)
	name := f.workerName(stranded)

	first, second := newShop(t, 100), newShop(t, 100)
	f.submit("job", slices.Concat(first.list, second.list))
	f.awaitWorker(name, "the worker to stand back", func(w apiWorker) bool { return w.Wait.Code == "connect_failed" })
	d := f.finish("job")
	d.wantCompleted(slices.Concat(first.pages, first.orders, second.pages, second.orders))
	first.wantRepeats(0)
	second.wantRepeats(0)

	// An even share would be a hundred.
	if wasted := len(d.attempts) - len(d.results); wasted > 25 {
		t.Errorf("%d attempts were wasted on a worker that reaches no site", wasted)
	}
}
