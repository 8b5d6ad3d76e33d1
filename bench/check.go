package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

type summary struct{ Discovered, Completed, Bytes int }

func readSummary(dir string) (s summary, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

// checkDelivery fails unless the site was asked for n pages, and the delivery holds all their bytes.
func checkDelivery(dir string, s *site, n int) error {
	summary, err := readSummary(dir)
	if err != nil {
		return err
	}
	if asked := len(s.log()); asked < n || summary.Completed != n || summary.Bytes != n*s.size {
		return fmt.Errorf("of %d pages and %d bytes, %d were asked for, and %d were delivered with %d bytes",
			n, n*s.size, asked, summary.Completed, summary.Bytes)
	}
	_, err = os.Stat(filepath.Join(dir, "report.html"))
	return err
}

// A haul counts the files that were stored as pages.
type haul struct{ good, bad int }

func (h *haul) add(file string, size int) error {
	body, err := os.ReadFile(file)
	if len(body) == size && bytes.HasSuffix(body, []byte(pageEnd)) {
		h.good++
	} else {
		h.bad++
	}
	return err
}

// haulOfFolder reads every file that a peer saved.
func haulOfFolder(dir string, size int) (haul, error) {
	var h haul
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return h.add(file, size)
	})
	return h, err
}

// haulOfDelivery reads the body of every task that heed calls completed.
func haulOfDelivery(dir string, size int) (haul, error) {
	var h haul
	file, err := os.Open(filepath.Join(dir, "results.jsonl"))
	if err != nil {
		return h, err
	}
	defer func() { _ = file.Close() }()
	for lines := json.NewDecoder(file); lines.More(); {
		var result struct{ Outcome, Body string }
		if err := lines.Decode(&result); err != nil {
			return h, err
		}
		if result.Outcome != "completed" {
			continue
		}
		if err := h.add(filepath.Join(dir, result.Body), size); err != nil {
			return h, err
		}
	}
	return h, nil
}

func (h haul) whole(n int) error {
	if h != (haul{good: n}) {
		return fmt.Errorf("of %d pages, %d were stored, and %d bad ones", n, h.good, h.bad)
	}
	return nil
}
