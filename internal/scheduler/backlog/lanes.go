package backlog

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/heed/heed/pkg/tasks"
)

// lanesInMemory bounds those of one job that no planner is using. Tests lower it.
var lanesInMemory = 1 << 17

// laneWords is how many words of a lane's record come before its name.
const laneWords = 13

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
	l.ref = b.spool.add(append(make([]byte, 8*laneWords), source...))
	b.table.put(laneID(source), entry{ref: l.ref})
	ls.bySource[l.source] = l
	return l
}

func (ls *lanes) load(r ref, source string) *Lane {
	var w [laneWords]int
	body := ls.backlog.spool.read(r).body
	for i := range min(laneWords, len(body)/8) {
		w[i] = int(binary.LittleEndian.Uint64(body[8*i:]))
	}
	l := &Lane{
		backlog: ls.backlog, source: strings.Clone(source), ref: r,
		open: w[0], pages: w[1], filed: w[2], completed: w[3], knownGood: ref(w[4]),
		waiting: waiting{fresh: queueOf(w[5:9]), retries: queueOf(w[9:])},
	}
	ls.bySource[l.source] = l
	return l
}

func (ls *lanes) store(l *Lane) {
	own := []int64{int64(l.open), int64(l.pages), int64(l.filed), int64(l.completed), int64(l.knownGood)}
	ls.backlog.spool.set(l.ref, headerSize, slices.Concat(own, wordsOf(l.waiting.fresh), wordsOf(l.waiting.retries))...)
	delete(ls.bySource, l.source)
}

func wordsOf(q queue) []int64 {
	if q.len == 0 {
		return make([]int64, 4)
	}
	return []int64{int64(q.len), int64(q.root.priority), int64(q.root.first), int64(q.root.last)}
}

func queueOf(w []int) queue {
	if w[0] == 0 {
		return queue{}
	}
	return queue{len: w[0], root: &level{priority: w[1], first: ref(w[2]), last: ref(w[3])}}
}

// evict writes back a sixteenth of the lanes, at random, once there are too many. A lane whose tasks differ
// in priority or depth does not fit its record, and stays. Any *Lane that is not attached is invalid afterwards.
func (ls *lanes) evict() {
	if len(ls.bySource) <= lanesInMemory+ls.pinned {
		return
	}
	aim := lanesInMemory - lanesInMemory/16
	for _, l := range ls.bySource {
		if len(ls.bySource) <= aim {
			break
		}
		if !l.attached && l.unfiled == nil && len(l.openAt) == 0 && l.waiting.fresh.flat() && l.waiting.retries.flat() {
			ls.store(l)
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
	return string(body[8*laneWords:]), true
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
