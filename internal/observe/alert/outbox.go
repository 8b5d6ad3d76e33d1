package alert

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/store"
)

// An Outbox keeps alerts in a store until the webhook has taken them, so that they outlast a restart and
// a hook that is down. It is for those that are no incident. Delivery is at least once.
type Outbox struct {
	opts   Options
	client *http.Client
}

// A letter is an alert in an Outbox.
type letter struct {
	Format int   `json:"format"`
	Alert  Alert `json:"alert"`
}

// NewOutbox returns the Outbox of a store.
func NewOutbox(o Options) *Outbox { return &Outbox{o, newClient()} }

// hookFolder keeps apart the alerts of local runs that share a state folder, so that each hook hears only of its own.
func hookFolder(hook config.Template) string {
	to, _ := address(hook) // the first POST reports the error
	sum := sha256.Sum256([]byte(to))
	return fmt.Sprintf("%x/", sum[:6])
}

func (o *Outbox) prefix(c *config.Config) string {
	if o.opts.Local {
		return "outbox/" + hookFolder(c.Webhook)
	}
	return "outbox/"
}

// Add stores alerts. Adding one again changes nothing.
func (o *Outbox) Add(ctx context.Context, c *config.Config, alerts ...Alert) error {
	for _, a := range alerts {
		text, err := json.Marshal(letter{Format, a})
		if err != nil {
			return err
		}
		key := fmt.Sprintf("%s%s-%s-%s.json", o.prefix(c), a.LastSeen.Format("20060102T150405"), a.Kind, a.Incident)
		if err := store.PutBytes(ctx, o.opts.Store, key, text); err != nil {
			return err
		}
	}
	return nil
}

// Send posts what is stored, oldest first. It tries until the hook has taken it all, or ctx ends. current
// gives the config in force.
func (o *Outbox) Send(ctx context.Context, current func() *config.Config) error {
	for failures := 0; ; failures++ {
		err := o.sendAll(ctx, current())
		if err == nil {
			return nil
		}
		if failures == 0 && !o.opts.Local {
			o.opts.Log.Warn("alerts wait for the webhook", "error", err)
		}
		if !clock.Sleep(ctx, retryWait(failures, err)) {
			return err
		}
	}
}

func (o *Outbox) sendAll(ctx context.Context, c *config.Config) error {
	if c.Webhook == "" {
		return nil
	}
	for key, err := range o.opts.Store.List(ctx, o.prefix(c)) {
		if err == nil {
			err = o.send(ctx, c, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) send(ctx context.Context, c *config.Config, key string) error {
	text, err := store.ReadAll(ctx, o.opts.Store, key)
	if errors.Is(err, store.ErrNotFound) { // another run has sent it
		return nil
	} else if err != nil {
		return err
	}
	var l letter
	if json.Unmarshal(text, &l) != nil || l.Format != Format {
		o.opts.Log.Warn("passing over an alert that is damaged, or a newer release's", "object", o.opts.Store.URL(key))
		return nil
	}
	log := o.opts.Log.With(slog.String("kind", l.Alert.Kind), slog.String("incident", l.Alert.Incident))
	if time.Since(l.Alert.LastSeen) > forgetAfter {
		log.Error("dropped an alert that the webhook did not take in a week")
		return o.opts.Store.Delete(ctx, key)
	}
	switch err := post(ctx, o.client, c.Alerts, l.Alert); {
	case err == nil:
		log.Info("sent an alert")
	case isFinal(err):
		log.Error("dropped an alert that the webhook will not take", "error", err)
	default:
		return err
	}
	return o.opts.Store.Delete(context.WithoutCancel(ctx), key)
}
