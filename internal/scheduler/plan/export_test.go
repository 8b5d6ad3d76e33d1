package plan

// InMemory counts the job's tasks that are items.
func (j *Job) InMemory() int { return len(j.items) }
