package journal

import (
	"encoding/json"

	"github.com/heed/heed/pkg/tasks"
)

// A Shape says by which rules a page's records were made. A table takes its types from it, and a
// comparison of two runs learns from it what may be compared.
type Shape struct {
	// Key is record_key. Without one, a record is known by its id if ByID is set, and else by its task.
	Key  []string `json:"key,omitempty"`
	ByID bool     `json:"by_id,omitempty"`
	// Rows says that the page lists records, and is not one itself.
	Rows   bool         `json:"rows,omitempty"`
	Fields []FieldShape `json:"fields"`
}

// A FieldShape stands for one rule of extract. Its keys are short since every page repeats them.
type FieldShape struct {
	Name string `json:"n"`
	// Sample is a value of the field's type, in which null stands for what only the page can tell.
	// An object with the one key "" stands for pairs with any keys.
	Sample json.RawMessage `json:"s,omitempty"`
	// Place is a digest of where the value is found, and Form of what is then done to it. Both are 0 if unknown.
	Place uint32 `json:"p,omitempty"`
	Form  uint32 `json:"f,omitempty"`
}

// A Mark is the greatest value that a field has had in the records of one listed request.
type Mark struct {
	Field string          `json:"field"`
	Value json.RawMessage `json:"value,omitempty"`
}

// A Watermarked ties a task to the listed request with a watermark that led to it, or that it is.
type Watermarked struct {
	// Request is the id of that request as it was listed, without its mark.
	Request tasks.ID `json:"request"`
	Field   string   `json:"field"`
	// Sent says that the request carried a value, so that finding little or nothing is normal.
	Sent bool `json:"sent,omitempty"`
}
