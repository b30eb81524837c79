package forgetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"

	"runnergate.io/runnergate/internal/scope"
)

type job struct {
	id      int64
	in      *entity
	labels  []string
	running bool
}

// SetVersion makes the fake another release, such as "11.0.3". Before 15 it has no routes for runner records.
func (f *Forgejo) SetVersion(release string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release = release
}

// AddJob gives a repository a job that is waiting or running.
func (f *Forgejo) AddJob(fullName string, running bool, labels ...string) error {
	return f.change(fullName, func(t *entity) {
		f.lastID++
		f.jobs = append(f.jobs, job{id: f.lastID, in: t, labels: labels, running: running})
	})
}

func (f *Forgejo) routeRunners(mux *http.ServeMux) {
	for _, root := range []string{"/repos/{owner}/{repo}", "/orgs/{org}", "/user", "/admin"} {
		path := " /api/v1" + root + "/actions/runners"
		mux.Handle("GET"+path, f.managing(root, f.listRunners))
		mux.Handle("GET"+path+"/jobs", f.managing(root, f.listJobs))
		mux.Handle("DELETE"+path+"/{runner}", f.managing(root, f.deleteRunner))
	}
}

// managing passes on the scope of a route, in place of the caller, if the caller may manage its runners.
func (f *Forgejo) managing(root string, next forgejoHandler) http.Handler {
	return f.signedIn(func(w http.ResponseWriter, r *http.Request, caller *entity) {
		switch {
		case version.MustParseGeneric(f.release).Major() < 15:
			http.NotFound(w, r)
		case caller == nil:
			f.fail(w, http.StatusUnauthorized, "token is required")
		case root == "/user":
			next(w, r, caller)
		case root == "/admin" && isAdmin(caller):
			next(w, r, f.instance)
		case root == "/admin":
			f.fail(w, http.StatusForbidden, "user should be the site admin")
		default:
			if t := f.find(w, r, caller); t != nil && t.inactive {
				f.notFound(w)
			} else if t != nil {
				next(w, r, t)
			}
		}
	})
}

// covers reports whether inner is outer, or lies below it.
func (f *Forgejo) covers(outer, inner *entity) bool {
	return outer == inner || outer == f.instance ||
		inner != f.instance && outer.kind != repository && outer.owner() == inner.owner()
}

func (f *Forgejo) listRunners(w http.ResponseWriter, r *http.Request, t *entity) {
	list := f.listRecords(func(runner *record) bool {
		return runner.of == t || r.FormValue("visible") == "true" && (t == f.instance || f.covers(runner.of, t))
	}, forgejoRunner)
	w.Header().Set("X-Total-Count", strconv.Itoa(len(list)))
	if r.Form.Has("page") {
		list = pageOf(r, list, "limit", 30, 50)
	}
	reply(w, http.StatusOK, list)
}

func forgejoRunner(r *record) object {
	ownerID, repoID := r.of.id, int64(0)
	if r.of.kind == repository {
		ownerID, repoID = 0, r.of.id
	}
	status := map[scope.RunnerStatus]string{scope.Online: "idle", scope.Busy: "active"}[r.Status]
	return object{
		"id": r.ID, "uuid": r.uuid, "name": r.Name, "owner_id": ownerID, "repo_id": repoID,
		"status": cmp.Or(status, "offline"), "labels": r.Labels, "ephemeral": r.Ephemeral,
	}
}

func (f *Forgejo) deleteRunner(w http.ResponseWriter, r *http.Request, t *entity) {
	if !f.deleteRecord(r, func(runner *record) bool { return runner.of == t || t == f.instance }) {
		f.notFound(w)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (f *Forgejo) listJobs(w http.ResponseWriter, _ *http.Request, t *entity) {
	var list []object // null when it is empty, as Forgejo's is
	for _, j := range f.jobs {
		status := "waiting"
		if j.running {
			status = "running"
		}
		if f.exists(j.in) && f.covers(t, j.in) {
			list = append(list, object{"id": j.id, "repo_id": j.in.id, "runs_on": j.labels, "status": status})
		}
	}
	reply(w, http.StatusOK, list)
}

func (f *Forgejo) register(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Token, Name string
		Labels      []string
		Ephemeral   bool
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || f.holder(request.Token) == nil {
		reply(w, http.StatusBadRequest, object{"code": "invalid_argument", "message": "runner registration token not found"})
		return
	}
	runner := &record{
		Record: scope.Record{Name: request.Name, Labels: request.Labels, Ephemeral: request.Ephemeral},
		of:     f.holder(request.Token), uuid: rand.Text(), secret: rand.Text(),
	}
	id := strconv.FormatInt(f.addRecord(runner), 10)
	reply(w, http.StatusOK, object{"runner": object{"id": id, "uuid": runner.uuid, "token": runner.secret}})
}

func (f *Forgejo) updateLog(w http.ResponseWriter, r *http.Request) {
	known := slices.ContainsFunc(f.records, func(runner *record) bool {
		return runner.uuid != "" && runner.uuid == r.Header.Get("X-Runner-Uuid") &&
			runner.secret == r.Header.Get("X-Runner-Token") && f.alive(runner.of)
	})
	switch {
	case r.Header.Get("Content-Type") != "application/json":
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case !known:
		reply(w, http.StatusUnauthorized, object{"code": "unauthenticated", "message": "unregistered runner"})
	default:
		reply(w, http.StatusInternalServerError,
			object{"code": "internal", "message": "get task: task with id 0: resource does not exist"})
	}
}
