package testkit

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// starting is read-locked while a process is being started.
var starting sync.RWMutex

// A Process is a program that a test started. It does not outlive the test.
type Process struct {
	t      testing.TB
	name   string
	cmd    *exec.Cmd
	output transcript
	exited chan struct{}
}

// Start runs program in the background.
func Start(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	return StartCommand(t, exec.Command(program, args...))
}

// StartCommand is Start for a command with an environment, a folder or streams
// of its own. Whichever of Stdout and Stderr it leaves unset goes to Output,
// which is logged if the test fails.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, name: filepath.Base(cmd.Path), cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.output
	}
	cmd.WaitDelay = 5 * time.Second // an orphaned child may hold the pipes open
	starting.RLock()
	err := cmd.Start()
	starting.RUnlock()
	if err != nil {
		t.Fatalf("starting %s: %v", p.name, err)
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if output := p.Output(); t.Failed() && output != "" {
			t.Logf("%s wrote:\n%s", p.name, output)
		}
	})
	return p
}

// Kill ends the process as kill -9 does, and returns once it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited already
	<-p.exited
}

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatalf("sending %v to %s: %v", sig, p.name, err)
	}
}

// Offer sends sig to a process that may have exited.
func (p *Process) Offer(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Wait returns the exit code once the process has exited, or -1 if a signal
// ended it. It fails the test if that takes minutes.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.name+" to exit", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// WaitListening returns once addr accepts connections, and fails the test if
// the process exits first.
func (p *Process) WaitListening(addr string) {
	p.t.Helper()
	Eventually(p.t, p.name+" to listen on "+addr, func() bool {
		if p.Exited() {
			p.t.Fatalf("%s exited before it listened on %s", p.name, addr)
		}
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return false
		}
		_ = conn.Close()
		return true
	})
}

// WaitOutput returns once the process has written text, and fails the test if
// it exits first.
func (p *Process) WaitOutput(text string) {
	p.t.Helper()
	Eventually(p.t, p.name+" to write "+strconv.Quote(text), func() bool {
		exited := p.Exited()
		found := strings.Contains(p.Output(), text)
		if exited && !found {
			p.t.Fatalf("%s exited without writing %q", p.name, text)
		}
		return found
	})
}

// Output returns what the process has written so far.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.text.String()
}

// A transcript is a buffer that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}
