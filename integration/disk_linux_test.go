package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

// smallDisk mounts a disk of 1 MiB, which grow makes large.
func smallDisk(t *testing.T) (dir string, grow func()) {
	dir = t.TempDir()
	mount := func(flags uintptr, mebibytes int) error {
		return syscall.Mount("tmpfs", dir, "tmpfs", flags, fmt.Sprintf("size=%dm", mebibytes))
	}
	if err := mount(0, 1); err != nil {
		testkit.Lacks(t, "the right to mount a tmpfs", err)
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir, func() { check(t, mount(syscall.MS_REMOUNT, 64)) }
}

func TestFullDiskStopsARunThatThenResumes(t *testing.T) {
	t.Parallel()
	disk, grow := smallDisk(t)
	s := newSite(t, heavy)
	urls := s.URLs("/large/", 80)
	r := newLocalRun(t, steady, urls)
	r.out = filepath.Join(disk, "out")
	stopOnFullDisk(r, s, len(urls))

	grow()
	r.deliver(0).wantCompleted(urls)
	s.wantRepeats(4 * inFlight) // the journal had no room for the last pages that were stored
}

func TestFullStoreStopsAFleetUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	disk, grow := smallDisk(t)
	s := newSite(t, heavy)
	urls := s.URLs("/large/", 80)
	f := newFleet(t, steady)
	f.storeURL = "file://" + disk
	f.start(2).submit("job", urls)

	f.wantStalled(s, "store_full", 2*inFlight) // a write that fails frees its room for a moment

	grow()
	f.finish("job").wantCompleted(urls)
	s.wantRepeats(0)
}

func TestAListThatWouldFillTheSpoolIsRefusedAndOtherJobsGoOn(t *testing.T) {
	t.Parallel()
	spool, grow := smallDisk(t)
	s, f := newShop(t, 40), newFleet(t, steady)
	f.addScheduler("--spool", spool)
	f.addWorker()
	f.begin("small", s.site, s.list)

	list := f.write("large", newSite(t, nil).URLs("/page/", 20_000)...)
	refused := f.heed("submit", list, "--job", "large")
	wantExit(t, refused, 1)
	wantText(t, "the refusal", refused.Output(), "no room", spool, "heed cancel large")
	s.wantUnharmed(f.finish("small"))

	check(t, os.WriteFile(filepath.Join(spool, "filler"), make([]byte, 1000<<10), 0o600))
	f.submit("small", s.list) // rows that it has need no room

	grow()
	wantExit(t, f.heed("submit", list, "--job", "large"), 0)
}
