package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A process is a program that the lab started, and kills when it closes.
type process struct {
	name, log string
	cmd       *exec.Cmd
	began     time.Time
	done      chan struct{}
	took      time.Duration // set before done is closed, as err is
	labCPU    time.Duration // what this program, and so its sites, used meanwhile; likewise
	err       error

	// The peaks are sampled: the one in a child's rusage can be its parent's.
	peakRSS, peakFiles atomic.Int64
}

// start gives the program a bare environment, so that no proxy, fleet or
// collector of the user's takes part.
func (l *lab) start(program string, args ...string) (*process, error) {
	name := filepath.Base(program)
	log, err := os.CreateTemp(l.dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(l.ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = l.dir, log, log
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TMPDIR=" + l.dir, "HEED_STATE_DIR=" + l.path("state"),
	}, l.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p := &process{name: name, log: log.Name(), cmd: cmd, began: time.Now(), done: make(chan struct{})}
	before := ownCPU()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		p.took = time.Since(p.began)
		p.labCPU = ownCPU() - before
		close(p.done)
	}()
	go p.watch()
	l.onClose(p.kill)
	return p, nil
}

// run starts a program, and waits for it to succeed.
func (l *lab) run(program string, args ...string) (*process, error) {
	p, err := l.start(program, args...)
	if err != nil {
		return nil, err
	}
	return p, p.wait()
}

func (p *process) wait() error {
	<-p.done
	if p.err != nil {
		return p.failure(p.err)
	}
	return nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// failure adds the end of the process's output to err.
func (p *process) failure(err error) error {
	out, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s: %w\n%s", p.name, err, out[max(0, len(out)-2000):])
}

func (p *process) proc(file string) string {
	return fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file)
}

func (p *process) watch() {
	for pause := 10 * time.Millisecond; !p.ended(); pause = min(2*pause, 250*time.Millisecond) {
		time.Sleep(pause)
		status, _ := os.ReadFile(p.proc("status"))
		if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
			kB, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
			p.peakRSS.Store(max(p.peakRSS.Load(), kB*1024))
		}
		files, _ := os.ReadDir(p.proc("fd"))
		p.peakFiles.Store(max(p.peakFiles.Load(), int64(len(files))))
	}
}

func (p *process) memory() int { return int(p.peakRSS.Load()) }

// usedCPU is the user and system time of a process that has ended.
func (p *process) usedCPU() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cpu is the user and system time that running processes have used in all.
func cpu(processes ...*process) (time.Duration, error) {
	const tick = 10 * time.Millisecond // USER_HZ
	var total time.Duration
	for _, p := range processes {
		stat, err := os.ReadFile(p.proc("stat"))
		if err != nil {
			return 0, p.failure(err)
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		user, errUser := strconv.Atoi(fields[11])
		system, errSystem := strconv.Atoi(fields[12])
		if err := errors.Join(errUser, errSystem); err != nil {
			return 0, err
		}
		total += time.Duration(user+system) * tick
	}
	return total, nil
}
