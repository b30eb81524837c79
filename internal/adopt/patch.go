package adopt

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

// patch is what a runner's manifest lacks.
type patch struct {
	annotations map[string]string // for the pod template
	recreate    bool
	gradual     bool
	finish      *finish
}

func (p *patch) isEmpty() bool {
	return len(p.annotations) == 0 && !p.recreate && !p.gradual && p.finish == nil
}

// finish lets one container complete its job when the pod stops.
type finish struct {
	container, variable, value string
}

const (
	graceSeconds = 3600
	configName   = "runner-config" // of the annotation and the volume
	configFile   = "/etc/" + configName + "/config.yaml"
)

// Gitea's runner stops reading these variables once it has a config file.
var lostWithAConfigFile = []string{
	"GITEA_RUNNER_CAPACITY", "GITEA_RUNNER_FILE", "GITEA_RUNNER_ENVIRON", "GITEA_RUNNER_ENV_FILE", "GITEA_DEBUG",
	"GITEA_TRACE",
}

func (a *Adopter) planPatch(ctx context.Context, cfg *config.Config, w *workload) {
	if w.Flavor.IsARC() { // ARC supplies the token, and makes the pods
		return
	}
	w.patch = patch{
		annotations: map[string]string{},
		recreate:    w.Kind == object.KindDeployment && w.scanned.Has(rule.Mutate),
		gradual:     w.Kind == "ScaledJob" && w.Spec.RolloutStrategy == "" && w.Spec.Rollout.Strategy == "",
	}
	if !w.placed() {
		return
	}
	w.annotate(object.ScopeAnnotation, w.target.Scope.String())
	if b := facts.Bind(w.patched(), cfg.Directory); b.NoForge != nil && b.NoForge.Address.IsZero() {
		w.annotate(object.ForgeAnnotation, w.target.Forge)
	}
	if r := w.Registration; r.Reason != "" || !r.Slot.Found() && r.Need != runner.NeedsNone {
		w.annotate(object.TokenEnvAnnotation, a.tokenEnv(ctx, w))
	}
	w.planStateFile(a.Setup.PrivateImage)
	w.planFinish()
}

// annotate leaves an annotation that the user has set as it is.
func (w *workload) annotate(key, value string) {
	if _, set := w.Annotations[key]; !set {
		w.patch.annotations[key] = value
	}
}

// patched returns the workload as the webhook will read it with the patch's annotations.
func (w *workload) patched() *runner.Workload {
	o := *w.Object
	spec := &o.Spec
	if spec.JobTargetRef != nil {
		spec.JobTargetRef = new(*spec.JobTargetRef)
		spec = spec.JobTargetRef
	} else if spec.JobTemplate != nil {
		spec.JobTemplate = new(*spec.JobTemplate)
		spec = &spec.JobTemplate.Spec
	}
	if spec.Template != nil {
		spec.Template = new(*spec.Template)
	}
	metadata, _ := o.PodTemplate(w.Type)
	metadata.Annotations = object.Annotations{}
	maps.Copy(metadata.Annotations, w.Annotations)
	maps.Copy(metadata.Annotations, w.patch.annotations)
	return runner.Read(&o)
}

// tokenEnv names a variable only if a script shows that it is the one, or it holds the scope's token now.
func (a *Adopter) tokenEnv(ctx context.Context, w *workload) string {
	if certain := w.detailed.SuggestedTokenEnv(); certain != "" {
		return certain
	}
	holding := slices.DeleteFunc(w.detailed.Candidates(), func(slot runner.Slot) bool {
		return a.compareToken(ctx, w.files, slot, w.target) != sameToken
	})
	if len(holding) == 1 {
		return holding[0].String()
	}
	if _, set := w.Annotations[object.TokenEnvAnnotation]; !set {
		w.notes = append(w.notes, "It is not certain which variable takes its token, so it keeps its own. If you know, "+
			"change "+object.TokenEnvAnnotation+" in the patch from none to CONTAINER/VARIABLE.")
	}
	return "none"
}

// planFinish raises the grace period only together with a setting that a known entrypoint reads.
// A script that does not pass SIGTERM on would make each rollout wait for the whole period.
func (w *workload) planFinish() {
	if ptr.Deref(w.Pod.GracePeriod, 0) >= 60 || w.Kind != object.KindDeployment && w.Kind != object.KindStatefulSet &&
		w.Kind != object.KindDaemonSet {
		return
	}
	if all := w.detailed.RunnerContainers(); len(all) == 1 && !all[0].Init {
		w.patch.finish = finishFor(all[0], w.Pod)
	}
	if w.patch.finish == nil {
		w.notes = append(w.notes, "A rollout kills its running job. "+remedy.FinishJobs(w.Subject))
	}
}

func finishFor(c object.Placed, pod *object.Spec) *finish {
	repository, _ := object.SplitImage(c.Image)
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(repository, name) })
	}
	isConfigVolume := func(v object.Volume) bool { return v.Name == configName }
	var f finish
	switch {
	case len(c.Command)+len(c.Args) > 0:
		return nil
	case is("vegardit/gitea-act-runner"):
		f = finish{c.Name, "GITEA_RUNNER_SHUTDOWN_TIMEOUT", "59m"}
	case is("summerwind/actions-runner"):
		f = finish{c.Name, "RUNNER_GRACEFUL_STOP_TIMEOUT", "3540"}
	case c.Sets(lostWithAConfigFile...), slices.ContainsFunc(pod.Volumes, isConfigVolume):
		return nil
	case is("/act_runner", "gitea/runner", "docker.gitea.com/runner"):
		f = finish{c.Name, "CONFIG_FILE", configFile}
	}
	if f.variable == "" || c.Sets(f.variable) {
		return nil
	}
	return &f
}
