package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/bodies"
	"github.com/heed/heed/internal/clock"
	"github.com/heed/heed/internal/store"
	"github.com/heed/heed/internal/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	maxEvidence = 1 << 20
	// evidenceMargin is read past the cap, so that a secret which the cap cuts in two is still found.
	evidenceMargin = 64 << 10

	firstRewrite, slowestRewrite = 50 * time.Millisecond, time.Second
)

// keep stores a final page's body, or the evidence of a failed one.
func (s *shift) keep(x *exchange) {
	report, answer := x.report, &x.report.Answer
	if x.ticket.Kind != ticket.Page || answer.Status == 0 || report.Redirect != nil || answer.Unchanged && !x.restored {
		return
	}
	fetched := x.response.Body
	body := bodies.Body{ID: x.ticket.Token.Task, ContentType: x.response.Header.Get("Content-Type")}
	if report.Verdict.Class != classify.OK {
		if fetched.Size() > 0 && report.Verdict.Scope != classify.ScopeWorker {
			s.keepEvidence(x, body)
		}
		return
	}

	body.Size, body.SHA256 = fetched.Size(), fetched.SHA256()
	ref, err := s.keeper.put(s.flight, x.ticket.Token.Job, body, fetched.Reader)
	if err != nil {
		fault := ownFault(storeCode(err), "the page was fetched, but could not be stored: "+err.Error())
		fault.Wait, fault.Quota = report.Verdict.Wait, report.Verdict.Quota
		report.Verdict, answer.Records, report.Links, report.Next, report.ListingEnd = fault, nil, nil, nil, ""
		return
	}
	answer.Body, answer.Size, answer.SHA256 = ref, body.Size, body.SHA256
}

// keepEvidence leaves the verdict as it is if the evidence is lost: the source's answer stands.
func (s *shift) keepEvidence(x *exchange, body bodies.Body) {
	raw, err := io.ReadAll(io.LimitReader(x.response.Body.Reader(), maxEvidence+evidenceMargin))
	if err != nil {
		return
	}
	text := x.secrets.scrub(string(raw))
	text = text[:min(len(text), maxEvidence)]
	sum := sha256.Sum256([]byte(text))
	body.Evidence, body.Size, body.SHA256 = true, int64(len(text)), hex.EncodeToString(sum[:])
	if ref, err := s.keeper.put(s.flight, x.ticket.Token.Job, body, func() io.Reader { return strings.NewReader(text) }); err == nil {
		answer := &x.report.Answer // its size and hash tell whether the evidence is as served
		answer.Body, answer.Size, answer.SHA256 = ref, x.response.Body.Size(), x.response.Body.SHA256()
	}
}

// A keeper writes bodies, and holds on to each until the store takes it, so that an outage costs
// the source no second request. It is safe for concurrent use.
type keeper struct {
	bodies bodies.Writer
	log    *slog.Logger

	mu      sync.Mutex
	stuck   int    // bodies that wait to be written again
	problem string // empty while there are none
}

// trouble says, starting with its code, why the store takes no bodies. It is empty if all is well.
func (k *keeper) trouble() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.problem
}

// put fails only once ctx has ended, with the store's last error. open gives the body afresh.
func (k *keeper) put(ctx context.Context, job string, b bodies.Body, open func() io.Reader) (bodies.Ref, error) {
	b.Reader = open()
	ref, err := k.bodies.Put(ctx, job, b)
	if err == nil || ctx.Err() != nil {
		return ref, err
	}
	k.stick(err)
	defer func() { k.unstick(err == nil) }()
	for wait := firstRewrite; err != nil && clock.Sleep(ctx, wait); wait = min(2*wait, slowestRewrite) {
		b.Reader = open()
		ref, err = k.bodies.Put(ctx, job, b)
	}
	return ref, err
}

func (k *keeper) stick(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.problem = storeCode(err) + ": " + err.Error()
	if k.stuck++; k.stuck == 1 {
		k.log.Warn("fetching nothing until the store takes bodies again", "error", err)
	}
}

func (k *keeper) unstick(written bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stuck--; k.stuck == 0 {
		k.problem = ""
		if written {
			k.log.Info("the store takes bodies again")
		}
	}
}

func storeCode(err error) string {
	if store.Full(err) {
		return ticket.CodeStoreFull
	}
	return ticket.CodeStoreDown
}
