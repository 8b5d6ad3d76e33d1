package alert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/classify"
)

const (
	postTimeout = 10 * time.Second
	// After a failure the hook is left alone for firstRetry, then twice as long, up to lastRetry.
	firstRetry = 500 * time.Millisecond
	lastRetry  = 15 * time.Second
	// longestWait bounds a hook's Retry-After. Only one given in seconds is read.
	longestWait = 5 * time.Minute
)

// newClient follows no redirect: most would turn the POST into a GET, and lose the alert unnoticed.
func newClient() *http.Client {
	return &http.Client{
		Timeout:       postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// CheckHook reports why a config's webhook, if it has one, cannot be used in this environment.
func CheckHook(c *config.Config) error {
	if c.Webhook == "" {
		return nil
	}
	_, err := address(c.Webhook)
	return err
}

// address fills in a webhook. The result is a secret, and no error holds any of it.
func address(hook config.Template) (string, error) {
	text, err := hook.Expand(os.LookupEnv)
	if err != nil {
		return "", fmt.Errorf("alerts.webhook: %w", err)
	}
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("alerts.webhook: with its variables filled in, it is not an http or https URL")
	}
	return text, nil
}

// A refusal is a hook's answer other than a 2xx.
type refusal struct {
	status int
	wait   time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("the webhook answered %d", r.status) }

// isFinal reports whether a POST's fault is in that one alert, which would then hold up all the others for ever.
func isFinal(err error) bool {
	r, refused := errors.AsType[*refusal](err)
	return refused && (r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusUnprocessableEntity)
}

// retryWait is how long to leave the hook alone after err, which follows so many other failures in a row.
func retryWait(failures int, err error) time.Duration {
	wait := clock.Backoff(firstRetry, failures, lastRetry)
	if r, refused := errors.AsType[*refusal](err); refused {
		return max(wait, r.wait)
	}
	return wait
}

func post(ctx context.Context, client *http.Client, hook config.Alerts, a Alert) error {
	to, err := address(hook.Webhook)
	if err != nil {
		return err
	}
	body, err := a.body(hook.AlertFormat)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(body))
	if err != nil {
		return errors.New("alerts.webhook is not a URL")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "heed/"+version.String())
	req.Header.Set("Idempotency-Key", a.Incident+"-"+a.Kind)
	resp, err := client.Do(req)
	if err != nil { // it quotes the URL
		return fmt.Errorf("the webhook did not answer: %s", classify.JudgeError(err).Code)
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.CopyN(io.Discard, resp.Body, 4096) // so that the connection can be used again
	if resp.StatusCode/100 == 2 {
		return nil
	}
	wait, _ := time.ParseDuration(resp.Header.Get("Retry-After") + "s")
	return &refusal{resp.StatusCode, min(wait, longestWait)}
}
