package dashboard

import (
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

// A todo is something for a person to do, and the command for it, if there is one.
type todo struct{ Text, Command string }

// cure says what to do about an incident's kind or a wait's code, in one of the jobs that it holds up.
// It is empty where waiting is all that is needed.
func (s *server) cure(code, source, job string) todo {
	resume := func(text string) todo {
		if s.Dir != "" { // the command changes the state folder, which a run reads as it starts
			text += " Stop the run first, and start it again afterwards."
		}
		return todo{text, view.Command("source", "resume", source)}
	}
	switch code {
	case "paused_by_operator":
		return resume("It stays paused until it is resumed.")
	case journal.ChangeBlocked:
		return resume("It is probed after each cooldown. If you have mended the cause, probe it now.")
	case journal.ChangeAuthFailed:
		return resume("Mend the credential, then try it again.")
	case journal.ChangeContract:
		return todo{"Read the evidence. If the site has changed, change the source's expect.", s.explain(job, "--source", source)}
	case "throttled", journal.ChangeQuarantine, "no_healthy_route":
		return todo{"The diagnosis may name a setting.", s.explain(job, "--source", source)}
	case status.NoWorkers:
		return todo{Text: "Start a worker with the scheduler's --redis and --store."}
	case status.StoreFull:
		if s.Dir != "" {
			return todo{Text: "Make room on the delivery's disk."}
		}
		return todo{"Make room in the store, or delete a finished job.", view.Command("delete", "JOB")}
	}
	return todo{}
}

// explain is the command that explains something of a job, or empty if no job is known.
func (s *server) explain(job string, what ...string) string {
	args := append([]string{"explain"}, what...)
	switch {
	case s.Dir != "":
		return view.Command(append(args, "--out", s.Dir)...)
	case job != "":
		return view.Command(append(args, "--job", job)...)
	}
	return ""
}

// next is what is left to do with a job.
func (s *server) next(j status.Job) (todos []todo) {
	switch {
	case s.Dir != "" && j.Failed > 0:
		return []todo{{Text: "Once the run has ended, the same command with --retry-failed tries the failed tasks again."}}
	case s.Dir != "":
		return nil
	case j.Failed > 0 && j.State != status.Cancelled:
		todos = append(todos, todo{"Once their cause is mended, try the failed tasks again.", view.Command("retry", j.Name)})
	}
	return append(todos, todo{"Download the delivery as it stands.", view.Command("export", j.Name, "--out", j.Name)})
}

// A wait is a status.Wait with what to do about it.
type wait struct {
	status.Wait
	Todo todo
}

func (s *server) waits(j status.Job) (waits []wait) {
	if j.Stalled != nil {
		waits = append(waits, wait{*j.Stalled, s.cure(j.Stalled.Code, "", j.Name)})
	}
	for _, w := range j.Waits {
		waits = append(waits, wait{w, s.cure(w.Code, w.Source, j.Name)})
	}
	return waits
}
