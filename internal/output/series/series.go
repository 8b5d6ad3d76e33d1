// Package series keeps the folder of a job that is run again and again:
//
//	DIR/2026-03-01T030000Z/   a delivery for each run, named after its start
//	DIR/latest                a link to the newest that has been written
//	DIR/.heed/lock
//	DIR/.heed/memory-NAME/    the memory files of that run, so that any delivery may be deleted
//
// The folders are the only state, and each step is one rename. So whenever a run is killed, the next
// can tell how far it came.
package series

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
)

// Latest is the name of the link to the newest delivery.
const Latest = "latest"

const (
	nameLayout   = "2006-01-02T150405Z"
	memoryPrefix = "memory-"
	// scratch is where a folder or link is made before it takes its name, or goes before it is deleted.
	scratch = "scratch"
)

// A Series is such a folder, locked against other runs. The lock ends with the process, however that ends.
type Series struct {
	dir  string
	lock *flock.Flock
}

// Open makes the folder if need be, and locks it.
func Open(dir string) (*Series, error) {
	s := &Series{dir: dir}
	if _, err := os.Stat(s.path(delivery.SummaryFile)); err == nil {
		return nil, exit.Usagef("%s is a delivery, and a series holds several: give --series a folder of its own", dir)
	}
	if info, err := os.Lstat(s.path(Latest)); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return nil, exit.Usagef("%s is in the way of the link to the newest delivery: move it", s.path(Latest))
	}
	s.lock = flock.New(s.own("lock"))
	err := os.MkdirAll(s.own(""), 0o777)
	if err == nil {
		_, err = s.lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, exit.Usagef("cannot use %s for --series: %w", dir, err)
	case !s.lock.Locked():
		return nil, exit.Usagef("another heed is running the series in %s: wait for it, or end each run in time with --max-time", dir)
	}
	return s, nil
}

// Close unlocks the folder.
func (s *Series) Close() { _ = s.lock.Unlock() }

func (s *Series) path(name string) string { return filepath.Join(s.dir, name) }
func (s *Series) own(name string) string  { return filepath.Join(s.dir, delivery.StoreFolder, name) }

// Resume says when the newest run is taken up again, in place of a new one.
type Resume struct {
	Within   time.Duration // of its start; 0 is never
	Finished bool          // even if it has finished
}

// A Run is one delivery of a series.
type Run struct {
	Dir string // which does not exist yet for a new one
	// Previous is the newest delivery before it, or "".
	Previous string
	// Memory is the folder of the memory files that it starts from. That of a first run does not exist.
	Memory string
}

// Next chooses the run to work on now.
func (s *Series) Next(now time.Time, resume Resume) (Run, error) {
	names, err := s.runs()
	if err != nil {
		return Run{}, err
	}
	began := now.UTC()
	if len(names) > 0 {
		newest := names[len(names)-1]
		newestBegan, _ := time.Parse(nameLayout, newest)
		if now.Sub(newestBegan).Abs() < resume.Within && (resume.Finished || !s.finished(newest)) {
			return s.run(newest, names[:len(names)-1]), nil
		}
	}
	if previous := s.newestWritten(names); previous != "" { // its run may have been killed before it got this far
		if err := s.Publish(Run{Dir: s.path(previous)}); err != nil {
			return Run{}, err
		}
	}
	for _, name := range append(slices.Clone(names), s.remembered()) { // names stay in order if the clock is put back
		if taken, _ := time.Parse(nameLayout, name); began.Before(taken.Add(time.Second)) {
			began = taken.Add(time.Second)
		}
	}
	return s.run(began.Format(nameLayout), names), nil
}

func (s *Series) run(name string, earlier []string) Run {
	r := Run{Dir: s.path(name), Memory: s.own(memoryPrefix + s.remembered())}
	if previous := s.newestWritten(earlier); previous != "" {
		r.Previous = s.path(previous)
	}
	return r
}

// runs lists the folders that runs have made, oldest first. Whatever else is there is the user's.
func (s *Series) runs() (names []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, e := range entries {
		if _, err := time.Parse(nameLayout, e.Name()); err == nil && e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func (s *Series) written(name string) bool {
	_, err := os.Stat(filepath.Join(s.dir, name, delivery.SummaryFile))
	return err == nil
}

func (s *Series) newestWritten(names []string) string {
	for _, name := range slices.Backward(names) {
		if s.written(name) {
			return name
		}
	}
	return ""
}

// finished counts the link as part of a run. One that was killed just before it is resumed, so that
// a script which reads latest after each run misses none.
func (s *Series) finished(name string) bool {
	summary, err := delivery.ReadSummary(s.path(name))
	target, _ := os.Readlink(s.path(Latest))
	return err == nil && summary.Deferred == 0 && !summary.Receiving && target >= name
}

// remembered is the name of the newest run whose memory files the series has, or "".
func (s *Series) remembered() (newest string) {
	entries, _ := os.ReadDir(s.own("")) // Open made it
	for _, e := range entries {
		if name, is := strings.CutPrefix(e.Name(), memoryPrefix); is {
			newest = name
		}
	}
	return newest
}

// Publish makes a run whose delivery has been written the latest.
func (s *Series) Publish(r Run) error {
	name := filepath.Base(r.Dir)
	if err := s.remember(name); err != nil {
		return fmt.Errorf("keep the known records of %s: %w", r.Dir, err)
	}
	err := os.RemoveAll(s.own(scratch))
	if err == nil {
		err = os.Symlink(name, s.own(scratch))
	}
	if err == nil {
		err = os.Rename(s.own(scratch), s.path(Latest))
	}
	if err != nil {
		return fmt.Errorf("link %s to the new delivery: %w", s.path(Latest), err)
	}
	return nil
}

// remember replaces the series' memory files with a run's, unless it has those of a later run, since deleted.
func (s *Series) remember(name string) error {
	old := s.remembered()
	if _, err := os.Stat(filepath.Join(s.dir, name, delivery.KnownFile)); err != nil || name < old {
		return nil //nolint:nilerr // the series' own copy is there for when a delivery has lost its own
	}
	if err := errors.Join(os.RemoveAll(s.own(scratch)), os.Mkdir(s.own(scratch), 0o777)); err != nil {
		return err
	}
	if err := delivery.CopyMemory(s.own(scratch), s.path(name)); err != nil {
		return err
	}
	memory := s.own(memoryPrefix + name)
	if name == old { // file by file, so that the series is never without them
		return s.replaceMemory(memory)
	}
	if err := os.Rename(s.own(scratch), memory); err != nil {
		return err
	}
	older, _ := os.ReadDir(s.own(""))
	for _, e := range older {
		if strings.HasPrefix(e.Name(), memoryPrefix) && e.Name() != memoryPrefix+name {
			_ = os.RemoveAll(s.own(e.Name())) // the next run tries again
		}
	}
	return nil
}

func (s *Series) replaceMemory(memory string) error {
	for _, file := range delivery.MemoryFiles {
		if err := os.Rename(filepath.Join(s.own(scratch), file), filepath.Join(memory, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Surplus lists the folders of the runs before the newest keep that were written. A keep of 0 is all.
func (s *Series) Surplus(keep int) (dirs []string, err error) {
	names, err := s.runs()
	kept := 0
	for _, name := range slices.Backward(names) {
		switch {
		case keep > 0 && kept == keep:
			dirs = append(dirs, s.path(name))
		case s.written(name):
			kept++
		}
	}
	return dirs, err
}

// Remove deletes a run's folder. No half of one is ever left under its name.
func (s *Series) Remove(dir string) error {
	if err := os.RemoveAll(s.own(scratch)); err != nil {
		return err
	}
	if err := os.Rename(dir, s.own(scratch)); err != nil {
		return err
	}
	return os.RemoveAll(s.own(scratch))
}
