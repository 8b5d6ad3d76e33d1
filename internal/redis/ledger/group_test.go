package ledger

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
)

func TestARequestPassesItsGroupsGatesInTheSameCall(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		r.tune(func(t *dispatch.Tuning) { t.Groups = "@platform @rack @gone" })
		r.tune(func(t *dispatch.Tuning) { t.Source = "@platform" })
		r.tune(func(t *dispatch.Tuning) { t.Source, t.Slots = "@rack", 1 })
		wantBusy := func(want int) {
			r.Helper()
			settle(r.lease)
			if got := [...]int{r.busy(shop), r.busy("@platform"), r.busy("@rack")}; got != [...]int{want, want, want} {
				r.Fatalf("slots in use: %v, want %d of each", got, want)
			}
		}

		first, second := r.passes(r.release()), r.release()
		r.stopped(second, ticket.Full, 0)
		wantBusy(1)
		r.lease.Leave(first.Token, "", 0, 0)
		wantBusy(0)

		r.advance(time.Second)
		r.passes(second)
		r.must(r.lease.Report(&ticket.Report{Token: second.Token}))
		wantBusy(0)

		r.tune(func(t *dispatch.Tuning) { t.Source, t.PausedUntil = "@platform", r.Now().Add(time.Second) })
		r.stopped(r.release(), ticket.Paused, time.Second)
	})
}
