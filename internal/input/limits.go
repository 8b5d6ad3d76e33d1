package input

import (
	"fmt"
	"io"
)

// The limits that docs/input.md states. A URL's is weburl.MaxLength.
const (
	maxLine    = 16 << 20 // bytes in a line, a table's row or a JSON task
	maxNesting = 100      // levels in a JSON task
	maxColumns = 16384    // as in Excel

	maxCellLines = 10000 // past which a quote is taken for a stray one

	// Lists pack 5 to 100 times smaller; only padding nears deflate's 1,030.
	maxPackRatio = 500
	freelyPacked = 32 << 20 // bytes unpacked before the ratio counts

	maxWorkbook     = 1 << 30   // bytes in an .xlsx file
	maxWorkbookText = 256 << 20 // bytes of a workbook that are held in memory

	// A list's form is told from its first lines.
	sampleLines = 1000
	sampleBytes = 1 << 20
)

var (
	errLongLine = fmt.Errorf("longer than the limit of %d MiB", maxLine>>20)
	errNesting  = fmt.Errorf("JSON nested deeper than the limit of %d levels", maxNesting)
	errColumns  = fmt.Errorf("more than the limit of %d columns", maxColumns)
	errPacked   = fmt.Errorf("it unpacks to more than the limit of %d times its size: if it is a real list, unpack it or save it as CSV", maxPackRatio)
)

func packedTooWell(packed, unpacked uint64) bool {
	return unpacked > freelyPacked && unpacked/maxPackRatio > packed
}

// A meter counts the bytes read through it.
type meter struct {
	source io.Reader
	bytes  uint64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.bytes += uint64(n)
	return n, err
}
