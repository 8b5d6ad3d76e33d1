package dashboard

import (
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

// A todo is something for a person to do, with the buttons and the command for it, if there are any.
type todo struct {
	Text, Command string
	Buttons       []button
}

// buttons leaves them out for a reader who cannot act.
func (f frame) buttons(buttons ...button) []button {
	if !f.CanAct {
		return nil
	}
	return buttons
}

// advise says what to do about an incident's kind or a wait's code, in one of the jobs that it holds up.
func (f frame) advise(code, source, job string) todo {
	t := todo{Text: status.Advice(code)}
	switch code {
	case status.PausedByOperator, journal.ChangeBlocked, journal.ChangeAuthFailed:
		t.Command, t.Buttons = f.OnFleet("source", "resume", source), f.buttons(button{Action: "resume", Label: "Resume", Source: source})
	case journal.ChangeCircuitOpen:
		t.Buttons = f.buttons(button{Action: "resume", Label: "Probe now", Source: source})
	case journal.ChangeContract, journal.ChangeQuarantine, status.Throttled, status.NoHealthyRoute:
		t.Command = f.Explain(job, "--source", source)
	case status.JobDamaged:
		t.Command = f.OnFleet("delete", job)
	case status.StoreFull:
		t.Command = f.OnFleet("jobs")
	}
	return t
}

// next is what can be done with a job. One that is compared with an earlier run has changes to download too.
func (f frame) next(j status.Job, compared bool) (todos []todo) {
	if j.State == status.Damaged {
		return []todo{f.advise(status.JobDamaged, "", j.Name)}
	}
	if j.Failed > 0 && j.State != status.Cancelled {
		todos = append(todos, todo{
			"Once you have fixed what made them fail, try the failed tasks again.", f.OnFleet("retry", j.Name),
			f.buttons(button{Action: "retry", Label: "Retry the failed tasks", Job: j.Name}),
		})
	}
	var files []button
	for _, file := range downloads {
		if compared || file != delivery.ChangesTableFile {
			files = append(files, downloadButton(j.Name, file))
		}
	}
	if export := f.OnFleet("export", j.Name, "--out", j.Name); export != "" || f.CanAct {
		todos = append(todos, todo{"Download the results as they stand. The zip has every table and the report, but no bodies.", export, f.buttons(files...)})
	}
	if j.State == status.Running && f.CanAct {
		todos = append(todos, todo{Buttons: []button{{Action: "cancel", Label: "Cancel the job…", Job: j.Name}}})
	}
	return todos
}

// controls is what can be done with a source.
func (f frame) controls(source string, paused bool) todo {
	buttons := []button{{Action: "pause", Label: "Pause", Source: source}, {Action: "forget", Label: "Forget what was learned…", Source: source}}
	if paused { // its card has the button that resumes it
		buttons = buttons[1:]
	}
	return todo{Buttons: f.buttons(buttons...)}
}

// A wait is a status.Wait with what to do about it.
type wait struct {
	status.Wait
	Example example
	Todo    todo
}

// An example is a failed request, with the link to its trace if it has one.
type example struct {
	status.Sample
	Trace string
}

func (f frame) example(s status.Sample) example {
	return example{s, status.TraceLink(f.traceURL, s.TraceID)}
}

func (f frame) wait(w *status.Wait, job string) *wait {
	if w == nil {
		return nil
	}
	return &wait{*w, f.example(w.Sample), f.advise(w.Code, w.Cause(), job)}
}

func (f frame) waits(j status.Job) (waits []*wait) {
	if j.Stalled != nil {
		waits = append(waits, f.wait(j.Stalled, j.Name))
	}
	for _, w := range j.Waits {
		waits = append(waits, f.wait(&w, j.Name))
	}
	return waits
}
