package status

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

func roundTrip[T any](t *testing.T, value T, field string) {
	t.Helper()
	var back T
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if err != nil || !strings.Contains(string(text), field) || !reflect.DeepEqual(back, value) {
		t.Errorf("%+v went as %s and came back as %+v, %v", value, text, back, err)
	}
}

func TestDurationsTravelAsMilliseconds(t *testing.T) {
	roundTrip(t, Job{Name: "a", Forecast: 1500 * time.Millisecond}, `"forecast_ms":1500`)
	roundTrip(t, Job{Name: "a", AtLeast: time.Second}, `"at_least_ms":1000`)
	roundTrip(t, Source{Name: "a", VolumeWindow: time.Minute}, `"volume_window_ms":60000`)
}
