package extsort

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestItemsComeInOrderWhateverTheMemory(t *testing.T) {
	for _, memory := range []int{1, 5000, 1 << 30} {
		scratch, err := os.Create(filepath.Join(t.TempDir(), "scratch"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = scratch.Close() })
		s, random := New(scratch, memory), rand.New(rand.NewPCG(1, 2))
		var want []string
		for _, n := range random.Perm(300) {
			key, value := fmt.Sprintf("%03d", n), strings.Repeat("v", n%7)
			if n == 150 {
				value = strings.Repeat("large", blockSize)
			}
			want = append(want, key+"="+value)
			if err := s.Add([]byte(key), []byte(value)); err != nil {
				t.Fatal(err)
			}
		}
		slices.Sort(want)
		for pass := range 2 {
			var got []string
			err := s.Each(func(key, value []byte) error {
				got = append(got, string(key)+"="+string(value))
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("memory %d, pass %d: %d items, not the %d in order; error %v", memory, pass, len(got), len(want), err)
			}
		}
	}
}
