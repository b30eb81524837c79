package runner

import (
	"slices"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/shell"
)

// WrittenScope is a scope that the manifest gives to the runner or its scaler.
type WrittenScope struct {
	Text  string      // a name or a URL, as found; empty if the manifest shows none
	Level scope.Level // what the field is meant to hold; zero for any
	Field string
	// Polled is set when the scope is only where a scaler looks for jobs.
	// The runner may well register higher up.
	Polled bool
	// Overridable is set when envFrom could make the image read another variable, for a scope of another level.
	Overridable bool
	// OnlyCredential is set if all of envFrom is Secrets and env has no credential, so that they likely hold just that.
	OnlyCredential bool
}

func (a *analysis) findScope() {
	switch {
	case a.Type.Group == object.ScaleSetGroup:
		a.Written = WrittenScope{Text: a.Spec.GitHubConfigURL, Field: "spec.githubConfigUrl"}
	case a.Kind == "RunnerSet":
		a.Written = legacyScope(&a.Spec, "spec.")
	case a.Type.Group == object.LegacyGroup:
		a.Written = legacyScope(a.Pod, a.PodField(""))
	case a.Flavor == GitHub:
		a.findGitHubScope()
	case !a.Flavor.IsARC():
		a.findInstance()
	}
	if a.Written.Text == "" {
		a.findTriggerScope()
	}
}

func legacyScope(s *object.Spec, prefix string) WrittenScope {
	switch {
	case s.Repository != "":
		return WrittenScope{Text: s.Repository, Level: scope.Repository, Field: prefix + "repository"}
	case s.Organization != "":
		return WrittenScope{Text: s.Organization, Level: scope.Owner, Field: prefix + "organization"}
	}
	return named(scope.Enterprise, s.Enterprise, prefix+"enterprise")
}

func named(level scope.Level, name, field string) WrittenScope {
	if level == scope.Enterprise && name != "" {
		name = "enterprises/" + name
	}
	return WrittenScope{Text: name, Level: level, Field: field}
}

// locate records the forge's address, unless the text is no address.
func (w *Workload) locate(text, field string) {
	if !strings.Contains(text, "://") {
		text = "https://" + strings.TrimSpace(text)
	}
	if address, err := scope.ParseAddress(text); err == nil {
		w.Forge = Location{Address: address, Field: field}
	}
}

// EnvField returns the path of the entry that decides a variable.
func (w *Workload) EnvField(c object.Placed, name string) string {
	return w.PodField(c.Field() + ".env[" + strconv.Itoa(c.EnvIndex(name)) + "]")
}

// flagValue returns the value that the first runner with one of the flags gives it, and that runner's field.
// The value is empty if it is hidden, or if calls disagree on it, as the branches of a script may.
func (a *analysis) flagValue(names ...string) (value, field string) {
	c := a.runners.first(func(c *container) bool { return c.passes(names...) })
	if c == nil {
		return "", ""
	}
	var values []string
	for _, found := range c.calls {
		if found.Has(names...) {
			text, _ := c.Expand(found.Flag(names...))
			values = append(values, text)
		}
	}
	if values = slices.Compact(values); len(values) == 1 && !c.Invalid {
		value = values[0]
	}
	return value, a.commandField(c.Placed)
}

// findInstance finds the forge's address for a runner that does not spell out its scope.
func (a *analysis) findInstance() {
	if text, field := a.flagValue("--instance", "--url"); field != "" {
		a.locate(text, field)
		return
	}
	placed, names := a.runnerContainers, append([]string{giteaURLEnv}, forgejoURLEnvs...)
	if len(placed) == 0 {
		placed = a.Containers
	}
	if a.Flavor == Custom {
		names = append(names, "REPO_URL")
	}
	for _, c := range placed {
		if name := c.FirstSet(names...); name != "" {
			text, _ := shell.New(c.Container).Value(name)
			a.locate(text, a.EnvField(c, name))
			return
		}
	}
}

func (a *analysis) findGitHubScope() {
	if text, field := a.flagValue("--url"); field != "" {
		a.Written = WrittenScope{Text: text, Field: field}
		return
	}
	for _, c := range slices.Backward(a.runners) {
		if v := c.scopeVariable(); c.Sets(v.name) {
			a.readScopeVariable(c, v)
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
func (c *container) scopeVariable() scopeVariable {
	chosen, known := c.Value("RUNNER_SCOPE")
	orgRunner, alsoKnown := c.Value("ORG_RUNNER")
	switch chosen = strings.ToLower(chosen); {
	case c.Sets("ACTIONS_RUNNER_INPUT_URL"):
		return scopeVariable{name: "ACTIONS_RUNNER_INPUT_URL"}
	case !known, chosen == "" && !alsoKnown:
		return scopeVariable{}
	case strings.HasPrefix(chosen, "org"), chosen == "" && orgRunner == "true":
		return scopeVariable{name: "ORG_NAME", level: scope.Owner, host: "GITHUB_HOST"}
	case strings.HasPrefix(chosen, "ent"):
		return scopeVariable{name: "ENTERPRISE_NAME", level: scope.Enterprise, host: "GITHUB_HOST"}
	}
	if name := c.FirstSet("REPO_URL", "RUNNER_ORGANIZATION_URL", "RUNNER_REPOSITORY_URL"); name != "" {
		return scopeVariable{name: name}
	}
	switch org, repo := c.Sets("RUNNER_ORG"), c.Sets("RUNNER_REPO"); {
	case org && repo && (c.image.tokenEnv == "" || c.Sets("RUNNER_ENTERPRISE")):
		return scopeVariable{} // copies of summerwind's script join the two
	case org:
		return scopeVariable{name: "RUNNER_ORG", level: scope.Owner, host: "GITHUB_URL"}
	case repo:
		return scopeVariable{name: "RUNNER_REPO", level: scope.Repository, host: "GITHUB_URL"}
	case c.Sets("RUNNER_ENTERPRISE"):
		return scopeVariable{name: "RUNNER_ENTERPRISE", level: scope.Enterprise, host: "GITHUB_URL"}
	}
	return c.homeMadeVariable()
}

// homeMadeVariable reads the names that home-made images share, unless another variable could narrow the scope.
func (c *container) homeMadeVariable() scopeVariable {
	if name := c.FirstSet("GITHUB_REPOSITORY", "GITHUB_REPO"); name != "" && c.Sets("GITHUB_OWNER") {
		return scopeVariable{name: name, level: scope.Repository, owner: "GITHUB_OWNER", host: "GITHUB_DOMAIN"}
	}
	narrows := slices.ContainsFunc(c.Env, func(e object.EnvVar) bool {
		return strings.Contains(e.Name, "REPO") && e.Name != "GITHUB_REPO_URL" && (e.Value != "" || e.ValueFrom != nil)
	})
	if c.Sets("GITHUB_OWNER") && !narrows && len(c.EnvFrom) == 0 {
		return scopeVariable{name: "GITHUB_OWNER", level: scope.Owner, host: "GITHUB_DOMAIN"}
	}
	for _, name := range githubURLEnvs {
		text, _ := c.Value(name)
		address, _ := scope.ParseAddress(text)
		if !narrows && address.Path != "" && !isAPI(text, address) {
			return scopeVariable{name: name}
		}
	}
	return scopeVariable{}
}

// isAPI reports whether a URL is one of GitHub's API, whose path is no scope. An Address drops the host's "api.".
func isAPI(url string, address scope.Address) bool {
	path := "/" + address.Path + "/"
	return strings.Contains(strings.ToLower(url), "://api.") || strings.HasPrefix(path, "/api/") ||
		strings.Contains(path, "/api/v3/")
}

func (a *analysis) readScopeVariable(c *container, v scopeVariable) {
	text, known := c.Value(v.name)
	if v.owner != "" && known && !strings.Contains(text, "/") {
		var owner string
		owner, known = c.Value(v.owner)
		text = owner + "/" + text
	}
	if known {
		a.Written = named(v.level, text, a.EnvField(c.Placed, v.name))
		a.Written.Overridable = slices.ContainsFunc(c.EnvFrom, maySetRunnerScope) &&
			!c.Sets("RUNNER_SCOPE", "ACTIONS_RUNNER_INPUT_URL") // env wins over envFrom
		a.Written.OnlyCredential = a.Written.Overridable && !c.hasCredential() &&
			!slices.ContainsFunc(c.EnvFrom, func(source object.EnvSource) bool { return source.SecretRef == nil })
	}
	switch host, known := c.Value(v.host); {
	case v.host == "" || !known || strings.Contains(text, "://"):
	case host != "":
		a.locate(host, a.EnvField(c.Placed, v.host))
	case len(c.EnvFrom) == 0 && !c.hasEnvLike("GHE") && // or an Enterprise Server may be named in another way
		!c.Sets("GITHUB_HOST", "GITHUB_URL", "GITHUB_SERVER_URL", "GITHUB_API_URL", "GH_HOST"):
		a.locate("github.com", a.EnvField(c.Placed, v.name))
	}
}

func maySetRunnerScope(source object.EnvSource) bool {
	_, fitsPrefix := strings.CutPrefix("RUNNER_SCOPE", source.Prefix)
	return fitsPrefix
}
