package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/progress"
)

// echoTime is how long a signal is taken for a repeat of the first: timeout(1) signals both its
// child and the child's group.
const echoTime = 200 * time.Millisecond

// Main runs a program's root command and exits. The first SIGINT or SIGTERM ends
// the command's context; a second one, after echoTime, ends the process.
func Main(root *cobra.Command) {
	limitMemory()
	PaceCollector()
	os.Exit(int(Execute(untilSignal(), root)))
}

func untilSignal() context.Context {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(echoTime, restore) })
	return ctx
}

// Execute runs a root command, prints its error as one message, and returns the
// exit code. Whatever is refused before a command starts is bad usage.
func Execute(ctx context.Context, root *cobra.Command) exit.Code {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(suggestFlag)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	code, message := exit.Of(err)
	if message != "" {
		_, _ = fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), progress.Lines(message))
	}
	if err != nil && !started {
		_, _ = fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
		return exit.BadUsage
	}
	return code
}

// suggestFlag adds the nearest spelling to the error for an unknown flag.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, f.Name)
		}
	})
	if near := config.Nearest(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names); near != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, near)
	}
	return err
}
