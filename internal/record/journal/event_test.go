package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/tasks"
)

// fill sets about two in three of the fields under v, whatever fields a later change adds.
func fill(v reflect.Value, random *rand.Rand) {
	texts := []string{"plain", "<a href=\"x\">&\\", "line\nbreak\x00\u2028", "é😀", `{"batch":1}`}
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(random.Int64N(4e9), random.Int64N(1e9)).UTC()))
		return
	case json.RawMessage:
		v.SetBytes([]byte(`{"n":12345678901234567890,"list":[null,"é\n"]}`))
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() && random.IntN(3) > 0 {
				fill(field, random)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), random)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, random)
		fill(value, random)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString(texts[random.IntN(len(texts))])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		v.SetFloat(random.NormFloat64())
	default:
		v.Set(reflect.ValueOf(random.Int64()).Convert(v.Type()))
	}
}

// TestEveryFieldSurvives also holds the fast JSON library to the standard one.
func TestEveryFieldSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	events := make([]Event, 500)
	for i := range events {
		fill(reflect.ValueOf(&events[i]).Elem(), random)
	}
	lines, err := encodeBatch(1, events)
	check(t, err)
	got, err := decodeBatches("key", lines, 1, 1, nil)
	check(t, err)
	for i, line := range slices.Collect(bytes.Lines(lines))[1:] {
		var standard Event
		check(t, json.Unmarshal(line, &standard))
		if !reflect.DeepEqual(got[i], events[i]) || !reflect.DeepEqual(standard, events[i]) {
			t.Fatalf("event %d changed: %s", i, line)
		}
		if want := events[i].Found; want != nil {
			row := want.Encode()
			decoded, err := DecodeTask(row)
			id, idErr := rowID(row)
			clear(row)
			if err != nil || idErr != nil || id != want.ID || !reflect.DeepEqual(decoded, *want) {
				t.Fatalf("row %s changed: %v, %v", want.Encode(), err, idErr)
			}
		}
	}
}

func TestMetaStaysOnOneLine(t *testing.T) {
	for meta, want := range map[string]string{"{\n \"a\": 1\n}": `{"a":1}`, "not\nJSON": `"not\nJSON"`} {
		row := Task{Task: tasks.Task{Meta: []byte(meta)}}.Encode()
		if got, err := DecodeTask(row); err != nil || string(got.Meta) != want || bytes.Contains(row, []byte("\n")) {
			t.Errorf("%q became %s, %v", meta, row, err)
		}
	}
}

func TestLaterKindsAndFieldsAreSkipped(t *testing.T) {
	s := storetest.Folder(t)
	key := segment{term: 1, writer: "w", first: 1, last: 1}.key(job)
	check(t, putLines(t.Context(), s, key, []byte(`{"batch":1}`+"\n"+`{"novel":{"a":1}}`+"\n"+`{"found":{"line":7,"novel":[1]}}`+"\n")))
	if got := collect(t, Events(t.Context(), s, job)); len(got) != 1 || got[0].Found.Line != 7 {
		t.Errorf("read %+v", got)
	}
}

// TestTallyDropsRepeats mixes a true history with repeats of its past, as takeovers leave them.
func TestTallyDropsRepeats(t *testing.T) {
	for seed := range uint64(200) {
		var (
			random  = rand.New(rand.NewPCG(seed, 0))
			tally   Tally
			history []Event
			states  [4]struct {
				round, attempts int
				ended           bool
			}
		)
		for range 100 {
			n := random.IntN(len(states))
			state, id := &states[n], task(n).ID
			var e Event
			switch {
			case state.ended:
				state.round, state.ended = state.round+1, false
				e.Reopen = &Reopen{ID: id, Round: state.round}
			case random.IntN(3) == 0:
				state.ended = true
				e.End = &End{Task: task(n), Round: state.round}
			default:
				state.attempts++
				e.Attempt = &Attempt{ID: id, Round: state.round, Number: state.attempts}
			}
			history = append(history, e)
			if !tally.Add(e) {
				t.Fatalf("seed %d: dropped event %d", seed, len(history))
			}
			if i := random.IntN(len(history)); tally.Add(history[i]) {
				t.Fatalf("seed %d: admitted event %d again after %d", seed, i+1, len(history))
			}
			if tally.Ended(id) != state.ended {
				t.Fatalf("seed %d: after event %d, Ended is not %t", seed, len(history), state.ended)
			}
		}
	}
}

func FuzzSegment(f *testing.F) {
	lines, err := encodeBatch(1, fetched(1))
	check(f, err)
	f.Add(lines)
	f.Fuzz(func(t *testing.T, lines []byte) {
		events, err := decodeBatches("key", lines, 1, 1, nil)
		if err != nil {
			return
		}
		if most := bytes.Count(lines, []byte("\n")) + 1; len(events) > most {
			t.Errorf("%d events in %d lines", len(events), most)
		}
	})
}

func thousandEvents() []Event {
	var events []Event
	for n := range 500 {
		events = append(events, fetched(n)...)
	}
	return events
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size, " events"), func(b *testing.B) {
			w, events := newWriter(b, storetest.Folder(b)), thousandEvents()[:size]
			for b.Loop() {
				check(b, w.Append(b.Context(), events))
			}
			b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

func BenchmarkReplay(b *testing.B) {
	s, events := storetest.Folder(b), thousandEvents()
	w := newWriter(b, s)
	for range 50 {
		check(b, w.Append(b.Context(), events))
	}
	for b.Loop() {
		check(b, firstError(Events(b.Context(), s, job)))
	}
	b.ReportMetric(float64(b.N*50*len(events))/b.Elapsed().Seconds(), "events/s")
}
