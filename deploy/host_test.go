package deploy

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

// A container is what Compose or Kubernetes would run.
type container struct {
	name    string
	command []string
	env     map[string]string
	mounts  []mount
	port    string     // that it is said to listen on
	names   []string   // the HOST:PORTs by which others reach it
	checks  [][]string // commands that pass once it is ready
	grace   time.Duration
}

type mount struct {
	path, volume string
	files        map[string]string
}

// A host runs containers as processes. It changes only addresses, to loopback, and folders, to
// temporary ones, and fails the test on one that the files do not provide.
type host struct {
	t         *testing.T
	root      string
	programs  map[string]string
	addresses map[string]string // by HOST:PORT
}

// A process is a container that has been started.
type process struct {
	container
	*testkit.Process
	address string
}

var (
	addressPattern = regexp.MustCompile(`[\w.-]*:\d{4,5}$`)
	pathPattern    = regexp.MustCompile(`^(file://)?(/.*)$`)
)

func newHost(t *testing.T) *host {
	h := &host{t: t, root: t.TempDir(), addresses: map[string]string{}}
	h.programs = map[string]string{
		"redis-server": testkit.Need(t, "redis-server"),
		"redis-cli":    testkit.Need(t, "redis-cli"),
		"healthcheck":  filepath.Join(h.root, "healthcheck"),
	}
	for _, name := range []string{"heed", "scheduler", "worker"} {
		h.programs[name] = filepath.Join(testkit.Binaries(t), name)
	}
	output(t, exec.Command("go", "build", "-buildvcs=false", "-o", h.programs["healthcheck"], "./healthcheck"))
	return h
}

// provide lets containers use a server of the test's own, under its real address.
func (h *host) provide(url string) string {
	address := addressPattern.FindString(url)
	h.addresses[address] = address
	return address
}

// start returns once c passes its checks.
func (h *host) start(c container) process {
	p := process{container: c, address: testkit.FreeAddr(h.t)}
	for _, name := range c.names {
		h.addresses[name] = p.address
	}
	for _, m := range c.mounts {
		writeFiles(h.t, filepath.Join(h.root, m.volume), m.files)
	}
	cmd := h.command(p, c.command)
	if c.command[0] == "redis-server" {
		ip, port, _ := net.SplitHostPort(p.address)
		at := slices.Index(cmd.Args, "--port") + 1
		if cmd.Args[at] != c.port {
			h.t.Fatalf("%s is not told to listen on port %s", c.name, c.port)
		}
		cmd.Args[at] = port
		cmd.Args = append(cmd.Args, "--bind", ip)
	}
	p.Process = testkit.StartCommand(h.t, cmd)
	p.WaitListening(p.address)
	if len(c.checks) == 0 {
		h.t.Errorf("%s has no health check", c.name)
	}
	for _, check := range c.checks {
		testkit.Eventually(h.t, c.name+" to pass "+strings.Join(check, " "), func() bool { return h.command(p, check).Run() == nil })
	}
	return p
}

// command is argv as it would run inside p, with no other environment.
func (h *host) command(p process, argv []string) *exec.Cmd {
	program, ok := h.programs[argv[0]]
	if !ok {
		h.t.Fatalf("%s runs %s, which its image lacks", p.name, argv[0])
	}
	cmd := exec.Command(program)
	for _, arg := range argv[1:] {
		cmd.Args = append(cmd.Args, h.localize(p, arg))
	}
	cmd.Dir, cmd.Env = h.root, []string{"AWS_EC2_METADATA_DISABLED=true"}
	if argv[0] == "scheduler" || argv[0] == "worker" {
		cmd.Env = append(cmd.Env, "TMPDIR="+h.localize(p, "/tmp"))
	}
	for name, value := range p.env {
		cmd.Env = append(cmd.Env, name+"="+h.localize(p, value))
	}
	return cmd
}

func (h *host) localize(p process, value string) string {
	if match := pathPattern.FindStringSubmatch(value); match != nil {
		for _, m := range p.mounts {
			if rest, ok := strings.CutPrefix(match[2]+"/", m.path+"/"); ok {
				return match[1] + filepath.Join(h.root, m.volume, rest)
			}
		}
		h.t.Fatalf("%s uses %s, where nothing is mounted", p.name, match[2])
	}
	head, path := value, ""
	if at := strings.LastIndex(value, "/"); at > 0 && value[at-1] != '/' {
		head, path = value[:at], value[at:]
	}
	address := addressPattern.FindString(head)
	local, known := h.addresses[address]
	switch {
	case address == "" && !strings.Contains(value, "://"):
		return value
	case address == ":"+p.port, address == "127.0.0.1:"+p.port:
		local = p.address
	case !known:
		h.t.Fatalf("%s is given %s, which nothing serves", p.name, value)
	}
	return strings.TrimSuffix(head, address) + local + path
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		text = strings.Replace(text, "allow_networks: []", "allow_networks: [127.0.0.1/32]", 1)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, text, &complaints)
	}
	return text
}
