package service

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/exit"
	"github.com/heed/heed/internal/progress"
)

// Main runs a program's root command and exits. The first SIGINT or SIGTERM ends
// the command's context; a second one ends the process.
func Main(root *cobra.Command) {
	paceCollector()
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	os.Exit(int(Execute(ctx, root)))
}

// Execute runs a root command, prints its error as one message, and returns the
// exit code. Whatever is refused before a command starts is bad usage.
func Execute(ctx context.Context, root *cobra.Command) exit.Code {
	root.SilenceErrors, root.SilenceUsage = true, true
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
