// Command scheduler decides what a fleet fetches and when, and serves its API.
package main

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/app/schedules"
	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/base/background"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/observe/alert"
	"github.com/heed/heed/internal/observe/telemetry"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/ui/dashboard"
)

type flags struct{ config, advertise, spool string }

func main() {
	var f flags
	cmd := service.Command(&cobra.Command{
		Use: "scheduler --redis URL --store URL",
		Long: `Decides what the fleet fetches and when, and keeps the record. Of several schedulers, one
leads and the others stand by. Each serves the API under /v1, and /healthz, /readyz and /metrics.

The API wants one of the tokens in HEED_TOKEN, separated by commas, or in the file that
HEED_TOKEN_FILE names. With none, it listens on loopback only. The tokens in
HEED_READ_TOKEN can look, and change nothing.`,
		Example: "  scheduler --redis redis://localhost:6379 --store file:///var/lib/heed --config heed.yaml",
	}, "127.0.0.1:8080", func(ctx context.Context, set service.Settings) error { return serve(ctx, set, f) })
	cmd.Flags().StringVar(&f.config, "config", "", "the fleet's policy, a YAML `file` that is reloaded when it changes")
	cmd.Flags().StringVar(&f.advertise, "advertise", "", "the `URL` at which other schedulers reach this one (default: from --listen)")
	cmd.Flags().StringVar(&f.spool, "spool", "", "the `folder` for the backlog's temporary files (default: the system's)")
	service.Main(cmd)
}

func serve(ctx context.Context, set service.Settings, f flags) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if u, err := url.Parse(f.advertise); f.advertise != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return exit.Usagef("--advertise: want a URL such as http://10.0.0.7:8080")
	}
	tokens, err := watchTokens(ctx, set.Log)
	if err != nil {
		return err
	}
	if tokens.Empty() && !set.Listen.IP.IsLoopback() {
		return exit.Usagef("--listen %s is open to other machines, so the API needs a token: set HEED_TOKEN, or listen on 127.0.0.1", set.Listen)
	}
	policy, err := config.Load(f.config, config.Overrides{})
	if err != nil {
		return exit.Usage(err)
	}
	if err := backlog.CheckFolder(cmp.Or(f.spool, os.TempDir())); err != nil {
		if f.spool != "" {
			return exit.Usagef("--spool: %w", err)
		}
		set.Log.Warn("any but a small job will stop the fleet", "error", err)
	}
	s, err := service.Open(ctx, set)
	if err != nil {
		return err
	}
	defer s.Close()

	watched, err := telemetry.New(ctx, scheduler.Options{
		Ledger: s.Ledger, Store: s.Store, Memory: s.Store, Config: policy,
		Address: cmp.Or(f.advertise, s.URL()), SpoolDir: f.spool, Log: s.Log,
	}, s.Metrics)
	if err != nil {
		return err
	}
	sched := watched.Scheduler
	if f.config != "" {
		go service.Watch(ctx, f.config, policy.Text(), func(text []byte, err error) {
			var next *config.Config
			if err == nil {
				next, err = config.Parse(f.config, text, config.Overrides{})
			}
			if err == nil {
				err = alert.CheckHook(next)
			}
			sched.Reload(next, err)
			if err != nil {
				s.Log.Error("keeping the old config", "error", err)
			} else {
				s.Log.Info("reloaded the config", "file", f.config)
			}
		})
	}
	keeper := schedules.New(schedules.Options{Scheduler: sched, Store: s.Store, SpoolDir: f.spool, Log: s.Log})
	stopKeeper := background.Start(ctx, keeper.Run)
	defer stopKeeper()
	s.Mux.Handle("/v1/", api.New(api.Options{Scheduler: sched, Schedules: keeper, Tracer: watched.Tracer, Store: s.Store, Tokens: tokens, Log: s.Log}))
	s.Mux.Handle("/", dashboard.New(dashboard.Options{Scheduler: sched, Schedules: keeper.Schedules, Store: s.Store, Tokens: tokens, Log: s.Log}))
	return s.Serve(ctx, watched.Run, sched.Ready)
}

// watchTokens reads the API's tokens, and follows their files if they have any.
func watchTokens(ctx context.Context, log *slog.Logger) (*api.Tokens, error) {
	tokens := &api.Tokens{}
	full, err := service.WatchSecret(ctx, log, "token", tokens.Set)
	if err != nil {
		return nil, err
	}
	read, err := service.WatchSecret(ctx, log, "read-token", tokens.SetRead)
	if read && !full {
		return nil, exit.Usagef("HEED_READ_TOKEN is set and HEED_TOKEN is not, so nobody could submit a job: set both")
	}
	return tokens, err
}
