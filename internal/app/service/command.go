package service

import (
	"context"
	"errors"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/base/version"
)

// Settings are those that every service has.
type Settings struct {
	Redis, Store string
	Listen       *net.TCPAddr
	Log          *slog.Logger // JSON lines, on standard error
}

// Command makes cmd a service's root command: it gains the shared flags, and each of its flags,
// whenever added, is read from the environment too. listen is the default address.
func Command(cmd *cobra.Command, listen string, run func(context.Context, Settings) error) *cobra.Command {
	var (
		set   Settings
		level slog.Level
	)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&set.Redis, "redis", "", "the fleet's Redis, as a `URL`: redis://, rediss:// or redis+sentinel://HOST,HOST/MASTER")
	flags.StringVar(&set.Store, "store", "", "the fleet's store, as a `URL`: file:///PATH or s3://BUCKET/PREFIX?endpoint=URL")
	flags.StringVar(&listen, "listen", listen, "the `address` to serve HTTP on")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")

	cmd.Long += "\n\nEach flag also reads HEED_<FLAG>, or the file that HEED_<FLAG>_FILE names."
	cmd.Args, cmd.Version = cobra.NoArgs, version.String()
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := fillFromEnv(flags); err != nil {
			return err
		}
		if set.Redis == "" || set.Store == "" {
			return exit.Usagef("--redis and --store are needed, or HEED_REDIS and HEED_STORE")
		}
		set.Listen, err = net.ResolveTCPAddr("tcp", listen)
		if err != nil {
			return exit.Usagef("--listen: %w", err)
		}
		set.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
		if err := run(cmd.Context(), set); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil // told to stop
	}
	return cmd
}
