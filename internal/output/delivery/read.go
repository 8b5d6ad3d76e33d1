package delivery

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"

	"github.com/goccy/go-json"
	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/record/store"
)

// CheckFormat refuses, with a *store.FormatError, a folder that holds a newer release's delivery.
// Write does so itself. A command asks first, before it puts anything else there.
func CheckFormat(dir string) error {
	data, _ := os.ReadFile(filepath.Join(dir, SummaryFile)) // with no summary, nothing is newer
	return checkFormat(dir, data)
}

func checkFormat(dir string, summary []byte) error {
	if found := int(gjson.GetBytes(summary, "format").Int()); found > Format {
		return &store.FormatError{What: "the delivery in " + dir, Found: found, Known: Format}
	}
	return nil
}

// ReadSummary reads the summary of the delivery in dir. It fails with fs.ErrNotExist if there
// is none, and with a *store.FormatError if a newer release wrote it.
func ReadSummary(dir string) (Summary, error) {
	path := filepath.Join(dir, SummaryFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Summary{}, fmt.Errorf("%s holds no delivery: %w", dir, err)
	}
	if err := checkFormat(dir, data); err != nil {
		return Summary{}, err
	}
	var s Summary
	if json.Unmarshal(data, &s) != nil || s.Format < 1 {
		return Summary{}, fmt.Errorf("%s is damaged, or not heed's", path)
	}
	return s, nil
}

// ReadResults yields the lines of results.jsonl in dir. An error, such as ReadSummary's, ends it.
func ReadResults(dir string) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		if err := readResults(dir, func(r Result) bool { return yield(r, nil) }); err != nil {
			yield(Result{}, err)
		}
	}
}

func readResults(dir string, yield func(Result) bool) error {
	if _, err := ReadSummary(dir); err != nil {
		return err
	}
	f, err := os.Open(filepath.Join(dir, ResultsFile))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	lines := scanLines(f)
	for number := 1; lines.Scan(); number++ {
		var r Result
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return fmt.Errorf("%s is damaged at line %d: %w", f.Name(), number, err)
		}
		if !yield(r) {
			return nil
		}
	}
	return lines.Err()
}

// scanLines reads lines of any length.
func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	return lines
}
