package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

func (w *analysis) findGitHubScope() {
	for _, r := range w.runners {
		if text, given := r.flagValue("--url"); given {
			w.Written = WrittenScope{Text: text, Field: w.commandField(r.Placed)}
			return
		}
	}
	for _, r := range slices.Backward(w.runners) {
		if v := r.scopeVariable(); r.Sets(v.name) {
			w.readScopeVariable(r, v)
			return
		}
	}
}

// scopeVariable is where an image takes its scope from.
type scopeVariable struct {
	name  string
	level scope.Level
	owner string // the variable that a repository's bare name needs beside it
	host  string // the variable that names the server; none if the value is a whole URL
}

// scopeVariable follows each family of images in its own order of precedence.
// It names no variable where the families disagree, or the deciding one is hidden.
func (r *container) scopeVariable() scopeVariable {
	chosen, known := r.setting("RUNNER_SCOPE")
	orgRunner, alsoKnown := r.setting("ORG_RUNNER")
	switch chosen = strings.ToLower(chosen); {
	case r.Sets("ACTIONS_RUNNER_INPUT_URL"):
		return scopeVariable{name: "ACTIONS_RUNNER_INPUT_URL"}
	case !known, chosen == "" && !alsoKnown:
		return scopeVariable{}
	case strings.HasPrefix(chosen, "org"), chosen == "" && orgRunner == "true":
		return scopeVariable{name: "ORG_NAME", level: scope.Owner, host: "GITHUB_HOST"}
	case strings.HasPrefix(chosen, "ent"):
		return scopeVariable{name: "ENTERPRISE_NAME", level: scope.Enterprise, host: "GITHUB_HOST"}
	case r.Sets("REPO_URL"):
		return scopeVariable{name: "REPO_URL"}
	case r.Sets("RUNNER_ORGANIZATION_URL"):
		return scopeVariable{name: "RUNNER_ORGANIZATION_URL"}
	case r.Sets("RUNNER_REPOSITORY_URL"):
		return scopeVariable{name: "RUNNER_REPOSITORY_URL"}
	case r.Sets("RUNNER_ORG", "RUNNER_REPO", "RUNNER_ENTERPRISE"):
		return r.summerwindVariable()
	}
	return r.looseVariable()
}

func (r *container) summerwindVariable() scopeVariable {
	switch org, repo := r.Sets("RUNNER_ORG"), r.Sets("RUNNER_REPO"); {
	case org && repo && (r.image.tokenEnv == "" || r.Sets("RUNNER_ENTERPRISE")):
		return scopeVariable{} // copies of its script join the two
	case org:
		return scopeVariable{name: "RUNNER_ORG", level: scope.Owner, host: "GITHUB_URL"}
	case repo:
		return scopeVariable{name: "RUNNER_REPO", level: scope.Repository, host: "GITHUB_URL"}
	}
	return scopeVariable{name: "RUNNER_ENTERPRISE", level: scope.Enterprise, host: "GITHUB_URL"}
}

// looseVariable reads the names that home-made images share, unless another variable could narrow the scope.
func (r *container) looseVariable() scopeVariable {
	for _, name := range []string{"GITHUB_REPOSITORY", "GITHUB_REPO"} {
		if r.Sets("GITHUB_OWNER") && r.Sets(name) {
			return scopeVariable{name: name, level: scope.Repository, owner: "GITHUB_OWNER", host: "GITHUB_DOMAIN"}
		}
	}
	narrows := slices.ContainsFunc(r.Env, func(e object.EnvVar) bool {
		return strings.Contains(e.Name, "REPO") && e.Name != "GITHUB_REPO_URL" && (e.Value != "" || e.ValueFrom != nil)
	})
	if r.Sets("GITHUB_OWNER") && !narrows && len(r.EnvFrom) == 0 {
		return scopeVariable{name: "GITHUB_OWNER", level: scope.Owner, host: "GITHUB_DOMAIN"}
	}
	for _, name := range githubURLEnvs {
		text, _ := r.setting(name)
		if address, _ := scope.ParseAddress(text); !narrows && address.Path != "" && !strings.HasPrefix(address.Path+"/", "api/") {
			return scopeVariable{name: name}
		}
	}
	return scopeVariable{}
}

func (w *analysis) readScopeVariable(r *container, v scopeVariable) {
	text, known := r.setting(v.name)
	if v.owner != "" && known && !strings.Contains(text, "/") {
		var owner string
		owner, known = r.setting(v.owner)
		text = owner + "/" + text
	}
	if known {
		w.Written = named(v.level, text, w.EnvField(r.Placed, v.name))
	}
	switch host, known := r.setting(v.host); {
	case v.host == "" || !known || strings.Contains(text, "://"):
	case host != "":
		w.locate(host, w.EnvField(r.Placed, v.host))
	case !r.mayNameServer():
		w.locate("github.com", w.EnvField(r.Placed, v.name))
	}
}

// mayNameServer reports whether an Enterprise Server could be named in a way that we do not read.
func (r *container) mayNameServer() bool {
	return len(r.EnvFrom) > 0 || setsAny(r.Container, "GHE") || r.Sets("GITHUB_HOST", "GITHUB_URL", "GITHUB_SERVER_URL", "GITHUB_API_URL", "GH_HOST")
}

// setting returns a variable's value as the image's own script will find it.
func (r *container) setting(name string) (value string, known bool) {
	if len(r.assigned[name]) > 0 {
		return "", false
	}
	return envValue(r.Container, name)
}
