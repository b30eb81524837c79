package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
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
	if slices.ContainsFunc(w.Spec.Triggers, func(t object.Trigger) bool { return isRunnerTrigger(t) && w.polledBy(t) != target }) {
		return
	}
	field := "spec.triggers[" + strconv.Itoa(first) + "].metadata"
	w.Written = named(target.level, target.name, field)
	w.Written.Polled = true
	if w.Forge.Address.IsZero() {
		w.locate(target.address, field)
	}
}

// polledBy returns nothing if any parameter that counts is out of view.
func (w *Workload) polledBy(t object.Trigger) polled {
	p := parameters{metadata: t.Metadata, source: &object.Container{}}
	isSource := func(c object.Container) bool { return w.Spec.TriggerEnvFrom == "" || c.Name == w.Spec.TriggerEnvFrom }
	if i := slices.IndexFunc(w.Pod.Containers, isSource); i >= 0 {
		p.source = &w.Pod.Containers[i]
	}
	read := p.forgejo
	if triggerFlavors[t.Type] == GitHub {
		read = p.github
	}
	if target := read(); !p.hidden {
		return target
	}
	return polled{}
}

// parameters reads a trigger's metadata, and notes when a value is out of view.
type parameters struct {
	metadata map[string]string
	source   *object.Container // of those that end in FromEnv
	hidden   bool
}

func (p *parameters) get(name string) string {
	value := strings.TrimSpace(p.metadata[name])
	if variable := p.metadata[name+"FromEnv"]; value == "" && variable != "" {
		value, _ = envValue(p.source, variable)
		p.hidden = p.hidden || value == ""
	}
	p.hidden = p.hidden || strings.Contains(value, "$")
	return value
}

// forgejo follows the scaler's own order: repository, organisation, instance, user.
func (p *parameters) forgejo() polled {
	switch owner, repo, org, address := p.get("owner"), p.get("repo"), p.get("org"), p.get("address"); {
	case owner != "" && repo != "":
		return polled{scope.Repository, owner + "/" + repo, address}
	case org == "" && strings.EqualFold(p.get("global"), "true"):
		return polled{scope.Instance, scope.Scope{Level: scope.Instance}.String(), address}
	default:
		return polled{scope.Owner, cmp.Or(org, owner), address}
	}
}

func (p *parameters) github() polled {
	address := cmp.Or(p.get("githubApiURL"), p.get("githubAPIURL"), "github.com") // KEDA's docs have had both
	switch owner, level := p.get("owner"), strings.ToLower(p.get("runnerScope")); {
	case level == "org", level == "ent": // KEDA takes owner as an organisation for both
		return polled{scope.Owner, owner, address}
	case level == "repo" && p.get("repos") != "" && !strings.Contains(p.get("repos"), ","):
		return polled{scope.Repository, owner + "/" + p.get("repos"), address}
	}
	return polled{address: address} // several repositories, so no one scope
}
