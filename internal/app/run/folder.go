package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/ui/report"
)

// These lie beside a local run's store, which keeps no name that starts with a dot.
const (
	lockFile = ".lock"
	jobFile  = ".job" // the name of the fleet's job that the folder delivers
)

// delivered is all that a fresh start removes. Whatever else is in the folder is the user's.
var delivered = []string{
	delivery.SummaryFile, delivery.ResultsFile, delivery.AttemptsFile, delivery.DuplicatesFile,
	delivery.RecordsFile, delivery.TableFile, report.File, bodies.Folder, bodies.EvidenceFolder,
	delivery.ChangesFile, delivery.ChangesTableFile, delivery.KnownFile, delivery.WatermarksFile,
}

// A folder is the place of one job's delivery, locked against other runs. The lock ends with
// the process, however that ends.
type folder struct {
	dir  string
	lock *flock.Flock

	job   string // of a fleet, if the folder delivers one
	local bool   // it holds a local run's record
}

// lockFolder leaves a newer release's delivery untouched, whatever was to be done with it.
func lockFolder(dir string) (*folder, error) {
	if err := delivery.CheckFormat(dir); err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	f.lock = flock.New(f.own(lockFile))
	err := os.MkdirAll(f.own(""), 0o777)
	if err == nil {
		_, err = f.lock.TryLock()
	}
	switch {
	case store.Full(err):
		return nil, err
	case err != nil:
		return nil, exit.Usagef("cannot use %s for --out: %w", dir, err)
	case !f.lock.Locked():
		return nil, exit.Usagef("another heed is using %s: wait for it, or choose another --out", dir)
	}
	if err := f.read(); err != nil {
		f.unlock()
		return nil, err
	}
	return f, nil
}

// read finds out which job the folder delivers.
func (f *folder) read() error {
	_, err := os.Stat(f.own("jobs"))
	f.local = err == nil
	name, err := os.ReadFile(f.own(jobFile))
	f.job = strings.TrimSpace(string(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// JobIn names the job that dir delivers, and says whether that is a local run's, whose record is then
// in dir too. The name is empty if there is none. It changes nothing, and works while a run is going.
func JobIn(dir string) (job string, local bool) {
	f := folder{dir: dir}
	_ = f.read()
	if f.local {
		return localJob, true
	}
	return f.job, false
}

func (f *folder) own(name string) string { return filepath.Join(f.dir, delivery.StoreFolder, name) }

func (f *folder) unlock() { _ = f.lock.Unlock() }

// useLocally readies the folder for a local run.
func (f *folder) useLocally(fresh bool) error {
	switch {
	case fresh:
		return f.clear()
	case f.job != "":
		return exit.Usagef("%s holds job %s of a fleet: add --server to go on with it, or choose another --out", f.dir, f.job)
	}
	return nil
}

// useFor readies the folder for a fleet's job, and remembers which.
func (f *folder) useFor(job string, fresh bool) error {
	switch {
	case fresh:
		if err := f.clear(); err != nil {
			return err
		}
	case f.local:
		return exit.Usagef("%s holds a local run: choose another --out", f.dir)
	case f.job == job:
		return nil
	case f.job != "":
		return exit.Usagef("%s holds job %s: choose another --out", f.dir, f.job)
	}
	return store.WriteFile(f.own(jobFile), func(file io.Writer) error {
		_, err := fmt.Fprintln(file, job)
		return err
	})
}

// clear removes an earlier run, if there was one. Its job goes first, so that no record is left
// to name a body that has gone.
func (f *folder) clear() error {
	if f.job == "" && !f.local {
		return nil
	}
	if f.local {
		record, err := store.OpenFolder(f.own(""))
		if err == nil {
			err = journal.DeleteJob(context.Background(), record, localJob)
		}
		if err != nil {
			return err
		}
	}
	var errs []error
	for _, name := range append(delivery.TablesIn(f.dir), delivered...) {
		errs = append(errs, os.RemoveAll(filepath.Join(f.dir, name)))
	}
	own, err := os.ReadDir(f.own(""))
	for _, entry := range own {
		if entry.Name() != lockFile {
			errs = append(errs, os.RemoveAll(f.own(entry.Name())))
		}
	}
	return errors.Join(append(errs, err)...)
}
