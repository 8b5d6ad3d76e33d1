package clock

import "time"

// Backoff is first after n doublings, and no more than most.
func Backoff(first time.Duration, n int, most time.Duration) time.Duration {
	for ; n > 0 && first < most; n-- {
		first *= 2
	}
	return min(first, most)
}
