package runner

import (
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/object"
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

func (w *analysis) findScope() {
	switch {
	case w.Type.Group == object.ScaleSetGroup:
		w.Written = WrittenScope{Text: w.Spec.GitHubConfigURL, Field: "spec.githubConfigUrl"}
	case w.Kind == "RunnerSet":
		w.Written = legacyScope(&w.Spec, "spec.")
	case w.Type.Group == object.LegacyGroup:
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
func (w *Workload) EnvField(c object.Placed, name string) string {
	return w.PodField(c.Field() + ".env[" + strconv.Itoa(c.EnvIndex(name)) + "]")
}

// flagValue returns the value that every call with one of the flags gives it.
// It is empty if they differ, as the branches of a script may, or if it is hidden.
func (r *container) flagValue(names ...string) (value string, given bool) {
	for _, c := range r.calls {
		for _, name := range names {
			word, ok := c.flag(name)
			if !ok {
				continue
			}
			text, known := (&expander{env: r.Env, assigned: r.assigned}).word(word)
			if !known || given && text != value {
				return "", true
			}
			value, given = text, true
		}
	}
	return value, given
}

// findInstance finds the forge's address for a runner that does not spell out its scope.
func (w *analysis) findInstance() {
	for _, r := range w.runners {
		if text, given := r.flagValue("--instance", "--url"); given {
			w.locate(text, w.commandField(r.Placed))
			return
		}
	}
	containers, names := w.RunnerContainers(), append([]string{giteaURLEnv}, forgejoURLEnvs...)
	if len(containers) == 0 {
		containers = w.Containers
	}
	if w.Flavor == Custom {
		names = append(names, "REPO_URL")
	}
	for _, c := range containers {
		for _, name := range names {
			if text, known := envValue(c.Container, name); c.Sets(name) {
				if known {
					w.locate(text, w.EnvField(c, name))
				}
				return
			}
		}
	}
}
