package simulation

import (
	"testing"
	"time"
)

// In these, Redis loses writes that a part of the fleet still acts on.

// The next leader cannot know that the orders went through, and says so. That must stand.
func TestALeaderThatThawsChangesNoOutcome(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		orders := j.addMany(6, orderPage)
		j.addMany(6, plainPage)
		j.while(func() {
			w.awaitRequest(orders)
			leader := w.leader()
			leader.frozen.begin(time.Minute)
			w.redis.restart(0)
			w.redis.FlushAll()
			leader.frozen.waitOut()
			time.Sleep(5 * time.Second)
		})
	})
}

// Here the old leader is alive, and saves what it knows while the next is already reading the store.
func TestASlowLastSaveChangesNoOutcome(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		orders := j.addMany(6, orderPage)
		j.addMany(6, plainPage)
		j.while(func() {
			w.awaitRequest(orders)
			w.leader().storeSlow.begin(3 * time.Second)
			w.redis.restart(0)
			w.redis.FlushAll()
		})
	})
}

// The same, but Redis is not empty: it fails over to a replica in which the leader's term has run out.
func TestASlowLastSaveChangesNoOutcomeAfterAFailover(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		orders := j.addMany(6, orderPage)
		j.addMany(6, plainPage)
		time.Sleep(2 * time.Second) // until one leads
		w.redis.replicate()
		time.Sleep(3 * time.Second)
		j.while(func() {
			w.awaitRequest(orders)
			w.leader().storeSlow.begin(3 * time.Second)
			w.redis.restart(500 * time.Millisecond)
			w.redis.promote()
		})
	})
}

// One worker has both of a site's slots, and cannot learn that Redis has forgotten them. Another is ready at once.
func TestASlotThatRedisForgotIsNotGivenAgain(t *testing.T) {
	simulate(t, folder, func(w *world) {
		holder, other := w.all()[schedulers], w.all()[schedulers+1]
		other.kill()
		j := &job{world: w, name: "job"}
		j.addMany(6, plainPage)
		second := j.addMany(2, slowPage)
		j.addMany(4, plainPage)
		j.while(func() {
			w.awaitRequest(second)
			holder.redisCut.begin(10 * time.Second)
			w.redis.restart(0)
			w.redis.FlushAll()
			w.start(other.place)
		})
	})
}

// An order gives up its slot while the store is away, and then waits at the gate for another. The replica
// lacks the request that has taken that slot.
func TestAQuickFailoverGivesNoSlotTwice(t *testing.T) {
	simulate(t, folder, func(w *world) {
		j := &job{world: w, name: "job"}
		j.addMany(6, plainPage)
		first := j.add(0, slowPage)
		j.add(0, orderPage)
		second := j.add(0, slowPage)
		j.while(func() {
			w.awaitRequest(first)
			for _, p := range w.all()[schedulers:] {
				p.storeCut.begin(800 * time.Millisecond)
			}
			time.Sleep(350 * time.Millisecond) // until the order has left the gate
			w.redis.replicate()
			w.awaitRequest(second)
			time.Sleep(200 * time.Millisecond)
			w.redis.restart(0)
			w.redis.promote()
		})
	})
}

// The next leader has the job's last report, while the last leader is still saving it.
func TestASlowLastSaveBringsNoDeletedJobBack(t *testing.T) {
	simulate(t, s3, func(w *world) {
		j := &job{world: w, name: "job"}
		last := j.addMany(8, plainPage)
		j.while(func() {
			w.awaitRequest(last)
			w.leader().storeSlow.begin(3500 * time.Millisecond)
			time.Sleep(500 * time.Millisecond)
			w.redis.restart(0)
			w.redis.Del("heed:leader") // the replica lacks its renewals
		})
		j.remove()
		time.Sleep(5 * time.Second)
		if left := w.jobObjects(); len(left) > 0 {
			t.Errorf("the store holds %v", left)
		}
	})
}
