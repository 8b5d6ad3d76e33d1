package local

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/observe/alert"
)

// hookPatience is how long a run that has ended waits for its webhook.
const hookPatience = 5 * time.Second

// Announce sends alerts, after any that earlier runs could not. What the webhook does not take soon stays in
// the state folder for the next run.
func Announce(ctx context.Context, o Options, alerts []alert.Alert) error {
	if o.Isolated || o.Config.Webhook == "" {
		return nil
	}
	state, err := openStateFolder(o.StateDir)
	if err != nil {
		return err
	}
	outbox := alert.NewOutbox(alert.Options{Store: state, Local: true, Log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))})
	if err := outbox.Add(ctx, o.Config, alerts...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hookPatience)
	defer cancel()
	return outbox.Send(ctx, func() *config.Config { return o.Config })
}
