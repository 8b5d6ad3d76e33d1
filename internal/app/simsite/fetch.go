package simsite

import (
	"context"
	"os"
	"strings"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
)

// Fetch runs a list of simulated pages through the real pipeline, cut off from the user's
// surroundings: it takes no proxy from the environment, sends no trace or alert,
// and forgets what it learns of sources.
func Fetch(ctx context.Context, c *config.Config, urls []string, o run.Options) (run.Result, error) {
	state, err := os.MkdirTemp("", "heed-")
	if err != nil {
		return run.Result{}, err
	}
	defer func() { _ = os.RemoveAll(state) }()
	o.Lists = input.Lists{Args: []string{"-"}, Stdin: strings.NewReader(strings.Join(urls, "\n"))}
	return run.Local(ctx, local.Options{Config: c, StateDir: state, Engine: local.Builtin, Isolated: true}, o)
}
