package status

import (
	"encoding/json"
	"time"
)

// Durations travel as whole milliseconds, like those of a delivery.

type (
	plainJob    Job
	plainSource Source

	wireJob struct {
		*plainJob
		ForecastMS int64 `json:"forecast_ms,omitzero"`
		AtLeastMS  int64 `json:"at_least_ms,omitzero"`
	}
	wireSource struct {
		*plainSource
		VolumeWindowMS int64 `json:"volume_window_ms,omitzero"`
	}
)

// MarshalJSON writes Forecast as forecast_ms, and AtLeast as at_least_ms.
func (j Job) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireJob{(*plainJob)(&j), j.Forecast.Milliseconds(), j.AtLeast.Milliseconds()})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (j *Job) UnmarshalJSON(data []byte) error {
	wire := wireJob{plainJob: (*plainJob)(j)}
	err := json.Unmarshal(data, &wire)
	j.Forecast = time.Duration(wire.ForecastMS) * time.Millisecond
	j.AtLeast = time.Duration(wire.AtLeastMS) * time.Millisecond
	return err
}

// MarshalJSON writes VolumeWindow as volume_window_ms.
func (s Source) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireSource{(*plainSource)(&s), s.VolumeWindow.Milliseconds()})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Source) UnmarshalJSON(data []byte) error {
	wire := wireSource{plainSource: (*plainSource)(s)}
	err := json.Unmarshal(data, &wire)
	s.VolumeWindow = time.Duration(wire.VolumeWindowMS) * time.Millisecond
	return err
}
