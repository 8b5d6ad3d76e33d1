package api

import "time"

// A Spec asks for a job.
type Spec struct {
	Name     string    `json:"name"`
	Rules    string    `json:"rules,omitzero"` // YAML
	Since    string    `json:"since,omitzero"` // the index of an earlier delivery
	Deadline time.Time `json:"deadline,omitzero"`
	Priority *int      `json:"priority,omitzero"`
}

// A Page is part of a list. Next, unless empty, is the value of "after" that gives the next part.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero"`
}

// Added says what a request's input held.
type Added struct {
	Rows    int      `json:"rows"`
	Notices []string `json:"notices,omitempty"` // the first few, such as of skipped headings
}

// Retried counts the tasks that were given another round.
type Retried struct {
	Retried int `json:"retried"`
}

// StoreInfo says where the store is. An object's URL is URL followed by its key.
type StoreInfo struct {
	URL string `json:"url"`
}

// An Object is one of a job's objects. Its key leaves out the job's own prefix.
type Object struct {
	Key  string `json:"key"`
	Size int64  `json:"size"`
}
