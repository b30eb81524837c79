package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/shell"
)

// maxTriggers bounds the triggers that are compared. A runner with more has no one scope.
const maxTriggers = 32

var triggerFlavors = map[string]Flavor{"github-runner": GitHub, "forgejo-runner": Forgejo, "gitea-runner": Gitea}

func isRunnerTrigger(t object.Trigger) bool { return triggerFlavors[t.Type] != "" }

func (w *Workload) triggerFlavor() Flavor {
	if i := slices.IndexFunc(w.Spec.Triggers, isRunnerTrigger); i >= 0 {
		return triggerFlavors[w.Spec.Triggers[i].Type]
	}
	return ""
}

// polled is where a KEDA trigger looks for jobs.
type polled struct {
	level         scope.Level
	name, address string
}

// findTriggerScope takes the scope that all the runner triggers poll, if there is one.
func (w *Workload) findTriggerScope() {
	first := slices.IndexFunc(w.Spec.Triggers, isRunnerTrigger)
	if first < 0 || len(w.Spec.Triggers) > maxTriggers {
		return
	}
	target := w.polledBy(w.Spec.Triggers[first])
	differs := func(t object.Trigger) bool { return isRunnerTrigger(t) && w.polledBy(t) != target }
	if slices.ContainsFunc(w.Spec.Triggers, differs) {
		return
	}
	field := "spec.triggers[" + strconv.Itoa(first) + "].metadata"
	w.Written = named(target.level, target.name, field)
	w.Written.Polled = true
	if w.Forge.Address.IsZero() {
		w.locate(target.address, field)
	}
}

// polledBy returns nothing if the manifest does not show every parameter that counts.
func (w *Workload) polledBy(t object.Trigger) polled {
	env, hidden := shell.New(&object.Container{}), false
	isSource := func(c object.Container) bool { return w.Spec.TriggerEnvFrom == "" || c.Name == w.Spec.TriggerEnvFrom }
	if i := slices.IndexFunc(w.Pod.Containers, isSource); i >= 0 {
		env = shell.New(&w.Pod.Containers[i])
	}
	get := func(parameter string) string {
		value := strings.TrimSpace(t.Metadata[parameter])
		if variable := t.Metadata[parameter+"FromEnv"]; value == "" && variable != "" {
			value, _ = env.Value(variable)
			hidden = hidden || value == ""
		}
		hidden = hidden || !shell.IsLiteral(value)
		return value
	}
	read := polledByForgejo
	if triggerFlavors[t.Type] == GitHub {
		read = polledByGitHub
	}
	if target := read(get); !hidden {
		return target
	}
	return polled{}
}

// polledByForgejo follows the scaler's own order: repository, organisation, instance, user.
func polledByForgejo(get func(string) string) polled {
	switch owner, repo, org, address := get("owner"), get("repo"), get("org"), get("address"); {
	case owner != "" && repo != "":
		return polled{scope.Repository, owner + "/" + repo, address}
	case org == "" && strings.EqualFold(get("global"), "true"):
		return polled{scope.Instance, scope.Scope{Level: scope.Instance}.String(), address}
	default:
		return polled{scope.Owner, cmp.Or(org, owner), address}
	}
}

func polledByGitHub(get func(string) string) polled {
	address := cmp.Or(get("githubApiURL"), get("githubAPIURL"), "github.com") // KEDA's docs have had both
	switch owner, level := get("owner"), strings.ToLower(get("runnerScope")); {
	case level == "org", level == "ent": // KEDA takes owner as an organisation for both
		return polled{scope.Owner, owner, address}
	case level == "repo" && get("repos") != "" && !strings.Contains(get("repos"), ","):
		return polled{scope.Repository, owner + "/" + get("repos"), address}
	}
	return polled{address: address} // several repositories, so no one scope
}
