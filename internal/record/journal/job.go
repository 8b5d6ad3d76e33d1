package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// Format is the version of a job's record that this release writes. Format 1 has no Extent and no checkpoints.
const Format = 2

const (
	namesPrefix    = "names/"
	deletingPrefix = "deleting/"
)

// Counts reconciles tasks: Discovered is the sum of the other four.
type Counts struct {
	Discovered int `json:"discovered"`
	Completed  int `json:"completed"`
	Failed     int `json:"failed"`
	Excluded   int `json:"excluded"`
	Deferred   int `json:"deferred"`
}

// Add counts n more tasks with an outcome. A negative n takes them away.
func (c *Counts) Add(o tasks.Outcome, n int) {
	c.Discovered += n
	switch o {
	case tasks.Completed:
		c.Completed += n
	case tasks.Failed:
		c.Failed += n
	case tasks.Excluded:
		c.Excluded += n
	default:
		c.Deferred += n
	}
}

// A Job is what is known of a job without replaying it.
type Job struct {
	Format    int       `json:"format"` // set by SaveJob
	Name      string    `json:"name"`
	Nonce     string    `json:"nonce,omitzero"` // tells it from a deleted job of the same name
	Created   time.Time `json:"created,omitzero"`
	Deadline  time.Time `json:"deadline,omitzero"`
	Finished  time.Time `json:"finished,omitzero"`
	Rules     string    `json:"rules,omitzero"`
	Since     string    `json:"since,omitzero"`     // names the earlier delivery that it refreshes; see package earlier
	Schedule  string    `json:"schedule,omitzero"`  // that started it, if one did
	Priority  int       `json:"priority,omitzero"`  // at a source that jobs share, the higher goes first
	Receiving bool      `json:"receiving,omitzero"` // more input is on its way
	Cancelled bool      `json:"cancelled,omitzero"`
	Counts    Counts    `json:"counts"` // as of the last save
	Attempts  int       `json:"attempts,omitzero"`
	// Warnings are as of when it finished. The pointer keeps a Job comparable.
	Warnings   *[]Warning  `json:"warnings,omitempty"`
	Comparison *Comparison `json:"comparison,omitzero"` // the latest
	Extent     *Extent     `json:"extent,omitzero"`     // as of the last save
}

// A Comparison is what was found when a job that had ended was compared with the run before it.
type Comparison struct {
	// Finished is that of the job at the time. A retry makes the job end again, and its comparison out of date.
	Finished      time.Time     `json:"finished"`
	RecordChanges RecordChanges `json:"record_changes"`
	Warnings      []Warning     `json:"warnings,omitempty"` // the job's own, and those that only comparing can find
}

// RecordChanges counts a run's records by what became of them since the run before.
type RecordChanges struct {
	New        int `json:"new"`
	Changed    int `json:"changed"`
	Gone       int `json:"gone"`
	Unchanged  int `json:"unchanged"`
	Unverified int `json:"unverified"`
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9_-])?$`)

// ValidName accepts the names that are safe in a key, a file name and a URL.
func ValidName(name string) error {
	if len(name) > 128 || !namePattern.MatchString(name) {
		return fmt.Errorf("invalid job name %.140q: use up to 128 letters, digits, dots, dashes and underscores, "+
			"with a letter or digit first and no dot last", name)
	}
	return nil
}

// Prefix starts every key that a reader of the job needs.
func Prefix(job string) string { return "jobs/" + job + "/" }

func jobKey(job string) string { return Prefix(job) + "job.json" }

// SaveJob writes a job's record. A new job is saved before anything else of it is written.
func SaveJob(ctx context.Context, s store.Store, j Job) error {
	if err := ValidName(j.Name); err != nil {
		return err
	}
	if err := saveJob(ctx, s, j); err != nil {
		return fmt.Errorf("save job %s: %w", j.Name, err)
	}
	return nil
}

func saveJob(ctx context.Context, s store.Store, j Job) error {
	switch listed, err := store.Has(ctx, s, namesPrefix+j.Name); {
	case err != nil:
		return err
	case listed:
		return putJob(ctx, s, j)
	}
	// What an interrupted DeleteJob left must not pass for this job's history.
	interrupted, err := store.Has(ctx, s, deletingPrefix+j.Name)
	if interrupted {
		err = DeleteJob(ctx, s, j.Name)
	}
	if err != nil {
		return err
	}
	if err := putJob(ctx, s, j); err != nil {
		return err
	}
	return Relist(ctx, s, j.Name)
}

// UpdateJob is SaveJob for a job that is known to exist, which saves a request to the store.
func UpdateJob(ctx context.Context, s store.Store, j Job) error {
	if err := putJob(ctx, s, j); err != nil {
		return fmt.Errorf("save job %s: %w", j.Name, err)
	}
	return nil
}

func putJob(ctx context.Context, s store.Store, j Job) error {
	j.Format = Format
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return store.PutBytes(ctx, s, jobKey(j.Name), data)
}

// LoadJob reads a job's record. It fails with store.ErrNotFound if there is none,
// and with a *store.FormatError if a newer release wrote it.
func LoadJob(ctx context.Context, from store.Reader, name string) (Job, error) {
	if err := ValidName(name); err != nil {
		return Job{}, err
	}
	data, err := store.ReadAll(ctx, from, jobKey(name))
	if err != nil {
		return Job{}, fmt.Errorf("load job %s: %w", name, err)
	}
	var j Job
	err = json.Unmarshal(data, &j)
	if j.Format > Format { // which also explains any field that did not fit
		return Job{}, &store.FormatError{What: "job " + name, Found: j.Format, Known: Format}
	}
	if err == nil && j.Name != name {
		err = fmt.Errorf("it names the job %.140q", j.Name)
	}
	if err != nil {
		return Job{}, &store.DamageError{Key: jobKey(name), Err: err}
	}
	return j, nil
}

// Names lists the jobs in order. Its cost does not depend on their size.
func Names(ctx context.Context, from store.Reader) ([]string, error) {
	return marked(ctx, from, namesPrefix)
}

// marked lists the names that have a mark under a prefix.
func marked(ctx context.Context, from store.Reader, prefix string) (names []string, _ error) {
	for key, err := range from.List(ctx, prefix) {
		if err != nil {
			return nil, fmt.Errorf("list jobs: %w", err)
		}
		names = append(names, strings.TrimPrefix(key, prefix))
	}
	return names, nil
}

// DeleteJob removes all of a job. If it is interrupted, the job is either whole or gone from
// Names; the rest is then its Remains, which the next DeleteJob or SaveJob of that name removes.
//
// Deleting is the way to make room, so on a full store it does without the mark that tells of Remains. The job
// then leaves Names last: if it is interrupted, it is damaged, and can be deleted again.
func DeleteJob(ctx context.Context, s store.Store, name string) error {
	if err := ValidName(name); err != nil {
		return err
	}
	unlist := func() error { return s.Delete(ctx, namesPrefix+name) }
	deleteRecord := func() error { return s.Delete(ctx, jobKey(name)) }
	deleteRest := func() error { return s.DeleteAll(ctx, Prefix(name)) }
	unmark := func() error { return s.Delete(ctx, deletingPrefix+name) }

	steps := []func() error{unlist, deleteRecord, deleteRest, unmark}
	if err := store.PutBytes(ctx, s, deletingPrefix+name, nil); store.Full(err) {
		steps = []func() error{deleteRecord, deleteRest, unlist, unmark}
	} else if err != nil {
		return fmt.Errorf("delete job %s: %w", name, err)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("delete job %s: %w", name, err)
		}
	}
	return nil
}

// Claim records that an unsafe request is about to be sent. It fails with store.ErrExists if this hop of
// this attempt was claimed by another, and so may have been sent. After any other error, the same claimant may ask again.
func Claim(ctx context.Context, s store.Store, job string, id tasks.ID, attempt, hop int, claimant string) error {
	if err := ValidName(job); err != nil {
		return err
	}
	key := fmt.Sprintf("%sclaims/%s-%d-%d", Prefix(job), id, attempt, hop)
	if err := s.Create(ctx, key, []byte(claimant)); !errors.Is(err, store.ErrExists) {
		return err
	}
	holder, err := store.ReadAll(ctx, s, key)
	if err == nil && string(holder) != claimant {
		return fmt.Errorf("claim %s: %w", key, store.ErrExists)
	}
	return err
}
