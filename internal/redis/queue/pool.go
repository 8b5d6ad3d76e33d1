package queue

// A pool runs each function at once, on a goroutine that has run one before if any is idle. A new
// goroutine would grow its stack four times on the way to a socket, which is a tenth of a worker's time
// on small pages. The idle ones, as many as there were tickets in hand at most, end when it is closed.
type pool chan func()

func (p pool) start(work func()) {
	select {
	case p <- work:
	default:
		go p.serve(work)
	}
}

func (p pool) serve(first func()) {
	first()
	for work := range p {
		work()
	}
}
