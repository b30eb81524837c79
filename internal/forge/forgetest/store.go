package forgetest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

type kind uint8

const (
	repository kind = iota
	organisation
	user
	enterprise
)

// entity is a repository, an owner or an enterprise. All of them are private.
type entity struct {
	kind     kind
	id       int64
	name     string // "owner/repo", "owner" or "enterprises/name"
	created  time.Time
	archived bool
	inactive bool // Actions is off
}

func (t *entity) owner() string {
	if t.kind != repository {
		return strings.ToLower(t.name)
	}
	owner, _, _ := strings.Cut(strings.ToLower(t.name), "/")
	return owner
}

// store is what exists on a fake. Its methods match those of the real Gitea's fixture.
type store struct {
	mu       sync.Mutex
	offset   time.Duration
	lastID   int64
	entities map[string]*entity // by lower-case name
	moved    map[string]*entity // by former name

	instance *entity // nil on GitHub
	records  []*record
}

func (w *store) init() { w.entities, w.moved = map[string]*entity{}, map[string]*entity{} }

func (w *store) now() time.Time { return time.Now().Add(w.offset) }

// Advance moves the fake's clock, which otherwise keeps step with the real one.
func (w *store) Advance(by time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.offset += by
}

// CreateOrg adds an organisation.
func (w *store) CreateOrg(name string) error { return w.create(organisation, name) }

// CreateUser adds a user.
func (w *store) CreateUser(name string) error { return w.create(user, name) }

// CreateRepo adds "owner/name". Its owner must exist.
func (w *store) CreateRepo(fullName string) error { return w.create(repository, fullName) }

// DeleteRepo removes "owner/name", and with it its tokens and runners.
func (w *store) DeleteRepo(fullName string) error {
	return w.change(fullName, func(t *entity) {
		delete(w.entities, strings.ToLower(t.name))
		maps.DeleteFunc(w.moved, func(_ string, to *entity) bool { return to == t })
	})
}

// RenameRepo renames or transfers "owner/name", and leaves a redirect.
func (w *store) RenameRepo(fullName, newFullName string) error {
	return w.change(fullName, func(t *entity) {
		delete(w.entities, strings.ToLower(t.name))
		w.moved[strings.ToLower(t.name)], w.entities[strings.ToLower(newFullName)], t.name = t, t, newFullName
	})
}

// ArchiveRepo archives "owner/name".
func (w *store) ArchiveRepo(fullName string) error {
	return w.change(fullName, func(t *entity) { t.archived = true })
}

func (w *store) create(k kind, name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastID++
	t := &entity{kind: k, id: w.lastID, name: name, created: w.now().Truncate(time.Second)}
	if w.named(name) != nil || k == repository && w.named(t.owner()) == nil {
		return fmt.Errorf("%s exists already, or its owner does not", name)
	}
	w.entities[strings.ToLower(name)] = t
	delete(w.moved, strings.ToLower(name))
	return nil
}

func (w *store) change(name string, edit func(*entity)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.named(name)
	if t == nil {
		return fmt.Errorf("%s does not exist", name)
	}
	edit(t)
	return nil
}

func (w *store) named(name string) *entity { return w.entities[strings.ToLower(name)] }

func (w *store) exists(t *entity) bool { return t != nil && w.named(t.name) == t }

// subject returns what a route's wildcards name, or else where that has moved to.
func (w *store) subject(r *http.Request) (t, movedTo *entity) {
	name := r.PathValue("user") + r.PathValue("org")
	if repo := r.PathValue("repo"); repo != "" {
		name = r.PathValue("owner") + "/" + repo
	} else if slug := r.PathValue("enterprise"); slug != "" {
		name = "enterprises/" + slug
	}
	if t = w.named(name); t != nil && r.PathValue("org") != "" && t.kind != organisation {
		return nil, nil
	}
	return t, w.moved[strings.ToLower(name)]
}

// list renders the entities of one kind that pass a test, in order of name.
func (w *store) list(k kind, test func(*entity) bool, render func(*entity) object) []object {
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(w.entities)) {
		if t := w.entities[name]; t.kind == k && test(t) {
			list = append(list, render(t))
		}
	}
	return list
}

// pageOf returns the page of a list that a request asks for, given the name of its size parameter and its limits.
func pageOf(r *http.Request, list []object, sizeParameter string, usualSize, maxSize int) []object {
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue(sizeParameter))
	size = min(cmp.Or(size, usualSize), maxSize)
	start := min((max(page, 1)-1)*size, len(list))
	return list[start:min(start+size, len(list))]
}

// afterRepo returns what follows /repos/OWNER/REPO in a request's path.
func afterRepo(r *http.Request) string {
	_, rest, _ := strings.Cut(r.URL.Path, "/repos/"+r.PathValue("owner")+"/"+r.PathValue("repo"))
	return rest
}
