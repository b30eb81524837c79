package forgetest

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Admin is the name of the Forgejo fake's site admin, and of the GitHub token's user.
const Admin = "root"

// Forgejo is a fake of Forgejo 15.
type Forgejo struct {
	server
	Token string // the site admin's

	release     string
	jobs        []job
	credentials map[string]*entity
	scopes      map[string][]string // of each API token
	current     map[*entity]string  // registration tokens
}

type forgejoHandler func(w http.ResponseWriter, r *http.Request, caller *entity)

// NewForgejo starts a Forgejo that has only its site admin.
func NewForgejo(options Options) (*Forgejo, error) {
	f := &Forgejo{
		release:     "15.0.1",
		credentials: map[string]*entity{},
		scopes:      map[string][]string{},
		current:     map[*entity]string{},
	}
	f.instance = &entity{}
	const token = "/actions/runners/registration-token"
	mux := http.NewServeMux()
	for path, handler := range map[string]forgejoHandler{
		"/v1/version":                          f.version,
		"/forgejo/v1/version":                  f.version,
		"/v1/user":                             f.self,
		"/v1/orgs":                             f.listOrgs,
		"/v1/repos/search":                     f.listRepos,
		"/v1/users/search":                     f.listUsers,
		"/v1/users/{user}/tokens":              f.listTokens,
		"/v1/users/{user}":                     f.show,
		"/v1/orgs/{org}":                       f.show,
		"/v1/repos/{owner}/{repo}":             f.show,
		"/v1/orgs/{org}" + token:               f.scopeToken,
		"/v1/repos/{owner}/{repo}" + token:     f.scopeToken,
		"/v1/user" + token:                     f.userToken,
		"/v1/admin/runners/registration-token": f.instanceToken,
	} {
		mux.Handle("GET /api"+path, f.signedIn(handler))
	}
	f.routeRunners(mux)
	mux.HandleFunc("POST /api/actions/runner.v1.RunnerService/Register", f.register)
	mux.HandleFunc("POST /api/actions/runner.v1.RunnerService/UpdateLog", f.updateLog)
	mux.HandleFunc("POST /api/actions/ping.v1.PingService/Ping", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"data": "Hello, !"})
	})
	err := f.start(options, mux)
	if err == nil {
		err = f.CreateUser(Admin)
	}
	if err == nil {
		f.Token, err = f.CreateToken(Admin)
	}
	return f, err
}

// CreateToken returns a new API token of a user, with scopes such as "write:repository", or else with all of them.
func (f *Forgejo) CreateToken(user string, scopes ...string) (string, error) {
	token := rand.Text()
	if len(scopes) == 0 {
		scopes = []string{"all"}
	}
	return token, f.change(user, func(t *entity) { f.credentials[token], f.scopes[token] = t, scopes })
}

func (f *Forgejo) scopesOf(r *http.Request) []string {
	return f.scopes[strings.TrimPrefix(r.Header.Get("Authorization"), "token ")]
}

var tokenScopeOfPath = map[string]string{
	"repos": "repository", "repositories": "repository", "orgs": "organization",
	"user": "user", "users": "user", "admin": "admin",
}

// hasTokenScope reports whether the request's token may use its route.
func (f *Forgejo) hasTokenScope(r *http.Request) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/v1/"), "/")
	category, held := tokenScopeOfPath[first], f.scopesOf(r)
	return category == "" || slices.Contains(held, "all") || slices.Contains(held, "write:"+category) ||
		r.Method == http.MethodGet && slices.Contains(held, "read:"+category)
}

// sees reports whether the caller may read something. Only users are public.
func (f *Forgejo) sees(r *http.Request, caller, t *entity) bool {
	return t.kind == user || owns(caller, t) && !slices.Contains(f.scopesOf(r), "public-only")
}

// ResetToken does what the reset button on a scope's runner page does.
func (f *Forgejo) ResetToken(name string) error {
	return f.change(name, func(t *entity) { delete(f.current, t) })
}

// DisableActions turns Actions off for a repository.
func (f *Forgejo) DisableActions(fullName string) error {
	return f.change(fullName, func(t *entity) { t.inactive = true })
}

// ScopeOf returns the scope that a registration token would register with now, or "".
func (f *Forgejo) ScopeOf(token string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.holder(token); t != nil {
		return cmp.Or(t.name, "@instance")
	}
	return ""
}

func (f *Forgejo) holder(token string) *entity {
	for t, current := range f.current {
		if current == token && f.alive(t) {
			return t
		}
	}
	return nil
}

func (f *Forgejo) alive(t *entity) bool { return t == f.instance || f.exists(t) }

func (f *Forgejo) fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": message, "url": f.URL + "/api/swagger"})
}

func (f *Forgejo) notFound(w http.ResponseWriter) {
	f.fail(w, http.StatusNotFound, "The target couldn't be found.")
}

// signedIn passes on a nil caller for a request that has no credential.
func (f *Forgejo) signedIn(next forgejoHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", f.now().UTC().Format(http.TimeFormat))
		header, sudo := r.Header.Get("Authorization"), r.Header.Get("Sudo")
		switch caller := f.credentials[strings.TrimPrefix(header, "token ")]; {
		case caller == nil && header != "":
			f.fail(w, http.StatusUnauthorized, "access token does not exist")
		case caller != nil && !f.hasTokenScope(r):
			f.fail(w, http.StatusForbidden, "token does not have at least one of required scope(s)")
		case sudo == "":
			next(w, r, caller)
		case !isAdmin(caller):
			reply(w, http.StatusForbidden, object{"message": "Only administrators allowed to sudo."})
		case f.named(sudo) == nil:
			f.notFound(w)
		default:
			next(w, r, f.named(sudo))
		}
	}
}

func isAdmin(caller *entity) bool { return caller != nil && caller.name == Admin }

func owns(caller, t *entity) bool {
	return isAdmin(caller) || caller != nil && caller.owner() == t.owner()
}

func (f *Forgejo) version(w http.ResponseWriter, _ *http.Request, _ *entity) {
	reply(w, http.StatusOK, object{"version": f.release + "+gitea-1.22.0"})
}

func (f *Forgejo) self(w http.ResponseWriter, _ *http.Request, caller *entity) {
	if caller == nil {
		f.fail(w, http.StatusUnauthorized, "token is required")
		return
	}
	reply(w, http.StatusOK, forgejoObject(caller))
}

func forgejoObject(t *entity) object {
	if t.kind == repository {
		return object{
			"id":          t.id,
			"full_name":   t.name,
			"created_at":  t.created,
			"archived":    t.archived,
			"has_actions": !t.inactive,
		}
	}
	return object{"id": t.id, "login": t.name, "name": t.name, "username": t.name, "created": t.created}
}

func (f *Forgejo) page(w http.ResponseWriter, r *http.Request, k kind, test func(*entity) bool) []object {
	list := f.list(k, test, forgejoObject)
	w.Header().Set("X-Total-Count", strconv.Itoa(len(list)))
	return pageOf(r, list, "limit", 30, 50)
}

func (f *Forgejo) listOrgs(w http.ResponseWriter, r *http.Request, caller *entity) {
	reply(w, http.StatusOK, f.page(w, r, organisation, func(t *entity) bool { return f.sees(r, caller, t) }))
}

func (f *Forgejo) listUsers(w http.ResponseWriter, r *http.Request, _ *entity) {
	reply(w, http.StatusOK, object{"ok": true, "data": f.page(w, r, user, func(*entity) bool { return true })})
}

func (f *Forgejo) listRepos(w http.ResponseWriter, r *http.Request, caller *entity) {
	ownerPart, namePart, hasOwner := strings.Cut(r.FormValue("q"), "/")
	if !hasOwner {
		ownerPart, namePart = "", ownerPart
	}
	reply(w, http.StatusOK, object{"ok": true, "data": f.page(w, r, repository, func(t *entity) bool {
		owner, name, _ := strings.Cut(strings.ToLower(t.name), "/")
		return f.sees(r, caller, t) && strings.Contains(owner, ownerPart) && strings.Contains(name, namePart) &&
			(r.FormValue("uid") == "" || r.FormValue("uid") == strconv.FormatInt(f.named(owner).id, 10))
	})})
}

func (f *Forgejo) listTokens(w http.ResponseWriter, _ *http.Request, caller *entity) {
	list := []object{}
	for token, holder := range f.credentials {
		if holder == caller {
			list = append(list, object{"token_last_eight": token[len(token)-8:], "scopes": f.scopes[token], "repositories": nil})
		}
	}
	reply(w, http.StatusOK, list)
}

// find writes the response itself if there is nothing that the caller may see.
func (f *Forgejo) find(w http.ResponseWriter, r *http.Request, caller *entity) *entity {
	switch t, movedTo := f.subject(r); {
	case t != nil && f.sees(r, caller, t):
		return t
	case movedTo != nil && f.sees(r, caller, movedTo):
		http.Redirect(w, r, "/api/v1/repos/"+movedTo.name+afterRepo(r), http.StatusMovedPermanently)
	default:
		f.notFound(w)
	}
	return nil
}

func (f *Forgejo) show(w http.ResponseWriter, r *http.Request, caller *entity) {
	if t := f.find(w, r, caller); t != nil {
		reply(w, http.StatusOK, forgejoObject(t))
	}
}

func (f *Forgejo) scopeToken(w http.ResponseWriter, r *http.Request, caller *entity) {
	if t := f.find(w, r, caller); t != nil && t.inactive {
		f.notFound(w)
	} else if t != nil {
		f.giveToken(w, t, true)
	}
}

func (f *Forgejo) userToken(w http.ResponseWriter, _ *http.Request, caller *entity) {
	f.giveToken(w, caller, caller != nil)
}

func (f *Forgejo) instanceToken(w http.ResponseWriter, _ *http.Request, caller *entity) {
	f.giveToken(w, f.instance, isAdmin(caller))
}

func (f *Forgejo) giveToken(w http.ResponseWriter, t *entity, allowed bool) {
	if !allowed {
		f.fail(w, http.StatusForbidden, "user should be the site admin")
		return
	}
	f.current[t] = cmp.Or(f.current[t], rand.Text())
	reply(w, http.StatusOK, object{"token": f.current[t]})
}
