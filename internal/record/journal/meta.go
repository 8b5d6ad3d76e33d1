package journal

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// JoinMeta returns the meta of a task that a page leads to: the page's own, with the members of the
// object that its link carries. A carried value replaces one of the same name. Meta that is no object
// stays, under the name "meta".
func JoinMeta(inherited, carried json.RawMessage) json.RawMessage {
	if len(carried) == 0 || bytes.Equal(inherited, carried) {
		return inherited
	}
	own, added := gjson.ParseBytes(inherited), gjson.ParseBytes(carried).Map()
	joined := []byte{'{'}
	switch {
	case own.IsObject():
		for name, value := range own.ForEach {
			if !added[name.Str].Exists() {
				joined = append(joined, name.Raw+":"+value.Raw+","...)
			}
		}
	case own.Type != gjson.Null && !added["meta"].Exists():
		joined = append(joined, `"meta":`+own.Raw+","...)
	}
	return append(joined, carried[1:]...)
}
