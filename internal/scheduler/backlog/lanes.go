package backlog

import (
	"crypto/sha256"
	"strings"

	"github.com/heed/heed/pkg/tasks"
)

// lanesInMemory bounds those of one job that no planner is using. Tests lower it.
var lanesInMemory = 1 << 17

// lanes finds a job's lanes by source. Each has a record in the spool, which the table points to, and those
// in memory are written back there to make room.
type lanes struct {
	backlog  *Backlog
	bySource map[string]*Lane
	pinned   int   // lanes that the last eviction had to leave, beyond its aim
	dormant  queue // of the records of lanes that have open tasks and are not attached, oldest first
}

// laneID lies in the same table as the tasks' ids.
func laneID(source string) tasks.ID {
	sum := sha256.Sum256([]byte("lane " + source))
	return tasks.ID(sum[:])
}

// find returns nil if the job has never had a task at a source.
func (ls *lanes) find(source string) *Lane {
	if l := ls.bySource[source]; l != nil {
		return l
	}
	if e := ls.backlog.table.get(laneID(source)); e.ref != 0 {
		return ls.load(e.ref, source)
	}
	return nil
}

// of is find, but makes a lane that is missing.
func (ls *lanes) of(source string) *Lane {
	if l := ls.find(source); l != nil {
		return l
	}
	b := ls.backlog
	l := &Lane{backlog: b, source: strings.Clone(source), filed: len(b.regroupings)}
	l.ref = b.spool.add(append(make([]byte, nameAt), source...))
	b.table.put(laneID(source), entry{ref: l.ref})
	ls.bySource[l.source] = l
	return l
}

func (ls *lanes) load(r ref, source string) *Lane {
	l := &Lane{backlog: ls.backlog, source: strings.Clone(source), ref: r}
	l.readBack()
	ls.bySource[l.source] = l
	return l
}

// evict writes back a sixteenth of the lanes, at random, once there are too many. Any *Lane that is not
// attached is invalid afterwards.
func (ls *lanes) evict() {
	if len(ls.bySource) <= lanesInMemory+ls.pinned {
		return
	}
	aim := lanesInMemory - lanesInMemory/16
	for _, l := range ls.bySource {
		if len(ls.bySource) <= aim {
			break
		}
		if !l.attached && l.writeBack() {
			delete(ls.bySource, l.source)
		}
	}
	ls.pinned = len(ls.bySource) - aim
}

// list keeps a lane in the queue of the dormant exactly while it is one.
func (ls *lanes) list(l *Lane, wasDormant bool) {
	switch s := &ls.backlog.spool; {
	case l.dormant() && !wasDormant:
		ls.dormant.push(s, l.ref, 0)
	case wasDormant && !l.dormant():
		ls.dormant.remove(s, s.read(l.ref))
	}
}

// Dormant counts the lanes that have open tasks and are not attached.
func (b *Backlog) Dormant() int {
	if b.Err() != nil {
		return 0
	}
	return b.lanes.dormant.len
}

// NextDormant names the source whose lane has been dormant longest, until that is attached.
func (b *Backlog) NextDormant() (source string, ok bool) {
	if b.Dormant() == 0 {
		return "", false
	}
	body := b.spool.read(b.lanes.dormant.highest().first).body
	if b.Err() != nil {
		return "", false
	}
	return string(body[nameAt:]), true
}

// Sources lists those that have open tasks, in no order. Of a job with over 100,000 it leaves out some that
// are dormant.
func (b *Backlog) Sources() (sources []string) {
	for source, l := range b.lanes.bySource {
		if l.open > 0 && source != "" {
			sources = append(sources, source)
		}
	}
	return sources
}

// Peek counts a source's open tasks, and those among them that wait for a retry here.
func (b *Backlog) Peek(source string) (open, retries int) {
	b.lanes.evict()
	if l := b.lanes.find(source); l != nil {
		return l.open, l.Retries()
	}
	return 0, 0
}

// Pages counts a source's tasks, ended or not, but for sitemaps.
func (b *Backlog) Pages(source string) int {
	if l := b.lanes.find(source); l != nil {
		return l.pages
	}
	return 0
}
