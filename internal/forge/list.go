package forge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

const (
	maxBackgroundCalls                   = 4
	backgroundBurst, backgroundPerSecond = 200, 25
	// backgroundDeadline bounds a background call once it has its turn. It may read many pages.
	backgroundDeadline = 15 * time.Second
	maxPages           = 50
)

var (
	// ErrNoRecord means that the record is already gone, or is another scope's.
	ErrNoRecord = errors.New("the scope has no runner record with that ID")
	// ErrNoJobList is what a forge returns that cannot list jobs with any credential.
	ErrNoJobList = Errorf(NotAllowed, "the forge has no list of a scope's jobs")

	errListChanged = Errorf(BadAnswer, "the forge's list changed while it was being read")
	errListTooLong = Errorf(NotAllowed, "the forge's list is over the limit of 2 MiB or %d pages", maxPages)
)

// Records returns the runner records that the forge lists for a scope, in order of ID. The list is never partial.
//
// It includes the records of other scopes: those above it on Forgejo, and all of them for the instance on Gitea and
// Forgejo. A record is the scope's own if its Scope equals info.Ref().
func (s *Set) Records(ctx context.Context, forgeName string, info scope.Info) ([]scope.Record, error) {
	return inBackground(ctx, s, forgeName, "records", func(ctx context.Context, d Driver) ([]scope.Record, error) {
		return d.Records(ctx, info)
	})
}

// DeleteRecord deletes one runner record. Gitea and Forgejo do so even while the runner has a job, and for the
// instance they delete any scope's record.
func (s *Set) DeleteRecord(ctx context.Context, forgeName string, in scope.Info, id int64) error {
	_, err := inBackground(ctx, s, forgeName, "delete-record", func(ctx context.Context, d Driver) (any, error) {
		return nil, d.DeleteRecord(ctx, in, id)
	})
	if errors.Is(err, ErrNotFound) {
		return ErrNoRecord
	}
	return err
}

// Jobs returns the queued and running jobs of all the repositories in a scope. The list is never partial.
func (s *Set) Jobs(ctx context.Context, forgeName string, info scope.Info) ([]scope.Job, error) {
	return inBackground(ctx, s, forgeName, "jobs", func(ctx context.Context, d Driver) ([]scope.Job, error) {
		return d.Jobs(ctx, info)
	})
}

// Page is a part of the scopes that a pattern matches. It may be empty even though more follow.
type Page struct {
	Scopes []scope.Info
	Next   Cursor // zero after the last page
}

// Scopes returns one page of the scopes that match a pattern and that the credential can see.
func (s *Set) Scopes(ctx context.Context, forgeName string, pattern scope.Pattern, at Cursor) (Page, error) {
	return inBackground(ctx, s, forgeName, "scopes", func(ctx context.Context, d Driver) (Page, error) {
		return matching(ctx, d, pattern, at)
	})
}

func matching(ctx context.Context, d Driver, pattern scope.Pattern, at Cursor) (Page, error) {
	if name, err := scope.Parse(pattern.String()); err == nil { // it has no wildcard
		info, err := d.Lookup(ctx, name, Background)
		if errors.Is(err, scope.ErrMissing) || err == nil && info.Canonical != name {
			return Page{}, nil
		}
		return Page{Scopes: []scope.Info{info}}, err
	}
	listed, next, err := d.ListScopes(ctx, pattern, at)
	if errors.Is(err, ErrForbidden) {
		err = Errorf(NotAllowed, "to list scopes, the credential needs %s", d.Rights(pattern.Level()))
	}
	return Page{slices.DeleteFunc(listed, func(i scope.Info) bool { return !pattern.Matches(i.Canonical) }), next}, err
}

// inBackground makes a call at the lowest priority. It is neither cached nor shared, and its failures do not count
// against other calls.
func inBackground[V any](
	ctx context.Context, s *Set, forgeName, kind string, send func(context.Context, Driver) (V, error),
) (none V, _ error) {
	m := s.members[forgeName]
	if m == nil {
		return none, errNoSuchForge
	}
	value, err := m.send(ctx, call{
		key: callKey{kind: kind}, priority: Background,
		send: func(ctx context.Context) (any, error) {
			if m.last(callKey{}).timeouts >= timeoutsOfForge {
				return nil, ErrTimeout // lookups go on, and will show when the forge is back
			}
			ctx, cancel := context.WithTimeout(ctx, backgroundDeadline)
			defer cancel()
			return send(ctx, m.Driver)
		},
	})
	if err != nil {
		return none, err
	}
	typed, _ := value.(V)
	return typed, nil
}

// Collect reads pages, counted from 0, until it has as many distinct items as the forge says that there are. Pages
// shift while they are read, and a record that was skipped would look deleted, so anything less is an error.
func Collect[T any](id func(T) int64, read func(page int) (items []T, total int, err error)) ([]T, error) {
	all, expected := map[int64]T{}, 0
	for page := range maxPages {
		items, total, err := read(page)
		switch {
		case errors.Is(err, ErrTooLarge):
			return nil, errListTooLong
		case err != nil:
			return nil, err
		case page > 0 && (total != expected || len(items) == 0):
			return nil, errListChanged
		}
		for _, item := range items {
			all[id(item)] = item
		}
		if expected = total; len(all) >= expected {
			return slices.SortedFunc(maps.Values(all), func(a, b T) int { return cmp.Compare(id(a), id(b)) }), nil
		}
	}
	return nil, errListTooLong
}

// RunnerList is a list of runners as GitHub sends it. Gitea uses the same form.
type RunnerList struct {
	Total   int `json:"total_count"`
	Runners []struct {
		ID              int64
		Name, Status    string
		Busy, Ephemeral bool
		Labels          []struct{ Name string }
	}
}

// Records converts the list of a scope, and also returns how many records the forge has there in all.
func (l RunnerList) Records(in scope.Ref) (records []scope.Record, total int, err error) {
	if l.Runners == nil {
		return nil, 0, ErrNotAPI
	}
	for _, r := range l.Runners {
		record := scope.Record{ID: r.ID, Name: r.Name, Status: scope.Online, Ephemeral: r.Ephemeral, Scope: in}
		if r.Busy { // GitHub can call a runner offline while it has a job
			record.Status = scope.Busy
		} else if r.Status == "offline" {
			record.Status = scope.Offline
		}
		for _, label := range r.Labels {
			record.Labels = append(record.Labels, label.Name)
		}
		records = append(records, record)
	}
	return records, l.Total, nil
}
