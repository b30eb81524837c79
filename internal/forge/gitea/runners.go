package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// rememberFor is how long the server's version, and the way to act as a user, are reused for listing.
const rememberFor = 10 * time.Minute

type remembered struct {
	value string
	at    time.Time
}

// operation is something that not every version or credential can do.
type operation struct {
	name           string
	access         string // the prefix of the token scope
	gitea, forgejo string // the first versions that have it
}

var (
	listRunners  = operation{"list runners", "read", "1.24", "15.0"}
	deleteRunner = operation{"delete a runner", "write", "1.24", "15.0"}
	// Some earlier versions of Forgejo have the route, but list only the jobs for labels that the caller names.
	listJobs = operation{"list jobs", "read", "1.25", "15.0"}
)

// Records implements forge.Driver.
func (c *Client) Records(ctx context.Context, info scope.Info) (records []scope.Record, err error) {
	err = c.run(ctx, listRunners, info, func(s session, root string) error {
		read := s.giteaRecords
		if c.product == scope.Forgejo {
			read = s.forgejoRecords
		}
		records, err = forge.Collect(func(r scope.Record) int64 { return r.ID },
			func(page int) ([]scope.Record, int, error) { return read(ctx, info, root, page) })
		return err
	})
	return records, err
}

// paging leaves the page out at first. The whole list then comes at once, whereas pages have no stable order.
func paging(page int) string {
	if page == 0 {
		return ""
	}
	return fmt.Sprintf("&page=%d&limit=%d", page, pageSize)
}

func (s session) giteaRecords(ctx context.Context, in scope.Info, root string, page int) ([]scope.Record, int, error) {
	var list forge.RunnerList
	if _, err := s.call(ctx, http.MethodGet, root+"/actions/runners?"+paging(page), &list); err != nil {
		return nil, 0, err
	}
	if in.Canonical.Level == scope.Instance { // that list has every scope's records, and does not say whose
		return list.Records(scope.Ref{})
	}
	return list.Records(in.Ref())
}

var forgejoStatus = map[string]scope.RunnerStatus{"offline": scope.Offline, "active": scope.Busy}

func (s session) forgejoRecords(ctx context.Context, _ scope.Info, root string, page int) ([]scope.Record, int, error) {
	var list []struct {
		ID           int64
		Name, Status string
		Labels       []string
		Ephemeral    bool
		OwnerID      int64 `json:"owner_id"`
		RepoID       int64 `json:"repo_id"`
	}
	response, err := s.call(ctx, http.MethodGet, root+"/actions/runners?visible=true"+paging(page), &list)
	total, malformed := strconv.Atoi(response.Header.Get("X-Total-Count"))
	if err != nil || list == nil || malformed != nil {
		return nil, 0, cmp.Or(err, forge.ErrNotAPI)
	}
	records := make([]scope.Record, len(list))
	for i, r := range list {
		registered := scope.Ref{Level: scope.Instance}
		if r.RepoID != 0 {
			registered = scope.Ref{Level: scope.Repository, ID: r.RepoID}
		} else if r.OwnerID != 0 {
			registered = scope.Ref{Level: scope.Owner, ID: r.OwnerID}
		}
		records[i] = scope.Record{
			ID: r.ID, Name: r.Name, Status: cmp.Or(forgejoStatus[r.Status], scope.Online),
			Labels: r.Labels, Ephemeral: r.Ephemeral, Scope: registered,
		}
	}
	return records, total, nil
}

// DeleteRecord implements forge.Driver.
func (c *Client) DeleteRecord(ctx context.Context, in scope.Info, id int64) error {
	return c.run(ctx, deleteRunner, in, func(s session, root string) error {
		_, err := s.call(ctx, http.MethodDelete, fmt.Sprint(root, "/actions/runners/", id), nil)
		return err
	})
}

// Jobs implements forge.Driver.
func (c *Client) Jobs(ctx context.Context, info scope.Info) (jobs []scope.Job, err error) {
	err = c.run(ctx, listJobs, info, func(s session, root string) error {
		read := s.giteaJobs
		if c.product == scope.Forgejo {
			read = s.forgejoJobs
		}
		jobs, err = forge.Collect(func(j scope.Job) int64 { return j.ID },
			func(page int) ([]scope.Job, int, error) { return read(ctx, root, page) })
		return err
	})
	return jobs, err
}

func (s session) giteaJobs(ctx context.Context, root string, page int) (jobs []scope.Job, total int, err error) {
	var list struct {
		Total int `json:"total_count"`
		Jobs  []struct {
			ID       int64
			Status   string
			Labels   []string
			Created  time.Time `json:"created_at"`
			RunnerID int64     `json:"runner_id"`
		}
	}
	_, err = s.call(ctx, http.MethodGet, root+"/actions/jobs?status=queued&status=in_progress"+paging(page), &list)
	if err != nil || list.Jobs == nil {
		return nil, 0, cmp.Or(err, forge.ErrNotAPI)
	}
	for _, j := range list.Jobs {
		jobs = append(jobs, scope.Job{
			ID: j.ID, Labels: j.Labels, Running: j.Status != "queued", Created: s.Local(j.Created), RunnerID: j.RunnerID,
		})
	}
	return jobs, list.Total, nil
}

// forgejoJobs reads a list that has no pages, and is null when it is empty.
func (s session) forgejoJobs(ctx context.Context, root string, _ int) (jobs []scope.Job, total int, err error) {
	var list []struct {
		ID     int64
		Status string
		RunsOn []string `json:"runs_on"`
	}
	_, err = s.call(ctx, http.MethodGet, root+"/actions/runners/jobs", &list)
	for _, j := range list {
		jobs = append(jobs, scope.Job{ID: j.ID, Labels: j.RunsOn, Running: j.Status != "waiting"})
	}
	return jobs, len(jobs), err
}

// run does an operation in a scope. If the server or the credential cannot do it, the error says what is lacking.
func (c *Client) run(ctx context.Context, op operation, in scope.Info, work func(s session, root string) error) error {
	s := c.session()
	if err := s.checkVersion(ctx, op); err != nil {
		return err
	}
	s, root, err := s.pathFor(ctx, op, in)
	if err == nil {
		err = work(s, root)
	}
	switch forbidden := errors.Is(err, forge.ErrForbidden); {
	case in.ActionsOff && (forbidden || errors.Is(err, forge.ErrNotFound)):
		return forge.Errorf(forge.NotAllowed, "to %s, Actions must be turned on for the repository", op.name)
	case forbidden, errors.Is(err, errOtherUser):
		return forge.Errorf(forge.NotAllowed, "to %s, the credential needs %s:%s", op.name, op.access, tokenScope(in))
	}
	return err
}

func tokenScope(in scope.Info) string {
	switch {
	case in.Canonical.Level == scope.Repository:
		return "repository, from the repository's owner or a site admin"
	case in.Canonical.Level == scope.Instance:
		return "admin, from a site admin"
	case in.IsUser:
		return "user, from that user or a site admin"
	}
	return "organization, from an owner of the organisation or a site admin"
}

// checkVersion assumes that a version which is not a number is a recent development build.
func (s session) checkVersion(ctx context.Context, op operation) error {
	known, _ := s.recent.GetIfPresent("version")
	if time.Since(known.at) >= rememberFor {
		text, err := s.version(ctx)
		if err != nil {
			return err
		}
		known = remembered{text, time.Now()}
		s.recent.Set("version", known)
	}
	first := op.gitea
	if s.product == scope.Forgejo {
		first = op.forgejo
	}
	if v, err := version.ParseGeneric(known.value); err == nil && v.LessThan(version.MustParseGeneric(first)) {
		return forge.Errorf(forge.NotAllowed, "to %s, the server must be %s %s or later", op.name, s.product, first)
	}
	return nil
}

// pathFor is runnersPath, except that a list reuses a recent confirmation of the user.
func (s session) pathFor(ctx context.Context, op operation, in scope.Info) (_ session, root string, err error) {
	if !in.IsUser || op == deleteRunner {
		return s.runnersPath(ctx, in)
	}
	key := fmt.Sprint(s.token, " ", in.Canonical, " ", in.ID)
	if known, _ := s.recent.GetIfPresent(key); time.Since(known.at) < rememberFor {
		s.sudo = known.value
		return s, "/user", nil
	}
	if s, root, err = s.runnersPath(ctx, in); err == nil {
		s.recent.Set(key, remembered{s.sudo, time.Now()})
	}
	return s, root, err
}
