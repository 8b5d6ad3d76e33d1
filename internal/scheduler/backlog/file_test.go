package backlog

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAFileHoldsWhatWasWrittenWhateverItsCache(t *testing.T) {
	for seed := range uint64(4) {
		random, bytesOf := rand.New(rand.NewPCG(seed, 0)), rand.NewChaCha8([32]byte{byte(seed)})
		f, want := newFile(&Disk{dir: t.TempDir()}, 1+int(seed)*5), []byte{0}
		f.append(want)
		for step := range 5000 {
			data := make([]byte, random.IntN(1<<random.IntN(15)))
			_, _ = bytesOf.Read(data)
			at := random.IntN(len(want))
			within := data[:min(len(data), len(want)-at)]
			switch random.IntN(3) {
			case 0:
				if at := f.append(data); at != int64(len(want)) {
					t.Fatalf("seed %d, step %d: appended at %d, want %d", seed, step, at, len(want))
				}
				want = append(want, data...)
			case 1:
				f.write(int64(at), within)
				copy(want[at:], within)
			default:
				f.read(int64(at), within)
				if !bytes.HasPrefix(want[at:], within) {
					t.Fatalf("seed %d, step %d: %d bytes at %d are not as written: %v", seed, step, len(within), at, f.err)
				}
			}
		}
		if err := f.close(); err != nil {
			t.Error(err)
		}
	}
}

// Some hashes come again and again, so that their numbers span blocks, and lie both in memory and on disk.
func TestAnIndexFindsEveryNumberInMemoryOrOnDisk(t *testing.T) {
	before := longestRun
	longestRun = 2000
	t.Cleanup(func() { longestRun = before })
	for seed, disk := range []*Disk{NewDisk(t.TempDir()), {dir: t.TempDir()}} {
		random, x, want := rand.New(rand.NewPCG(uint64(seed), 0)), newIndex(disk), map[uint32][]uint32{}
		check := func(hash uint32) {
			if got := slices.Sorted(slices.Values(x.numbers(hash))); !slices.Equal(got, want[hash]) {
				t.Fatalf("seed %d: %x has %v, want %v: %v", seed, hash, got, want[hash], x.runs.file.err)
			}
		}
		common := []uint32{0, 1<<32 - 1, random.Uint32()}
		for number := uint32(1); number <= 200_000; number++ {
			hash := random.Uint32()
			if number%300 == 0 {
				hash = common[random.IntN(len(common))]
			}
			check(hash)
			x.add(hash, number)
			want[hash] = append(want[hash], number)
		}
		for hash := range want {
			check(hash)
		}
		if onDisk, short := x.runs.size > 0, seed == 1; onDisk != short || len(x.directory) < 100 {
			t.Errorf("seed %d: it has %d bytes on disk, and a directory of %d", seed, x.runs.size, len(x.directory))
		}
		if err := x.close(); err != nil {
			t.Error(err)
		}
	}
}

// BenchmarkTable adds new ids. Give it -benchtime 30000000x to see it outgrow its memory.
func BenchmarkTable(b *testing.B) {
	table, ids := newTable(NewDisk(b.TempDir())), rand.NewChaCha8([32]byte{})
	for id := page(0, 0).ID; b.Loop(); _, _ = ids.Read(id[:]) {
		table.put(id, entry{flags: flagOpen})
	}
}
