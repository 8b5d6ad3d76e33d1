package plan

// InMemory counts the job's tasks that are items.
func (j *Job) InMemory() int { return len(j.items) }

// ActiveSources counts those in memory.
func (p *Planner) ActiveSources() int { return len(p.sources.byName) }
