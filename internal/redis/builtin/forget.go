package builtin

import (
	"reflect"

	"github.com/alicebob/miniredis/v2"
)

// ForgetOldKeys frees what a server keeps of the keys that it no longer has. Call it now and then.
//
// For WATCH, which heed never sends, miniredis counts the changes to every key that ever existed, and each
// Asynq task has a key of its own. No command or method clears those counts, so this reaches the private field.
func ForgetOldKeys(server *miniredis.Miniredis) {
	versions := reflect.ValueOf(server.DB(0)).Elem().FieldByName("keyVersion")
	server.Lock()
	defer server.Unlock()
	reflect.NewAt(versions.Type(), versions.Addr().UnsafePointer()).Elem().Clear()
}
