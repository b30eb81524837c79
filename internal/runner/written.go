package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/scope"
)

// WrittenScope is a scope that the manifest gives to the runner or its scaler.
type WrittenScope struct {
	Text  string      // a name or a URL, as found; empty if there is none in view
	Level scope.Level // what the field is meant to hold; zero for any
	Field string
	// Polled is set when the scope is only where a scaler looks for jobs.
	// The runner may well register higher up.
	Polled bool
}

func (w *Workload) findScope() {
	switch {
	case w.Type.Group == scaleSetGroup:
		w.Written = WrittenScope{Text: w.Spec.GitHubConfigURL, Field: "spec.githubConfigUrl"}
	case w.Kind == "RunnerSet":
		w.Written = legacyScope(&w.Spec, "spec.")
	case w.Type.Group == legacyGroup:
		w.Written = legacyScope(w.Pod, w.PodField(""))
	case w.Flavor == GitHub:
		w.findGitHubScope()
	case !w.Flavor.IsARC():
		w.findInstance()
	}
	if w.Written.Text == "" {
		w.findTriggerScope()
	}
}

func legacyScope(s *Spec, prefix string) WrittenScope {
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
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	if address, err := scope.ParseAddress(text); err == nil {
		w.Forge = Location{Address: address, Field: field}
	}
}

// EnvField returns the path of the entry that decides a variable.
func (w *Workload) EnvField(c Placed, name string) string {
	return w.PodField(c.Field() + ".env[" + strconv.Itoa(c.EnvIndex(name)) + "]")
}

// flagValue returns the value that every call with one of the flags gives it.
// It is empty if they differ, as the branches of a script may, or if it is hidden.
func (r *role) flagValue(names ...string) (value string, given bool) {
	for _, c := range r.calls {
		for _, name := range names {
			word, ok := c.flag(name)
			if !ok {
				continue
			}
			text, known := (&expander{env: r.Env, commands: r.commands}).word(word)
			if !known || given && text != value {
				return "", true
			}
			value, given = text, true
		}
	}
	return value, given
}

// findInstance finds the address of a Gitea or Forgejo runner's forge.
func (w *Workload) findInstance() {
	for _, r := range w.roles {
		if text, given := r.flagValue("--instance", "--url"); given {
			w.locate(text, w.commandField(r.Placed))
			return
		}
	}
	for _, c := range w.RunnerContainers() {
		for _, name := range []string{"GITEA_INSTANCE_URL", "FORGEJO_INSTANCE_URL", "FORGEJO_URL"} {
			if text, known := c.value(name); c.Sets(name) {
				if known {
					w.locate(text, w.EnvField(c, name))
				}
				return
			}
		}
	}
}

func (w *Workload) findGitHubScope() {
	for _, r := range w.roles {
		if text, given := r.flagValue("--url"); given {
			w.Written = WrittenScope{Text: text, Field: w.commandField(r.Placed)}
			return
		}
	}
	for _, r := range slices.Backward(w.roles) {
		if w.findScopeInEnv(r.Placed) {
			return
		}
	}
}

// findScopeInEnv reads the variables of the common images, in each image's own order of precedence.
func (w *Workload) findScopeInEnv(c Placed) bool {
	variable, level, host := scopeVariable(c.Container)
	if variable == "" || !c.Sets(variable) {
		return false
	}
	if text, known := c.value(variable); known {
		w.Written = named(level, text, w.EnvField(c, variable))
	}
	if text, known := c.value(host); known && c.Sets(host) {
		w.locate(text, w.EnvField(c, host))
	} else if known && host != "" && len(c.EnvFrom) == 0 {
		w.locate("github.com", w.EnvField(c, variable))
	}
	return true
}

// scopeVariable says which variable holds the scope, at what level, and which names the host.
func scopeVariable(c *Container) (variable string, level scope.Level, host string) {
	chosen, known := c.value("RUNNER_SCOPE")
	chosen = strings.ToLower(chosen)
	orgRunner, _ := c.value("ORG_RUNNER")
	switch {
	case c.Sets("ACTIONS_RUNNER_INPUT_URL"):
		return "ACTIONS_RUNNER_INPUT_URL", 0, ""
	case !known:
		return "", 0, ""
	case strings.HasPrefix(chosen, "org") || orgRunner == "true":
		return "ORG_NAME", scope.Owner, "GITHUB_HOST"
	case strings.HasPrefix(chosen, "ent"):
		return "ENTERPRISE_NAME", scope.Enterprise, "GITHUB_HOST"
	case c.Sets("REPO_URL"):
		return "REPO_URL", 0, ""
	case c.Sets("RUNNER_ORG"):
		return "RUNNER_ORG", scope.Owner, "GITHUB_URL"
	case c.Sets("RUNNER_REPO"):
		return "RUNNER_REPO", scope.Repository, "GITHUB_URL"
	}
	return "RUNNER_ENTERPRISE", scope.Enterprise, "GITHUB_URL"
}

var triggerFlavors = map[string]Flavor{"github-runner": GitHub, "forgejo-runner": Forgejo, "gitea-runner": Gitea}

func (w *Workload) runnerTrigger() int {
	return slices.IndexFunc(w.Spec.Triggers, func(t Trigger) bool { return triggerFlavors[t.Type] != "" })
}

func (w *Workload) triggerFlavor() Flavor {
	if i := w.runnerTrigger(); i >= 0 {
		return triggerFlavors[w.Spec.Triggers[i].Type]
	}
	return ""
}

func (w *Workload) findTriggerScope() {
	i := w.runnerTrigger()
	if i < 0 {
		return
	}
	t := trigger{Trigger: w.Spec.Triggers[i], pod: w.Pod}
	field := "spec.triggers[" + strconv.Itoa(i) + "].metadata"
	level, name, address := t.target()
	if t.hidden {
		return
	}
	w.Written = named(level, name, field)
	w.Written.Polled = true
	if w.Forge.Address.IsZero() {
		w.locate(address, field)
	}
}

// trigger reads a KEDA trigger's parameters, and notes when one is out of view.
type trigger struct {
	Trigger
	pod    *Spec
	hidden bool
}

func (t *trigger) get(parameter string) string {
	value := strings.TrimSpace(t.Metadata[parameter])
	if variable := t.Metadata[parameter+"FromEnv"]; value == "" && variable != "" && len(t.pod.Containers) > 0 {
		value, _ = t.pod.Containers[0].value(variable)
		t.hidden = t.hidden || value == ""
	}
	t.hidden = t.hidden || strings.Contains(value, "$")
	return value
}

func (t *trigger) target() (level scope.Level, name, address string) {
	if triggerFlavors[t.Type] == GitHub {
		level, name = t.githubScope()
		return level, name, cmp.Or(t.get("githubApiURL"), "github.com")
	}
	switch owner, repo := t.get("owner"), t.get("repo"); {
	case strings.EqualFold(t.get("global"), "true"):
		return scope.Instance, scope.Scope{Level: scope.Instance}.String(), t.get("address")
	case owner != "" && repo != "":
		return scope.Repository, owner + "/" + repo, t.get("address")
	default:
		return scope.Owner, cmp.Or(t.get("org"), owner), t.get("address")
	}
}

func (t *trigger) githubScope() (scope.Level, string) {
	switch owner, level := t.get("owner"), strings.ToLower(t.get("runnerScope")); {
	case level == "ent":
		return scope.Enterprise, owner
	case level == "org":
		return scope.Owner, owner
	case level == "repo" && t.get("repos") != "" && !strings.Contains(t.get("repos"), ","):
		return scope.Repository, owner + "/" + t.get("repos")
	}
	return 0, "" // several repositories, so no one scope
}
