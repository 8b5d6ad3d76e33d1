package plan

import (
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// A Row is a task made ready for Admit. Making it is the costly part, and needs no Planner.
type Row struct {
	*journal.Task
	encoded []byte
	host    string
}

// NewRows sets the source of each task under c, and also returns them all as a job's input keeps them.
func NewRows(c *config.Config, tasks []journal.Task) (rows []Row, lines []byte) {
	size := 0
	for i := range tasks {
		size += 80 + 2*len(tasks[i].URL)
	}
	rows, lines = make([]Row, len(tasks)), make([]byte, 0, size)
	for i := range tasks {
		r, start := Row{Task: &tasks[i]}, len(lines)
		if r.Problem == "" {
			if u, err := weburl.Parse(r.URL); err != nil {
				r.Problem = err.Error()
			} else {
				r.Source, r.host = c.SourceOf(u), weburl.Host(u)
			}
		}
		lines = r.AppendLine(lines)
		r.encoded = lines[start : len(lines)-1]
		rows[i] = r
	}
	return rows, lines
}

func newRow(c *config.Config, t journal.Task) Row {
	rows, _ := NewRows(c, []journal.Task{t})
	return rows[0]
}
