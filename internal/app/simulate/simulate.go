// Package simulate runs heed against simulated sites on loopback. The demo shows it at work on sites that
// each give one kind of trouble, and the drill scores a source's settings against such trouble.
//
// A site is a shop that works, behind a Trouble that turns some requests away. It keeps its own log,
// so what is said of a run comes from the side that was asked, and not from heed's account of itself.
package simulate

import (
	"context"
	"os"
	"strings"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
)

// fetch runs a list of simulated pages through the real pipeline, cut off from the user's
// surroundings: it takes no proxy from the environment, sends no trace or alert,
// and forgets what it learns of sources.
func fetch(ctx context.Context, c *config.Config, urls []string, o run.Options) (run.Result, error) {
	state, err := os.MkdirTemp("", "heed-")
	if err != nil {
		return run.Result{}, err
	}
	defer func() { _ = os.RemoveAll(state) }()
	o.Lists = input.Lists{Args: []string{"-"}, Stdin: strings.NewReader(strings.Join(urls, "\n"))}
	return run.Local(ctx, local.Options{Config: c, StateDir: state, Engine: local.Builtin, Isolated: true}, o)
}
