// Package cron says when a cron line is next due in a time zone.
//
// A line that names hours follows the clock on the wall, and is due once for each time that it names:
// a time that a clock change skips is due at the change, and one that it repeats is due the first
// time round. A line for every hour follows the time that passes.
package cron

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	robfig "github.com/robfig/cron/v3"
)

const (
	example  = `such as "0 3 * * *" (minute, hour, day of the month, month, day of the week), @daily or "@every 6h"`
	maxLine  = 200
	allHours = 1<<24 - 1
)

// A Schedule is a cron line in a zone.
type Schedule struct {
	ticks robfig.Schedule
	zone  *time.Location
	// onWall says that ticks works on wall-clock times, written as if they were UTC.
	onWall bool
}

// Parse reads a line of five fields, or a descriptor such as @daily. An empty zone is UTC.
func Parse(line, zone string) (Schedule, error) {
	location, err := time.LoadLocation(cmp.Or(zone, "UTC"))
	if err != nil || zone == "Local" {
		return Schedule{}, fmt.Errorf("%.60q is no time zone: want a name such as Europe/Berlin, America/New_York or UTC", zone)
	}
	ticks, err := parseLine(line)
	if err != nil {
		return Schedule{}, fmt.Errorf("%.60q is no cron line: %w. Want one %s", line, err, example)
	}
	s := Schedule{ticks: ticks, zone: location}
	if fields, ok := ticks.(*robfig.SpecSchedule); ok {
		s.onWall, fields.Location = fields.Hour&allHours != allHours, location
		if s.onWall {
			fields.Location = time.UTC
		}
	}
	if s.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, fmt.Errorf("the cron line %q names a day that never comes. Want one %s", line, example)
	}
	return s, nil
}

// sundayAsSeven finds a day of the week, or the end of a range, that is written 7 as crontab allows.
var sundayAsSeven = regexp.MustCompile(`^(?:([0-6])-)?7$`)

func parseLine(line string) (robfig.Schedule, error) {
	fields := strings.Fields(line)
	switch {
	case len(line) > maxLine:
		return nil, fmt.Errorf("it is longer than %d characters", maxLine)
	case strings.Contains(line, "="):
		return nil, errors.New("the time zone is given apart from the line")
	case len(fields) == 2 && fields[0] == "@every":
		if every, err := time.ParseDuration(fields[1]); err == nil && every < time.Second {
			return nil, errors.New("the shortest interval is 1s")
		}
	case len(fields) == 5:
		days := strings.Split(fields[4], ",")
		for i, day := range days {
			if found := sundayAsSeven.FindStringSubmatch(day); found != nil && found[1] != "" {
				days[i] = found[1] + "-6,0"
			} else if found != nil {
				days[i] = "0"
			}
		}
		fields[4] = strings.Join(days, ",")
	}
	return robfig.ParseStandard(strings.Join(fields, " "))
}

// Next returns the first tick after t, in UTC.
func (s Schedule) Next(t time.Time) time.Time {
	if !s.onWall {
		return s.ticks.Next(t).UTC()
	}
	for wall := s.ticks.Next(s.wall(t)); !wall.IsZero(); wall = s.ticks.Next(wall) {
		if tick := s.firstReaching(wall); tick.After(t) {
			return tick
		}
	}
	return time.Time{}
}

// wall is what the zone's clocks show at t.
func (s Schedule) wall(t time.Time) time.Time {
	_, offset := t.In(s.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReaching returns the first moment at which the zone's clocks show wall, or jump past it.
func (s Schedule) firstReaching(wall time.Time) time.Time {
	// It goes through the zone's periods, from a moment that is too early under any offset.
	for from := wall.Add(-24 * time.Hour); ; {
		_, end := from.In(s.zone).ZoneBounds()
		switch reached := from.Add(wall.Sub(s.wall(from))); {
		case reached.Before(from):
			return from.UTC()
		case !end.After(from) || reached.Before(end): // a period with no end has a zero one
			return reached.UTC()
		}
		from = end
	}
}
