package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func execute(ctx context.Context, run func(context.Context, Settings) error, args ...string) (exit.Code, string) {
	var out strings.Builder
	cmd := Command(&cobra.Command{Use: "part"}, "127.0.0.1:0", run)
	cmd.SetArgs(append([]string{}, args...))
	cmd.SetErr(&out)
	return Execute(ctx, cmd), out.String()
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSettingsComeFromFlagsThenTheEnvironment(t *testing.T) {
	t.Setenv("HEED_REDIS_FILE", write(t, filepath.Join(t.TempDir(), "redis"), "redis://from-file\n"))
	t.Setenv("HEED_STORE", "file:///from-variable")
	t.Setenv("HEED_LISTEN", "127.0.0.1:1")
	var got Settings
	keep := func(_ context.Context, set Settings) error { got = set; return nil }
	if code, out := execute(t.Context(), keep, "--listen", "127.0.0.1:2"); code != exit.OK {
		t.Fatal(out)
	}
	if got.Redis != "redis://from-file" || got.Store != "file:///from-variable" || got.Listen.Port != 2 {
		t.Errorf("got %+v", got)
	}
	for name, want := range map[string]string{"HEED_REDIS": "keep one", "HEED_LOG_LEVEL": "HEED_LOG_LEVEL", "HEED_LISTEN": "--listen"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "wrong")
			if code, out := execute(t.Context(), keep); code != exit.BadUsage || !strings.Contains(out, want) {
				t.Errorf("got %d, %q", code, out)
			}
		})
	}
}

func TestEndings(t *testing.T) {
	given := []string{"--redis", "r", "--store", "s"}
	for _, c := range []struct {
		args []string
		err  error
		code exit.Code
		says string
	}{
		{given, fmt.Errorf("starting: %w", context.Canceled), exit.OK, ""},
		{given, errors.New("it\x1b broke"), exit.Error, "part: it broke\n"},
		{given, exit.Deferred, exit.Deferred, ""},
		{nil, nil, exit.BadUsage, "part: --redis and --store are needed, or HEED_REDIS and HEED_STORE\n"},
		{[]string{"--nope"}, nil, exit.BadUsage, "part: unknown flag: --nope\nSee 'part --help'.\n"},
	} {
		if code, out := execute(t.Context(), func(context.Context, Settings) error { return c.err }, c.args...); code != c.code || out != c.says {
			t.Errorf("%v, %v: got %d, %q", c.args, c.err, code, out)
		}
	}
}

func TestProbesFollowTheWork(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	code, out := execute(ctx, func(ctx context.Context, set Settings) error {
		s, err := Open(ctx, set)
		if err != nil {
			return err
		}
		defer s.Close()
		want := func(path string, status int, text string) {
			resp, err := http.Get(s.URL() + path)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = resp.Body.Close() }()
			if body, _ := io.ReadAll(resp.Body); resp.StatusCode != status || !strings.Contains(string(body), text) {
				t.Errorf("%s: got %s, want %d", path, resp.Status, status)
			}
		}
		var ready atomic.Bool
		return s.Serve(ctx, func(context.Context) error {
			want("/readyz", 503, "")
			ready.Store(true)
			want("/readyz", 200, "")
			want("/metrics", 200, "go_goroutines")
			stop()
			want("/readyz", 503, "")
			want("/healthz", 200, "")
			return nil
		}, ready.Load)
	}, "--redis", "redis://"+testkit.Redis(t), "--store", "file://"+t.TempDir())
	if code != exit.OK || !strings.Contains(out, `"msg":"stopped"`) {
		t.Errorf("got %d, %s", code, out)
	}
}

func TestWatchReportsEachSettledChangeOnce(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "config"), "old")
	synctest.Test(t, func(t *testing.T) {
		seen := make(chan string, 10)
		go Watch(t.Context(), path, []byte("old"), func(text []byte, err error) { seen <- fmt.Sprint(string(text), err != nil) })
		time.Sleep(3*watchEvery + watchEvery/2)
		write(t, path, "ne")
		time.Sleep(watchEvery)
		write(t, path, "new")
		time.Sleep(5 * watchEvery)
		_ = os.Remove(path)
		time.Sleep(5 * watchEvery)
		var got []string
		for len(seen) > 0 {
			got = append(got, <-seen)
		}
		if want := []string{"newfalse", "true"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAnUnknownFlagGetsItsNearestSpelling(t *testing.T) {
	for flag, want := range map[string]string{"--stor": "did you mean --store?", "-redis": "did you mean --redis?", "--zzz": "--zzz\n"} {
		if code, out := execute(t.Context(), nil, flag); code != exit.BadUsage || !strings.Contains(out, want) {
			t.Errorf("%s: got %d, %q", flag, code, out)
		}
	}
}

// A repeat that is not ignored ends the test's own process.
func TestASignalThatIsRepeatedAtOnceIsIgnored(t *testing.T) {
	ctx := untilSignal()
	for range 3 {
		if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		time.Sleep(time.Millisecond) // or the kernel may merge the signals
	}
}
