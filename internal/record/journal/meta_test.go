package journal_test

import (
	"testing"

	"github.com/heed/heed/internal/record/journal"
)

func TestJoinMeta(t *testing.T) {
	for _, c := range [][3]string{
		{``, `{"a":1}`, `{"a":1}`},
		{`{"row":7}`, ``, `{"row":7}`},
		{`{"row":7,"a":0,"b.c":[1]}`, `{"a":1}`, `{"row":7,"b.c":[1],"a":1}`},
		{`"note"`, `{"a":1}`, `{"meta":"note","a":1}`},
		{`"note"`, `"note"`, `"note"`},
	} {
		if got := journal.JoinMeta([]byte(c[0]), []byte(c[1])); string(got) != c[2] {
			t.Errorf("JoinMeta(%s, %s) = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
