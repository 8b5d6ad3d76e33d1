package browser

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/classify"
)

// ownTemp gives the test a temporary folder by which to know its own browsers. That of
// t.TempDir is too long for Chromium's socket.
func ownTemp(t *testing.T) string {
	dir, err := os.MkdirTemp("", "b") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	t.Setenv("TMPDIR", dir)
	return dir
}

// usedBy returns the environments of the live processes that have a profile in temp.
func usedBy(temp string) (environments []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(temp+"/heed-browser-")) {
			env, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "environ"))
			environments = append(environments, string(env))
		}
	}
	return environments
}

func wantNothingLeft(t *testing.T, temp string) {
	t.Helper()
	testkit.Eventually(t, "Chromium to be gone", func() bool { return len(usedBy(temp)) == 0 })
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestADeadOrHungChromiumIsReplaced(t *testing.T) {
	temp := ownTemp(t)
	t.Setenv("SHOP_KEY", "a-secret")
	b := newBrowser(t)

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			p := new(shop).page(`<script>fetch("/a")</script>`)
			p.Fetch = func(ctx context.Context, _ Request) (*Response, error) {
				if err := b.current.cdp.Process().Signal(signal); err != nil {
					t.Error(err)
				}
				go b.current.pingOrStop(time.Second)
				<-ctx.Done()
				return nil, nil
			}
			if v := Judge(open(t, b, p).Load()); v.Code != CodeLost || v.Scope != classify.ScopeWorker {
				t.Errorf("got %+v, want the worker blamed", v)
			}
		})
	}
	t.Run("a crashed tab is the page's own failure", func(t *testing.T) {
		var tab *Tab
		p := new(shop).page(`<script>fetch("/a")</script>`)
		p.Fetch = func(ctx context.Context, _ Request) (*Response, error) {
			_ = call(ctx, tab.cdp, page.Crash, cdp.Empty{}) // it never answers
			return nil, nil
		}
		tab = open(t, b, p)
		wantCode(t, tab.Load(), CodeTabCrashed, "crashed")
	})
	t.Run("afterwards", func(t *testing.T) { loads(t, b, new(shop).page("Lamps"), "Lamps") })

	if all := usedBy(temp); len(all) == 0 || strings.Contains(strings.Join(all, ""), "a-secret") {
		t.Errorf("of %d processes, want some, and none that sees the secret", len(all))
	}
	b.Close()
	wantNothingLeft(t, temp)
}

func TestAChromiumThatCannotStartSaysWhy(t *testing.T) {
	script := filepath.Join(t.TempDir(), "chromium")
	if err := os.WriteFile(script, []byte("#!/bin/sh\necho No usable sandbox >&2\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	temp := ownTemp(t)
	t.Setenv(PathVariable, script)
	path, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	b := New(path, 1)
	defer b.Close()
	if err := b.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "No usable sandbox") {
		t.Errorf("got %v", err)
	}
	wantNothingLeft(t, temp)
}

func TestAKilledRunLeavesNoChromium(t *testing.T) {
	testkit.Need(t, "chromium")
	heed, dir, site := filepath.Join(testkit.Binaries(t), "heed"), t.TempDir(), testkit.NewSite(t, nil)
	rules := "defaults: {browser: {enabled: true, wait_for: '#never'}}"
	if err := os.WriteFile(filepath.Join(dir, "heed.yaml"), []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	temp := ownTemp(t)
	cmd := exec.Command(heed, "run", site.URL+"/lamp", "--config", "heed.yaml")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HEED_STATE_DIR="+dir, "HEED_ENGINE=builtin")
	run := testkit.StartCommand(t, cmd)
	testkit.Eventually(t, "the page", func() bool { return site.Count("/lamp") > 0 })

	sweep()
	profiles := func() int {
		dirs, _ := filepath.Glob(filepath.Join(temp, profilePattern, "owner"))
		return len(dirs)
	}
	if len(usedBy(temp)) == 0 || profiles() != 1 {
		t.Fatal("want Chromium running, and its profile spared")
	}
	run.Kill()
	testkit.Eventually(t, "Chromium to be gone", func() bool { return len(usedBy(temp)) == 0 })
	if sweep(); profiles() != 0 {
		t.Error("its profile was not swept")
	}
}
