package builtin

import (
	"fmt"
	"testing"

	"github.com/alicebob/miniredis/v2"
)

func TestForgottenKeysTakeNoMemory(t *testing.T) {
	server := miniredis.NewMiniRedis()
	server.HSet("kept", "field", "value")
	before := heap()
	for n := range 100_000 {
		key := fmt.Sprint("asynq:{heed-1}:t:", n)
		server.HSet(key, "state", "pending")
		server.Del(key)
		if n%1000 == 0 {
			ForgetOldKeys(server)
		}
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	if got := server.HGet("kept", "field"); got != "value" {
		t.Errorf("the key that was kept holds %q", got)
	}
}
