package history

import (
	"slices"
	"time"

	"github.com/heed/heed/pkg/classify"
)

const mostSlices = 120

// A Timeline counts attempts in equal slices of time, which widen so that there are never many.
type Timeline struct {
	Slices []Slice

	first int64 // the number of the first slice, counted from 1970
	shift int   // a slice is 1<<shift seconds wide
}

// A Slice is the attempts that began within one stretch of time.
type Slice struct{ OK, Throttled, Refused, Failed int }

// Attempts counts them all.
func (s Slice) Attempts() int { return s.OK + s.Throttled + s.Refused + s.Failed }

// Start is when the first slice begins.
func (t *Timeline) Start() time.Time { return time.Unix(t.first<<t.shift, 0) }

// Width is the length of each slice.
func (t *Timeline) Width() time.Duration { return time.Second << t.shift }

func (t *Timeline) add(a attempt) {
	switch s := t.slice(a.At.Unix()); {
	case a.ok():
		s.OK++
	case a.Verdict.Class == classify.Throttled:
		s.Throttled++
	case a.refused():
		s.Refused++
	default:
		s.Failed++
	}
}

func (t *Timeline) slice(second int64) *Slice {
	if len(t.Slices) == 0 {
		t.first = second
	}
	for max(second>>t.shift+1, t.first+int64(len(t.Slices)))-min(second>>t.shift, t.first) > mostSlices {
		t.widen()
	}
	i := int(second>>t.shift - t.first)
	if i < 0 {
		t.Slices, t.first, i = slices.Insert(t.Slices, 0, make([]Slice, -i)...), second>>t.shift, 0
	}
	for len(t.Slices) <= i {
		t.Slices = append(t.Slices, Slice{})
	}
	return &t.Slices[i]
}

func (t *Timeline) widen() {
	odd := int(t.first & 1)
	wide := make([]Slice, (odd+len(t.Slices)+1)/2)
	for i, s := range t.Slices {
		w := &wide[(odd+i)/2]
		*w = Slice{w.OK + s.OK, w.Throttled + s.Throttled, w.Refused + s.Refused, w.Failed + s.Failed}
	}
	t.Slices, t.first, t.shift = wide, t.first>>1, t.shift+1
}
