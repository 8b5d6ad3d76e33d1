package status

import "github.com/heed/heed/internal/delivery"

// BySource turns waits into a value for delivery.Options.Wait.
func BySource(waits []Wait) func(source string) (delivery.Wait, bool) {
	index := make(map[string]delivery.Wait, len(waits))
	for _, w := range waits {
		index[w.Source] = delivery.Wait{Code: w.Code, Reason: w.Reason, Until: w.Until}
	}
	return func(source string) (delivery.Wait, bool) {
		w, ok := index[source]
		return w, ok
	}
}
