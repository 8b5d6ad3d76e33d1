package history

import (
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const mostCharges = 16

// Retries is what came of the attempts that followed a failure of one class.
type Retries struct {
	Class     classify.Class `json:"class"`
	Sent      int            `json:"sent"`
	Succeeded int            `json:"succeeded"`
	// GaveUp counts the tasks that were retried and still failed with this class, and Allowed is the
	// most failures that one of them was charged with.
	GaveUp  int `json:"gave_up"`
	Allowed int `json:"-"`
	// WonAfter counts successes by the failures that their task had been charged with. Those at 0
	// followed an incident of the source, which costs a task nothing.
	WonAfter [mostCharges + 1]int `json:"-"`
}

func (r *Retries) add(a attempt) {
	r.Sent++
	if a.ok() {
		r.Succeeded++
		r.WonAfter[min(a.after.charges, mostCharges)]++
	}
}

func (r *Retries) giveUp(charges int) {
	r.GaveUp++
	r.Allowed = max(r.Allowed, min(charges, mostCharges))
}

func charges(c tasks.Charges, class classify.Class) int {
	switch class {
	case classify.Transport:
		return c.Transport
	case classify.Server:
		return c.Server
	case classify.Corrupt:
		return c.Corrupt
	case classify.Throttled:
		return c.Throttled
	}
	return 0
}
