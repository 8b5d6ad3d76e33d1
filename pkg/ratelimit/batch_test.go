package ratelimit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// A batch works on copies of the keys. Whatever its steps, it must answer and leave Redis as it would
// if each step were a call of its own.
func TestABatchEqualsItsStepsOneByOne(t *testing.T) {
	causes := map[string]bool{}
	for seed := range uint64(40) {
		steps := randomSteps(rand.New(rand.NewPCG(seed, 0)))
		wantStops, wantKeys := playSteps(t, steps, 1)
		stops, keys := playSteps(t, steps, 25)
		if !slices.Equal(stops, wantStops) {
			t.Fatalf("seed %d: in batches the stops are\n%q\nand one by one\n%q", seed, stops, wantStops)
		}
		if keys != wantKeys {
			t.Fatalf("seed %d: in batches Redis has\n%s\nand one by one\n%s", seed, keys, wantKeys)
		}
		for _, stop := range stops {
			causes[strings.Fields(stop)[1]] = true
		}
	}
	for _, cause := range []Cause{Paused, Braked, NoSlot, Paced, OverBudget, OverVolume, OverBandwidth, NoLimits, "void"} {
		if !causes[string(cause)] {
			t.Errorf("no step was stopped for %s", cause)
		}
	}
}

const batchTokens = 16

var batchTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func randomSteps(random *rand.Rand) (steps [][]any) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	offer := Limits{Rate: 5, Slots: 3}.ScriptArg()
	for range 50 {
		token, visit := fmt.Sprint("t", random.IntN(batchTokens)), fmt.Sprint(visitMark, random.IntN(3))
		source := pick("plain", "plain", "member", "metered", "stranger")
		switch n := random.IntN(40); {
		case n < 18:
			steps = append(steps, []any{"ticket", token, source, pick("", "", "r"), batchTime.UnixMilli()})
		case n < 22:
			steps = append(steps, []any{"visit", visit, source, offersLimits, offer})
		case n < 33:
			steps = append(steps, []any{"release", pick(token, token, visit), pick("", "well", "failures", "failures"), 100, 0})
		case n < 39:
			steps = append(steps, []any{"report", token, "the report on " + token, pick("", "unsent"), ""})
		default:
			steps = append(steps, []any{"pause", source, 1000, "", ""})
		}
	}
	return steps
}

// playSteps runs steps on a new Redis, so many in each call, and returns those that were stopped and all the keys.
func playSteps(t *testing.T, steps [][]any, atOnce int) (stops []string, keys string) {
	engine := miniredis.RunT(t)
	defer engine.Close()
	rdb := redis.NewClient(&redis.Options{Addr: engine.Addr()})
	defer func() { _ = rdb.Close() }()
	engine.HSet("heed:owners", "1", "secret")
	_, _ = engine.ZAdd("heed:leases", float64(batchTime.Add(time.Hour).UnixMilli()), "1")
	for i := range batchTokens {
		_, _ = engine.SAdd("heed:released", fmt.Sprint("t", i))
	}
	for source, own := range map[string][]string{
		"plain": {"max_failures", "1"}, "member": {"groups", "@group"}, "@group": {"slots", "1"}, "metered": {"bandwidth", "1000", "volume", "2"},
	} {
		engine.HSet("heed:gate:"+source, "gap", "1", "burst", "4", "slots", "3", "busy", "0", "hold", "", "retry_gap", "1", "reserve", "1",
			"volume", "0", "span", "60000", "bandwidth", "0", "max_failures", "2")
		engine.HSet("heed:gate:"+source, own...)
	}

	for first := 0; first < len(steps); first += atOnce {
		args := slices.Concat(steps[first : first+atOnce]...)
		reply, err := stepsScript.Run(t.Context(), rdb, nil, append([]any{batchTime.UnixMicro(), "1", "secret"}, args...)...).Slice()
		if err != nil {
			t.Fatal(err)
		}
		for stop := range slices.Chunk(reply[1:], 3) {
			stops = append(stops, fmt.Sprintf("%d %s %d", int64(first)+stop[0].(int64), stop[1], stop[2]))
		}
	}
	if engine.HGet("heed:gate:stranger", "busy") == "0" { // which is the same as none
		engine.HDel("heed:gate:stranger", "busy")
	}
	return stops, engine.Dump()
}
