//go:build unix

package integration

import (
	"cmp"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

// atOnce is how many tests run side by side. They mostly wait, for a pace or for a lease to run
// out, so the number of cores is no guide.
const atOnce = 12

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(atOnce, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	m.Run() // it parses the command line, so -parallel still wins
}

// A launcher starts heed's programs, which inherit nothing from the test but PATH.
type launcher struct {
	t   *testing.T
	env []string
	// ulimit holds arguments for the shell's command of that name, such as "-n 256".
	ulimit string
	// binaries is the folder of the programs, if they are not this checkout's.
	binaries string
}

func newLauncher(t *testing.T) launcher {
	home := t.TempDir()
	return launcher{t: t, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "HEED_STATE_DIR=" + filepath.Join(home, "state"),
		"HEED_TOKEN=" + apiToken, "AWS_EC2_METADATA_DISABLED=true",
	}}
}

// launch starts a program, and fails the test in the end if it crashed.
func (l *launcher) launch(program string, args ...string) *testkit.Process {
	l.t.Helper()
	cmd := exec.Command(filepath.Join(cmp.Or(l.binaries, testkit.Binaries(l.t)), program), args...)
	if l.ulimit != "" {
		cmd = exec.Command("sh", slices.Concat([]string{"-c", "ulimit " + l.ulimit + ` && exec "$@"`, "sh"}, cmd.Args)...)
	}
	cmd.Env = l.env
	p := testkit.StartCommand(l.t, cmd)
	l.t.Cleanup(func() {
		for _, sign := range []string{"panic: ", "panic serving", "fatal error: ", "DATA RACE"} {
			if strings.Contains(p.Output(), sign) {
				l.t.Errorf("%s wrote %q", program, sign)
			}
		}
	})
	return p
}

// write puts lines in a new file, and returns its path.
func (l *launcher) write(name string, lines ...string) string {
	l.t.Helper()
	path := filepath.Join(l.t.TempDir(), name)
	check(l.t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

// A localRun is one command line of heed run, which a test may give again and again.
type localRun struct {
	launcher
	list, config, out string
}

func newLocalRun(t *testing.T, config string, list []string) *localRun {
	r := &localRun{launcher: newLauncher(t), out: filepath.Join(t.TempDir(), "out")}
	r.list, r.config = r.write("list", list...), r.write("heed.yaml", config)
	return r
}

func (r *localRun) start(flags ...string) *testkit.Process {
	r.t.Helper()
	return r.launch("heed", append([]string{"run", r.list, "--config", r.config, "--out", r.out}, flags...)...)
}

// deliver runs to the given exit code, and audits the delivery.
func (r *localRun) deliver(code int, flags ...string) *delivered {
	r.t.Helper()
	wantExit(r.t, r.start(flags...), code)
	return audit(r.t, r.out)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantExit(t *testing.T, p *testkit.Process, want int) {
	t.Helper()
	if code := p.Wait(); code != want {
		t.Fatalf("exit code %d, want %d", code, want)
	}
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %s", what, part, text)
		}
	}
}
