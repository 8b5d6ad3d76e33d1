package worker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	maxEvidence = 1 << 20
	// evidenceMargin is read past the cap, so that a secret which the cap cuts in two is still found.
	evidenceMargin = 64 << 10

	firstRewrite, slowestRewrite = 50 * time.Millisecond, time.Second
	// slowestWrite is as long as the store lets a connection stall. Its own error comes only after
	// several such tries.
	slowestWrite = 20 * time.Second
)

var errHung = fmt.Errorf("a write has had no answer for %s", slowestWrite)

// keep stores a final page's body, or the evidence of a failed one.
func (s *shift) keep(x *exchange) {
	report, answer := x.report, &x.report.Answer
	if x.ticket.Kind != ticket.Page || answer.Status == 0 || report.Redirect != nil || answer.Unchanged && !x.restored {
		return
	}
	fetched, contentType := x.response.Body, x.response.Header.Get("Content-Type")
	if report.Verdict.Class != classify.OK {
		if fetched.Size() > 0 && report.Verdict.Scope != classify.ScopeWorker {
			s.keepEvidence(x, contentType)
		}
		return
	}

	body := bodies.Body{ID: x.ticket.Token.Task, ContentType: contentType, Size: fetched.Size(), SHA256: fetched.SHA256()}
	ref, err := s.storeBody(x.ticket, body, fetched.Reader)
	if err != nil {
		x.overrule(ownFault(storeCode(err), "the page was fetched, but could not be stored: "+err.Error()))
		answer.Coverage = journal.Coverage{}
		return
	}
	answer.Body, answer.Size, answer.SHA256 = ref, body.Size, body.SHA256
}

// storeBody leaves a small body for the scheduler to store, if its ticket allows that.
func (s *shift) storeBody(t *ticket.Ticket, b bodies.Body, open func() io.Reader) (bodies.Ref, error) {
	if t.Inline && b.Size <= bodies.MaxInline {
		b.Reader = open()
		return bodies.Inline(b)
	}
	return s.keeper.put(s.flight, t.Token.Job, b, open)
}

// keepEvidence leaves the verdict as it is if the evidence is lost: the source's answer stands.
func (s *shift) keepEvidence(x *exchange, contentType string) {
	raw, err := io.ReadAll(io.LimitReader(x.response.Body.Reader(), maxEvidence+evidenceMargin))
	if err != nil {
		return
	}
	text := x.secrets.scrub(string(raw))
	if ref, err := s.putEvidence(x.ticket.Token, contentType, []byte(text[:min(len(text), maxEvidence)])); err == nil {
		answer := &x.report.Answer // its size and hash tell whether the evidence is as served
		answer.Body, answer.Size, answer.SHA256 = ref, x.response.Body.Size(), x.response.Body.SHA256()
	}
}

func (s *shift) putEvidence(t ticket.Token, contentType string, data []byte) (bodies.Ref, error) {
	sum := sha256.Sum256(data)
	body := bodies.Body{ID: t.Task, Evidence: true, ContentType: contentType, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}
	return s.keeper.put(s.flight, t.Job, body, func() io.Reader { return bytes.NewReader(data) })
}

// A keeper writes bodies, and holds on to each until the store takes it, so that an outage costs
// the source no second request. It is safe for concurrent use.
type keeper struct {
	bodies bodies.Writer
	log    *slog.Logger

	mu    sync.Mutex
	stuck int                    // writes that have failed or hung, and have not ended
	tell  func(dispatch.Trouble) // must not wait
}

// A write is one body's way into the store. Its keeper's lock guards it.
type write struct{ stuck, ended bool }

// reportTo has tell hear of each trouble with the store, and of its end. No write may be out.
func (k *keeper) reportTo(tell func(dispatch.Trouble)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.tell = tell
}

func (k *keeper) troubled() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.stuck > 0
}

// put fails only once ctx has ended, with the store's last error. open gives the body afresh.
func (k *keeper) put(ctx context.Context, job string, b bodies.Body, open func() io.Reader) (ref bodies.Ref, err error) {
	err = k.retry(ctx, func() (err error) {
		b.Reader = open()
		ref, err = k.bodies.Put(ctx, job, b)
		return err
	})
	return ref, err
}

// retry repeats a write until it works or ctx ends. The worker takes no new work meanwhile.
func (k *keeper) retry(ctx context.Context, try func() error) (err error) {
	var w write
	defer func() { k.end(&w, err == nil) }()
	hung := time.AfterFunc(slowestWrite, func() { k.stick(&w, errHung) })
	err = try()
	hung.Stop()
	if err == nil || ctx.Err() != nil {
		return err
	}
	k.stick(&w, err)
	for wait := firstRewrite; err != nil && clock.Sleep(ctx, wait); wait = min(2*wait, slowestRewrite) {
		err = try()
	}
	return err
}

func (k *keeper) stick(w *write, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w.ended {
		return
	}
	k.tell(dispatch.Trouble{Code: storeCode(err), Reason: err.Error()})
	if w.stuck {
		return
	}
	w.stuck = true
	k.stuck++
	if k.stuck == 1 {
		k.log.Warn("fetching nothing until the store takes bodies again", "error", err)
	}
}

func (k *keeper) end(w *write, written bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	w.ended = true
	if !w.stuck {
		return
	}
	k.stuck--
	if k.stuck == 0 {
		k.tell(dispatch.Trouble{})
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
