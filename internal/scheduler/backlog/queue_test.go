package backlog

import (
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
)

func TestQueueAgreesWithSortedSlice(t *testing.T) {
	type entry struct {
		ref      Ref
		priority int
	}
	for seed, priorities := range []int{1, 3, 1000} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var queue Queue
		var model []entry
		for step := range 20_000 {
			filling := step/2000%2 == 0
			if random.IntN(4) > 0 == filling {
				e := entry{Ref(1 + random.Uint64()>>(1+random.IntN(63))), random.IntN(priorities) - 1}
				queue.Push(e.ref, e.priority)
				at := sort.Search(len(model), func(i int) bool { return model[i].priority < e.priority })
				model = slices.Insert(model, at, e)
				continue
			}
			pop, at := queue.Pop, 0
			if random.IntN(4) == 0 {
				pop, at = queue.PopLast, len(model)-1
			}
			var want entry
			if top, ok := queue.Top(); ok != (len(model) > 0) || ok && top != model[0].priority {
				t.Fatalf("seed %d, step %d: Top = %d, %t", seed, step, top, ok)
			} else if ok {
				want = model[at]
				model = slices.Delete(model, at, at+1)
			}
			if got, ok := pop(); got != want.ref || ok != (want.ref != 0) || queue.Len() != len(model) {
				t.Fatalf("seed %d, step %d: popped %d, %t, leaving %d; want %d, leaving %d", seed, step, got, ok, queue.Len(), want.ref, len(model))
			}
		}
	}
}

func BenchmarkQueueOfDistinctPriorities(b *testing.B) {
	var queue Queue
	for i := 0; b.Loop(); i++ {
		queue.Push(Ref(i+1), -i)
		if queue.Len() > 1_000_000 {
			queue.Pop()
		}
	}
}
