package audit

import "github.com/heed/heed/internal/record/journal"

// CodeListIncomplete is the code of the warning that a job has only part of its list.
const CodeListIncomplete = "list_incomplete"

// ListIncomplete is the warning of a job that has not been sealed.
func ListIncomplete() journal.Warning {
	return journal.Warning{
		Code: CodeListIncomplete, Count: 1,
		Reason: "the list has not been read to its end, so the counts leave out the rest of it. Run or submit the whole list again",
	}
}
