package scheduler

import "github.com/heed/heed/internal/wire/ticket"

// addTraceparents gives each traced ticket its attempt's context. The hops of one attempt share it.
func (t *term) addTraceparents(byHolder map[string][]ticket.Ticket) {
	if t.Traceparent == nil {
		return
	}
	for _, tickets := range byHolder {
		for i := range tickets {
			tk := &tickets[i]
			switch {
			case tk.Trace == "":
				continue
			case tk.Chain != nil && tk.Chain.Traceparent != "":
				tk.Traceparent = tk.Chain.Traceparent
			default:
				tk.Traceparent = t.Traceparent(tk.Trace, tk.Token.Attempt)
			}
			tk.Released = t.Ledger.Now()
		}
	}
}
