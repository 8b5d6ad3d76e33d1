package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

func serverFlag(cmd *cobra.Command) {
	cmd.Flags().String("server", "", "the `URL` of a fleet's scheduler (or HEED_SERVER); its token is in HEED_TOKEN")
}

// connect returns a client of the fleet that the user named, or nil if they named none.
func connect(cmd *cobra.Command) (*client.Client, error) {
	server, token, err := serverAndToken(cmd)
	if err != nil || server == "" {
		return nil, err
	}
	c, err := client.New(server, token)
	if err != nil {
		return nil, exit.Usagef("--server: %w", err)
	}
	return c, nil
}

// serverAndToken returns an empty server if the user named none.
func serverAndToken(cmd *cobra.Command) (server, token string, err error) {
	server = cmd.Flag("server").Value.String()
	if !cmd.Flag("server").Changed {
		server, err = service.Env("server")
	}
	if err != nil || server == "" {
		return "", "", err
	}
	token, err = service.Env("token")
	return server, token, err
}

// takeover is how long a verb waits for a scheduler to lead: a dead leader's term, and time for the next to start.
const takeover = ledger.TermLength + 6*time.Second

// whenLed repeats a verb that falls between two terms, as after a reload or a takeover.
func whenLed(ctx context.Context, verb func() error) error {
	return run.Persist(ctx, takeover, func(string) {}, verb)
}

// fleetVerb makes cmd a verb that needs a fleet, and that is safe to repeat.
func fleetVerb(cmd *cobra.Command, verb func(c *client.Client, args []string) error) *cobra.Command {
	return withFleet(cmd, func(c *client.Client, args []string) error {
		return whenLed(cmd.Context(), func() error { return verb(c, args) })
	})
}

// withFleet makes cmd a verb that needs a fleet.
func withFleet(cmd *cobra.Command, verb func(c *client.Client, args []string) error) *cobra.Command {
	serverFlag(cmd)
	jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd)
		if err != nil {
			return err
		}
		if c == nil {
			return exit.Usagef("%s needs a fleet: give --server or set HEED_SERVER", strings.TrimPrefix(cmd.CommandPath(), "heed "))
		}
		defer c.Close()
		return verb(c, args)
	}
	return cmd
}

// localOptions gathers what a fleet in this process needs.
func localOptions(configFile string, overrides config.Overrides) (o local.Options, err error) {
	o.Config, err = config.Load(configFile, overrides)
	if err != nil {
		return o, exit.Usage(err)
	}
	engine, err := service.Env("engine")
	if err != nil {
		return o, err
	}
	o.Engine, err = local.ParseEngine(engine)
	if err != nil {
		return o, exit.Usagef("HEED_ENGINE: %w", err)
	}
	o.StateDir, err = stateDir()
	return o, err
}

func stateDir() (string, error) {
	dir, err := service.Env("state-dir")
	if err != nil || dir != "" {
		return dir, err
	}
	dir, err = local.DefaultStateDir()
	if err != nil {
		return "", fmt.Errorf("there is no state folder, so set HEED_STATE_DIR: %w", err)
	}
	return dir, nil
}

// controls are the sources of a fleet, or of the state folder.
type controls interface {
	Sources(ctx context.Context, after string, limit int) ([]status.Source, error)
	Source(ctx context.Context, name string) (status.Source, error)
	Groups(ctx context.Context) ([]status.Group, error)
	Command(ctx context.Context, source string, c scheduler.Command) error
}

// sourceVerb makes cmd a verb that works on a fleet's sources, or with none on the state folder's.
func sourceVerb(cmd *cobra.Command, verb func(c controls, args []string) error) *cobra.Command {
	serverFlag(cmd)
	configFile := cmd.Flags().String("config", "", "the YAML `file` whose sources and limits to go by (default: those that local runs last used)")
	jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch c, err := connect(cmd); {
		case err != nil:
			return err
		case c != nil && *configFile != "":
			return exit.Usagef("--config does not go with --server: a fleet's config is its scheduler's")
		case c != nil:
			defer c.Close()
			return whenLed(cmd.Context(), func() error { return verb(c, args) })
		}
		o, err := localOptions(*configFile, config.Overrides{})
		if err != nil {
			return err
		}
		if *configFile == "" {
			o.Config = nil
		}
		state, err := local.OpenState(cmd.Context(), o)
		if err != nil {
			return err
		}
		return errors.Join(verb(state, args), state.Stop())
	}
	return cmd
}
