package service

import (
	"bytes"
	"context"
	"os"
	"time"

	"github.com/heed/heed/internal/base/clock"
)

// watchEvery is how often Watch reads its file.
const watchEvery = time.Second

// Watch calls changed whenever the file at path stops holding known, until ctx
// ends. It compares content, not times or events, because a mounted ConfigMap or
// Secret changes by swapping a symbolic link. A change counts once two reads in a
// row agree, so a file caught half written is never passed on. A file that cannot
// be read is reported once.
func Watch(ctx context.Context, path string, known []byte, changed func(text []byte, err error)) {
	reported := reading{text: known}
	for previous := reported; clock.Sleep(ctx, watchEvery); {
		var now reading
		now.text, now.err = os.ReadFile(path)
		if now.same(previous) && !now.same(reported) {
			reported = now
			changed(now.text, now.err)
		}
		previous = now
	}
}

type reading struct {
	text []byte
	err  error
}

func (r reading) same(o reading) bool {
	return (r.err == nil) == (o.err == nil) && bytes.Equal(r.text, o.text)
}
