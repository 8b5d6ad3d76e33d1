package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// Settings are what the flags say of every benchmark.
type settings struct {
	scale  float64
	rounds int      // of each race
	who    []string // takes part in a race
}

// A lab owns a folder, and the processes and listeners that were started in it.
type lab struct {
	ctx        context.Context
	name       string
	bin, peers string // where heed's binaries and the peers' are
	dir        string
	settings
	env      []string // added to each process's environment
	cleanups []func()
}

// within runs f in a lab of its own, of which nothing is left afterwards.
func (l *lab) within(f func(*lab) error) error {
	dir, err := os.MkdirTemp(l.dir, "lab-")
	if err != nil {
		return err
	}
	inner := *l
	inner.dir, inner.env, inner.cleanups = dir, slices.Clone(l.env), nil
	defer func() {
		for _, cleanup := range slices.Backward(inner.cleanups) {
			cleanup()
		}
		_ = os.RemoveAll(dir)
	}()
	return f(&inner)
}

func (l *lab) onClose(f func()) { l.cleanups = append(l.cleanups, f) }

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

// size scales a count, to no less than least.
func (l *lab) size(full, least int) int { return max(least, int(math.Round(float64(full)*l.scale))) }

func (l *lab) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

// await polls until ready, and gives up if the process that should bring it about ends.
func (l *lab) await(what string, p *process, ready func() bool) error {
	for !ready() {
		if p.ended() {
			return p.failure(fmt.Errorf("it ended before %s", what))
		}
		if err := l.sleep(50 * time.Millisecond); err != nil {
			return p.failure(fmt.Errorf("waiting until %s: %w", what, err))
		}
	}
	return nil
}

func (l *lab) row(measure, figure, target, verdict string) {
	fmt.Printf("| %s | %s | %s | %s | %s |\n", l.name, measure, figure, target, verdict)
}

// note prints a figure that has no target.
func (l *lab) note(measure, figure string) { l.row(measure, figure, "", "") }

// judge prints a figure beside its target.
func (l *lab) judge(measure, figure, target string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	l.row(measure, figure, target, verdict)
}

// count writes a whole number with commas.
func count[N int | float64](n N) string {
	s := strconv.Itoa(int(math.Round(float64(n))))
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

const megabyte = 1_000_000

func megabytes(bytes int) string     { return count(float64(bytes)/megabyte) + " MB" }
func percent(share float64) string   { return fmt.Sprintf("%.1f%%", 100*share) }
func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
