package plan

import (
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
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
		r.host = backlog.File(c, r.Task)
		lines = r.AppendLine(lines)
		r.encoded = lines[start : len(lines)-1]
		rows[i] = r
	}
	return rows, lines
}

// Refile brings rows that were made under another config up to date with c.
func Refile(c *config.Config, rows []Row) {
	for i := range rows {
		refiled, _ := NewRows(c, []journal.Task{*rows[i].Task})
		rows[i] = refiled[0]
	}
}
