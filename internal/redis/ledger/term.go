package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	json "github.com/goccy/go-json"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

// TermLength is how long a term outlives its last renewal. It is most of the pause after a leader dies.
const TermLength = 4 * time.Second

const (
	reportsAtOnce = 2000

	// An exchange that fails is repeated this long. A longer outage may be a failover, which can lose what
	// workers wrote, and that takes a new term.
	repeatFor   = time.Second
	repeatEvery = 50 * time.Millisecond
)

// ErrDeposed means that a term is over: another scheduler leads, or Redis has lost writes.
var ErrDeposed = errors.New("this scheduler's term is over")

// A Term is one scheduler's unbroken time in charge. Exchange and Forget belong to one goroutine;
// Renew and Resign may be called from any.
type Term struct {
	// Running and Reported are what the term before left behind. Exchange will deliver the Reported
	// again, and in time a report for each of the Running.
	Running  []ticket.Token
	Reported []ticket.Report
	// InDoubt means that no term has settled since Redis was last empty, or failed over.
	InDoubt bool

	ledger *Ledger
	id     string
	began  time.Time
	tick   int
	roster int64
	read   int // reports that Exchange has returned and Redis still holds
	trim   int // of those, the ones that may go
}

// Lead starts a term for owner, who can be reached at address. If another owner has one, it returns
// that one's address instead.
func (l *Ledger) Lead(ctx context.Context, owner, address string) (term *Term, leader string, err error) {
	if err := l.checkFormat(ctx); err != nil {
		return nil, "", err
	}
	t := &Term{ledger: l, id: rand.Text()[:8], roster: -1}
	r, err := l.run(ctx, leadScript, owner, t.id, address, clock.Milliseconds(TermLength))
	if err != nil {
		return nil, "", err
	}
	if r.number(0) == 0 {
		return nil, r.text(1), nil
	}
	t.began, t.InDoubt = l.Now(), r.number(3) == 0
	t.Running, err = parseTokens(r.texts(1))
	if err != nil {
		return nil, "", err
	}
	t.Reported, err = decodeAll[ticket.Report](r.texts(2))
	if err != nil {
		return nil, "", err
	}
	return t, address, nil
}

// ID is unique to the term.
func (t *Term) ID() string { return t.id }

// Renew makes the term last TermLength from now.
func (t *Term) Renew(ctx context.Context) error { return t.extend(ctx, TermLength) }

// Resign ends the term, so that a standby need not wait for it.
func (t *Term) Resign(ctx context.Context) error { return t.extend(ctx, 0) }

func (t *Term) extend(ctx context.Context, length time.Duration) error {
	return t.run(ctx, extendScript, clock.Milliseconds(length))
}

// run calls a script that does nothing unless this term still leads.
func (t *Term) run(ctx context.Context, script *redis.Script, args ...any) error {
	r, err := t.ledger.run(ctx, script, append([]any{t.id}, args...)...)
	if err == nil && r.number(0) == 0 {
		return ErrDeposed
	}
	return err
}

// Exchange carries out orders, reaps lapsed leases and returns the news, atomically. It rides out a
// dropped connection. After any error it is unknown what was done, so the term must not be used again.
func (t *Term) Exchange(ctx context.Context, o dispatch.Orders) (dispatch.News, error) {
	giveUp := time.Now().Add(repeatFor)
	news, err := t.exchange(ctx, o, false)
	for pause := time.Duration(0); err != nil && !errors.Is(err, ErrDeposed) && time.Now().Before(giveUp) && clock.Sleep(ctx, pause); pause = repeatEvery {
		news, err = t.exchange(ctx, o, true)
	}
	return news, err
}

// exchange moves the term on only if it succeeds. With again set, orders that Redis has had are not carried out twice.
func (t *Term) exchange(ctx context.Context, o dispatch.Orders, again bool) (dispatch.News, error) {
	header := struct {
		Again  bool           `json:"again"`
		Term   string         `json:"term"`
		Tick   int            `json:"tick"`
		Roster int64          `json:"roster"`
		Trim   int            `json:"trim"`
		From   int            `json:"from"`
		Limit  int            `json:"limit"`
		Keep   []string       `json:"keep,omitempty"`
		Jobs   *string        `json:"jobs,omitempty"`
		Drop   []string       `json:"drop,omitempty"`
		Tune   []tuningArgs   `json:"tune,omitempty"`
		Revoke []ticket.Token `json:"revoke,omitempty"`
	}{again, t.id, t.tick, t.roster, t.trim, t.read - t.trim, reportsAtOnce, o.Keep, nil, o.Drop, nil, o.Revoke}
	if o.Jobs != nil {
		header.Jobs = new(strings.Join(o.Jobs, " "))
	}
	for _, tuning := range o.Tune {
		header.Tune = append(header.Tune, newTuningArgs(tuning))
	}
	text, err := json.Marshal(header)
	if err != nil {
		return dispatch.News{}, err
	}
	args := append(make([]any, 0, 1+len(o.Release)), text)
	for _, token := range o.Release {
		args = append(args, token.String())
	}

	r, err := t.ledger.run(ctx, exchangeScript, args...)
	if err != nil {
		return dispatch.News{}, err
	}
	if r.number(0) == 0 {
		return dispatch.News{}, ErrDeposed
	}
	news := dispatch.News{SentByOthers: t.ledger.peers.Exchange(o)}
	var errs [4]error
	news.Reports, errs[0] = decodeAll[ticket.Report](r.texts(1))
	news.Revoked, errs[1] = parseTokens(r.texts(2))
	news.Circuits, errs[3] = decodeAll[dispatch.Circuit](r.texts(5))
	if r.number(3) != t.roster {
		news.Members, errs[2] = decodeAll[dispatch.Member](r.texts(4))
	}
	if err := errors.Join(errs[:]...); err != nil {
		return dispatch.News{}, err
	}
	t.tick, t.roster = t.tick+1, r.number(3)
	t.read, t.trim = t.read-t.trim+len(news.Reports), 0
	return news, nil
}

// Forget lets the next Exchange delete the n oldest reports, which have reached the journal.
func (t *Term) Forget(n int) { t.trim += n }

func parseTokens(texts []string) ([]ticket.Token, error) {
	tokens := make([]ticket.Token, len(texts))
	for i, text := range texts {
		if err := tokens[i].UnmarshalText([]byte(text)); err != nil {
			return nil, fmt.Errorf("the ledger holds a bad %w", err)
		}
	}
	return tokens, nil
}

func decodeAll[T any](texts []string) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			return nil, fmt.Errorf("the ledger holds a bad %T: %w", values[i], err)
		}
	}
	return values, nil
}
