package forgetest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

// about answers for what a route names, if it exists and passes a test.
func (g *GitHub) about(r *http.Request, test func(*entity) bool, then func(*entity) answer) answer {
	t, movedTo := g.subject(r)
	if id := r.PathValue("id"); id != "" {
		for _, candidate := range g.entities {
			if strconv.FormatInt(candidate.id, 10) == id {
				t = candidate
			}
		}
	}
	switch {
	case t != nil && test(t):
		return then(t)
	case movedTo == nil || !test(movedTo):
		return notFound()
	}
	moved := refusal(http.StatusMovedPermanently, "Moved Permanently")
	if r.Method != http.MethodGet {
		moved.status = http.StatusTemporaryRedirect
	}
	moved.location = fmt.Sprintf("%s%s/repositories/%d%s", g.URL, githubAPI, movedTo.id, afterRepo(r))
	return moved
}

func githubObject(t *entity) object {
	switch t.kind {
	case repository:
		return object{"id": t.id, "full_name": t.name, "private": true, "created_at": t.created, "archived": t.archived}
	case user:
		return object{"id": t.id, "login": t.name, "type": "User", "created_at": t.created}
	default:
		return object{"id": t.id, "login": t.name, "type": "Organization", "created_at": t.created}
	}
}

func ok(body any) answer { return answer{status: http.StatusOK, body: body} }

func (g *GitHub) show(r *http.Request, who caller) answer {
	return g.about(r, func(t *entity) bool { return t.kind != repository || who.manages(t) },
		func(t *entity) answer { return ok(githubObject(t)) })
}

func (g *GitHub) self(*http.Request, caller) answer { return ok(githubObject(g.named(Admin))) }

func githubPage(r *http.Request, list []object) []object { return pageOf(r, list, "per_page", 30, 100) }

func (g *GitHub) listOrgs(r *http.Request, who caller) answer {
	return ok(githubPage(r, g.list(organisation, who.manages, githubObject)))
}

func (g *GitHub) listRepos(r *http.Request, who caller) answer {
	repos := g.list(repository, who.manages, githubObject)
	if who.as == asInstallation {
		return ok(object{"total_count": len(repos), "repositories": githubPage(r, repos)})
	}
	return ok(githubPage(r, repos))
}

func (g *GitHub) listRunners(r *http.Request, who caller) answer {
	return g.about(r, who.manages, func(t *entity) answer {
		list := g.listRecords(func(runner *record) bool { return runner.of == t }, githubRunner)
		return ok(object{"total_count": len(list), "runners": githubPage(r, list)})
	})
}

func githubRunner(r *record) object {
	status, labels := "offline", []object{}
	if r.Status == scope.Online || r.Status == scope.Busy {
		status = "online"
	}
	for i, name := range r.Labels {
		labels = append(labels, object{"id": i + 1, "name": name, "type": "custom"})
	}
	return object{
		"id": r.ID, "name": r.Name, "os": "linux", "status": status, "busy": r.Status == scope.Busy,
		"ephemeral": r.Ephemeral, "labels": labels,
	}
}

func (g *GitHub) deleteRunner(r *http.Request, who caller) answer {
	return g.about(r, who.manages, func(t *entity) answer {
		busy := false
		switch deleted := g.deleteRecord(r, func(runner *record) bool {
			busy = runner.of == t && runner.Status == scope.Busy
			return runner.of == t && !busy
		}); {
		case deleted:
			return answer{status: http.StatusNoContent}
		case busy:
			return refusal(http.StatusUnprocessableEntity, "Bad request - Runner is still running a job")
		}
		return notFound()
	})
}

func (g *GitHub) mint(r *http.Request, who caller) answer {
	return g.about(r, who.manages, func(t *entity) answer {
		token, expires := rand.Text(), g.now().Add(g.lifetime).Truncate(time.Millisecond)
		g.issued[token] = issuedToken{to: t, expires: expires}
		return answer{
			status: http.StatusCreated,
			body:   object{"token": token, "expires_at": expires.In(time.FixedZone("", -8*60*60))},
		}
	})
}

func (g *GitHub) deprecation(r *http.Request, who caller) answer {
	dates, known := g.schedules[r.PathValue("version")]
	if !known {
		return notFound()
	}
	orNull := func(t time.Time) any {
		if t.IsZero() {
			return nil
		}
		return t
	}
	return g.about(r, who.manages, func(*entity) answer {
		return ok(object{
			"runner_version":             r.PathValue("version"),
			"registration_deprecates_at": orNull(dates.Registration),
			"runtime_deprecates_at":      orNull(dates.Runtime),
		})
	})
}
