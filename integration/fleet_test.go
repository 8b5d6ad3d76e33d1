//go:build unix

package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/testkit"
)

// A fleet is one test's schedulers and workers. Its settings may be changed between starts.
type fleet struct {
	launcher
	redisURL, storeURL string
	config             string // the file

	redisAddr  string
	redis      *testkit.Process
	schedulers []*member
	workers    []*member
}

// A member is a scheduler or a worker, through all its lives.
type member struct {
	*testkit.Process
	url     string
	restart func()
}

// newFleet starts only a Redis. The store is a folder.
func newFleet(t *testing.T, config string) *fleet {
	f := &fleet{launcher: newLauncher(t), storeURL: "file://" + t.TempDir(), redisAddr: testkit.FreeAddr(t)}
	f.redisURL, f.config = "redis://"+f.redisAddr, filepath.Join(t.TempDir(), "heed.yaml")
	f.configure(config)
	f.startRedis()
	return f
}

// startRedis starts an empty Redis in place of any before it.
func (f *fleet) startRedis(args ...string) {
	if f.redis != nil {
		f.redis.Kill()
	}
	f.redis = testkit.StartRedis(f.t, f.redisAddr, args...)
}

// configure replaces the config in one step, as a mounted ConfigMap does.
func (f *fleet) configure(config string) {
	f.t.Helper()
	check(f.t, os.Rename(f.write("next.yaml", "allow_networks: [127.0.0.0/8]", config), f.config))
}

// start starts a scheduler and some workers, and returns once they have all joined.
func (f *fleet) start(workers int) *fleet {
	f.t.Helper()
	f.addScheduler()
	for range workers {
		f.addWorker()
	}
	f.awaitWorkers(len(f.workers))
	return f
}

// addScheduler starts a scheduler. Its flags override the fleet's.
func (f *fleet) addScheduler(flags ...string) *member {
	m := f.add("scheduler", append([]string{"--config", f.config, "--spool", f.t.TempDir()}, flags...)...)
	f.schedulers = append(f.schedulers, m)
	m.WaitListening(strings.TrimPrefix(m.url, "http://"))
	return m
}

// addWorker starts a worker. Its flags override the fleet's.
func (f *fleet) addWorker(flags ...string) *member {
	m := f.add("worker", append([]string{"--tabs", "0"}, flags...)...)
	f.workers = append(f.workers, m)
	return m
}

func (f *fleet) add(program string, flags ...string) *member {
	addr := testkit.FreeAddr(f.t)
	args := append([]string{"--redis", f.redisURL, "--store", f.storeURL, "--listen", addr}, flags...)
	m := &member{Process: f.launch(program, args...), url: "http://" + addr}
	m.restart = func() {
		m.Kill()
		m.Process = f.launch(program, args...)
	}
	return m
}

// workerName is the name by which a worker's present life appears in a delivery.
func (f *fleet) workerName(m *member) string {
	f.t.Helper()
	m.WaitOutput(`"worker":"`)
	_, rest, _ := strings.Cut(m.Output(), `"worker":"`)
	name, _, _ := strings.Cut(rest, `"`)
	return name
}

// heed starts one of heed's verbs against the newest scheduler.
func (f *fleet) heed(args ...string) *testkit.Process {
	f.t.Helper()
	return f.launch("heed", append(args, "--server", f.schedulers[len(f.schedulers)-1].url)...)
}

func (f *fleet) submit(job string, list []string) {
	f.t.Helper()
	watch(f, "/fleet", "a scheduler to lead", func(apiFleet) bool { return true }) // it may have just restarted
	wantExit(f.t, f.heed("submit", f.write("list", list...), "--job", job), 0)
}

// begin submits a job that is to meet a fault. However slowly the command exits, the site has had
// only a few requests when it returns, so the fault finds work to strike.
func (f *fleet) begin(job string, s *site, list []string) {
	f.t.Helper()
	s.holdAfter(4)
	f.submit(job, list)
	s.release()
}

// finish waits for a job for as long as its tasks keep ending, and then audits its delivery.
func (f *fleet) finish(job string) *delivered {
	f.t.Helper()
	var last apiJob
	for last.State != "finished" {
		last = watch(f, "/jobs/"+job, "job "+job+" to go on", func(now apiJob) bool {
			return now.State == "finished" || now.Discovered-now.Deferred > last.Discovered-last.Deferred
		})
	}
	out := f.t.TempDir()
	wantExit(f.t, f.heed("export", job, "--out", out), 0)
	d := audit(f.t, out)
	if d.summary.counts != last.counts {
		f.t.Errorf("the API counts %+v, and the delivery %+v", last.counts, d.summary.counts)
	}
	return d
}

// prove shows that the fleet is able to fetch, by a small job on a site of its own.
func (f *fleet) prove(job string) *site {
	f.t.Helper()
	s := newSite(f.t, nil)
	urls := s.URLs("/proof/", 3)
	f.submit(job, urls)
	f.finish(job).wantCompleted(urls)
	return s
}

// tellRedis sends one command to the fleet's Redis, and returns the reply.
func (f *fleet) tellRedis(command string) string {
	f.t.Helper()
	reply, err := askRedis(f.t, f.redisAddr, command)
	check(f.t, err)
	return reply
}

func askRedis(t *testing.T, addr, command string) (string, error) {
	client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, ReadTimeout: time.Minute})
	defer func() { _ = client.Close() }()
	var words []any
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	reply, err := client.Do(t.Context(), words...).Result()
	return fmt.Sprint(reply), err
}

// snapshotRedis returns what replaces Redis with one that holds only what it holds now.
func (f *fleet) snapshotRedis() (rewind func()) {
	f.t.Helper()
	dir := strings.TrimSuffix(strings.TrimPrefix(f.tellRedis("CONFIG GET dir"), "[dir "), "]")
	f.tellRedis("SAVE")
	return func() { f.startRedis("--dir", dir) }
}

// restartAll kills every part once a job's state is in the store, and starts them all afresh.
func (f *fleet) restartAll(job string) {
	f.t.Helper()
	testkit.Eventually(f.t, "the job to be saved", func() bool {
		_, err := f.call(http.MethodPost, "/jobs/"+job+"/flush") // a term may be ending
		return err == nil
	})
	members := slices.Concat(f.schedulers, f.workers)
	for _, m := range members {
		m.Kill()
	}
	f.startRedis()
	for _, m := range members {
		m.restart()
	}
	f.awaitWorkers(len(f.workers))
}
