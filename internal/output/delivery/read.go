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
	if _, err := ReadSummary(dir); err != nil {
		return func(yield func(Result, error) bool) { yield(Result{}, err) }
	}
	return readLines[Result](filepath.Join(dir, ResultsFile))
}

// readLines yields the values in a file of JSON Lines. An error ends it.
func readLines[T any](path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		f, err := os.Open(path)
		if err != nil {
			yield(none, err)
			return
		}
		defer func() { _ = f.Close() }()
		lines := scanLines(f)
		for number := 1; lines.Scan(); number++ {
			var value T
			if err := json.Unmarshal(lines.Bytes(), &value); err != nil {
				yield(none, fmt.Errorf("%s is damaged at line %d: %w", path, number, err))
				return
			}
			if !yield(value, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(none, err)
		}
	}
}

// readLinesIfAny is readLines for a file that a delivery may lack.
func readLinesIfAny[T any](path string) iter.Seq2[T, error] {
	if !exists(path) {
		return func(func(T, error) bool) {}
	}
	return readLines[T](path)
}

// scanLines reads lines of any length.
func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	return lines
}
