package deploy

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/heed/heed/internal/testkit"
)

// What a user would choose.
const (
	token         = "a-token-for-this-test"
	redisPassword = "a-password-for-this-test"
)

// fetch has the fleet fetch a page, by way of one scheduler.
func (h *host) fetch(scheduler process) {
	site, out := testkit.NewSite(h.t, nil), h.t.TempDir()
	run := exec.Command(h.programs["heed"], "run", site.URL+"/lamp", "--server", "http://"+scheduler.address, "--out", out, "--max-time", "1m")
	run.Env = []string{"HEED_TOKEN=" + token, "HEED_STATE_DIR=" + h.t.TempDir()}
	output(h.t, run)

	var result struct{ Body string }
	if err := json.Unmarshal([]byte(readFile(h.t, filepath.Join(out, "results.jsonl"))), &result); err != nil {
		h.t.Fatal(err)
	}
	if body := readFile(h.t, filepath.Join(out, result.Body)); !strings.Contains(body, "/lamp") {
		h.t.Errorf("the delivery holds another page: %s", body)
	}
}

// tryWorker has c, as the fleet's only worker, fetch a page and stop.
func (h *host) tryWorker(c container, scheduler process) {
	drain, err := time.ParseDuration(c.command[slices.Index(c.command, "--grace")+1])
	if err != nil || c.grace <= drain {
		h.t.Errorf("%s is killed after %v, which does not cover its --grace: %v", c.name, c.grace, c.command)
	}
	worker := h.start(c)
	h.fetch(scheduler)
	h.stop(worker)
}

func (h *host) stop(p process) {
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 {
		h.t.Errorf("%s exited %d on SIGTERM", p.name, code)
	}
}
