package scope

import "time"

// RunnerStatus is what a forge says of a registered runner.
type RunnerStatus string

// The statuses. On Gitea and Forgejo they only show recent calls: a runner that holds a job can have any of them.
const (
	Online  RunnerStatus = "online"
	Busy    RunnerStatus = "busy"
	Offline RunnerStatus = "offline"
)

// Connected reports whether the forge has heard from the runner lately.
func (s RunnerStatus) Connected() bool { return s == Online || s == Busy }

// Record is a forge's entry for a registered runner. The runner chose Name and Labels, so they may hold any text.
type Record struct {
	ID        int64
	Name      string // not unique on Gitea and Forgejo
	Status    RunnerStatus
	Labels    []string
	Ephemeral bool
	Scope     Ref // where it is registered; zero if the forge does not say
}

// Ref identifies a scope by its level and the forge's ID, which is 0 for the instance and for an enterprise.
type Ref struct {
	Level Level
	ID    int64
}

// Ref returns the reference by which records name this scope.
func (i Info) Ref() Ref { return Ref{Level: i.Canonical.Level, ID: i.ID} }

// Job is a job that is queued or in progress.
type Job struct {
	ID       int64
	Labels   []string  // that its runner must have
	Running  bool      // it is queued otherwise
	Created  time.Time // by the local clock; zero on Forgejo, which does not say
	RunnerID int64     // the ID of its runner's record; 0 while it is queued, and always on Forgejo
}

// Deprecation is when a forge stops serving one version of its runner.
// A zero time means that no date is set.
type Deprecation struct {
	Registration time.Time // from then on, it cannot register
	Runtime      time.Time // from then on, it is given no jobs
}
