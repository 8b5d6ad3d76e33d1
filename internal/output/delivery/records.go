package delivery

import (
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tidwall/gjson"
)

// addRecords deals a result's records out to records.jsonl, the tables and the tracker.
func (d *Draft) addRecords(e entry) error {
	if e.isDeferred() && !d.tracker.wantsDeferred(e.result) {
		return nil
	}
	r, page := e.result, e.page()
	if page == nil {
		return nil
	}
	if page.Shape != nil {
		d.tables.Declare(r.Kind, page.Shape.Fields)
	}
	for i, data := range r.Records {
		d.records.add(Record{ID: r.ID, URL: r.URL, Kind: r.Kind, Key: page.Key(i), Meta: r.Meta, Data: data})
		d.tables.Note(r.Kind, r.Meta, data)
	}
	return d.tracker.add(page)
}

// writeTables writes the tables from records.jsonl, now that all their columns are known.
func (d *Draft) writeTables() error {
	records, err := d.records.written()
	if err != nil {
		return err
	}
	return d.tables.Write(records, func(name string) io.Writer {
		d.summary.Tables = append(d.summary.Tables, name)
		return d.out.create(name)
	})
}

var tableName = regexp.MustCompile(`^records(-[\pL\pN_-]+)?\.(csv|parquet)$`)

// TablesIn names the tables that heed has written into the delivery in dir.
func TablesIn(dir string) (names []string) {
	summary, err := os.ReadFile(filepath.Join(dir, SummaryFile))
	if err != nil {
		return nil
	}
	listed := gjson.GetBytes(summary, "tables")
	if !listed.Exists() { // the first release wrote just the one
		return []string{TableFile}
	}
	for _, name := range listed.Array() {
		if tableName.MatchString(name.Str) {
			names = append(names, name.Str)
		}
	}
	return names
}
