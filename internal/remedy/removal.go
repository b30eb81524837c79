package remedy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
)

// ScopeFirst is the remedy for any other finding about a runner whose scope is gone.
const ScopeFirst = "Deal with scope-missing first: until then it has nothing to register with."

// Removal says how to remove a runner whose scope is gone. It has commands only for a live
// runner that is down, since the name in a request may be a typo.
func Removal(s *facts.Subject) string {
	const noCommand = ", so nothing is offered for deletion. "
	switch others := s.ForeignContainers(); {
	case s.ScopeIsOverridable() && !slices.ContainsFunc(s.Pods, isRefused):
		return "If envFrom selects another scope, remove this variable. Otherwise set RUNNER_SCOPE in env, or declare " +
			"the scope, to make it certain."
	case s.Status == nil:
		return "If the scope is gone for good, remove the runner from your manifests. " +
			"runnergate scan lists what a deployed runner leaves behind."
	case !s.Metadata.Deleted.IsZero():
		return "It is being deleted already."
	case s.Lacks(facts.Status), len(s.PodsWhere(func(p *facts.Pod) bool { return p.Ready })) > 0:
		return "The runner may still be working" + noCommand + "If the scope is gone for good, stop it and scan again."
	case s.Binding.Learned && len(s.Pods) > 0 && !slices.ContainsFunc(s.Pods, isRefused):
		return "Its log does not show that the forge refuses it" + noCommand + "It may have been given another scope's token."
	case !s.Binding.Declared && s.Written.Polled:
		return "Only its scaler names this scope" + noCommand + "The runner may serve other scopes."
	case len(others) > 0:
		return "This " + s.Kind + " also runs " + phrase.Quote(phrase.List(others)) + noCommand +
			"If the scope is gone for good, take only the runner's containers out of it."
	}
	const what = " these objects, which nothing else uses (deleting a claim may delete its data):"
	steps := []string{"To remove the runner, if its scope is gone for good, delete" + what}
	if s.Manager != "" {
		steps = []string{"To remove the runner, remove it in " + s.Manager + ", which would otherwise bring it back.",
			"Then delete" + what}
	}
	if s.Flavor.IsARC() { // ARC also needs the credential's Secret until the deletion has finished
		return phrase.Lines(steps[0], Kubectl("delete", s.Reference(), "--ignore-not-found --wait=false"),
			"ARC cannot deregister it, so its deletion will get stuck. Scan again for the way out, and delete its Secret last.")
	}
	steps = append(steps, Kubectl("delete", s.Reference(), "--ignore-not-found"))
	var doubtful []string
	for _, b := range s.Belongings {
		if b.Doubt == "" {
			steps = append(steps, Kubectl("delete", b.ObjectReference, "--ignore-not-found"))
		} else {
			doubtful = append(doubtful, "Check "+b.Kind+" "+phrase.Word(b.Name)+" yourself: "+b.Doubt+".")
		}
	}
	if _, reason := s.Unknown(facts.Belongings); reason != "" {
		doubtful = append(doubtful, "Its claims and Secrets are not listed: "+reason+".")
	}
	return phrase.Lines(append(steps, doubtful...)...)
}

func isRefused(p *facts.Pod) bool {
	return p.Cause == facts.DeadIdentity || p.Cause == facts.RejectedToken
}

// ScopeMayBeGone is the other explanation of a refused identity or token, if the forge could not be asked.
func ScopeMayBeGone(s *facts.Subject) string {
	const gone = "Its repository or owner may have been deleted, which runnergate could not check. "
	switch {
	case s.Answer != nil:
		return ""
	case s.WantsCleanup:
		return gone + "\n" + Removal(s)
	}
	return gone + "If it is gone, get the clean-up list with: runnergate scan -n " +
		phrase.Word(s.Metadata.Namespace) + " --cleanup"
}

// RemoveFinalizers is the way out for an ARC object whose deletion cannot finish.
func RemoveFinalizers(s *facts.Subject) string {
	steps := []string{"Or remove ARC's finalizers, which leaves any runner that GitHub still lists for you to remove:"}
	for _, held := range slices.Backward(s.Controllers) {
		if group := held.GroupVersionKind().Group; group == object.ScaleSetGroup || group == object.LegacyGroup {
			steps = append(steps, Kubectl("patch", held, `--type merge -p '{"metadata":{"finalizers":null}}'`))
		}
	}
	return phrase.Lines(steps...)
}

// endsWithItsPod reports whether deleting the pod removes the runner for good.
// Legacy ARC deletes a Runner when its pod is deleted.
func endsWithItsPod(s *facts.Subject) bool { return s.Kind == object.KindPod || s.Kind == "Runner" }

// ReplacePod follows advice that ends in a new pod with the command, if a controller would make that pod.
func ReplacePod(s *facts.Subject, advice string, p *facts.Pod) string {
	if endsWithItsPod(s) {
		return phrase.Lines(advice, "Nothing would make this "+s.Kind+" again, so delete it and apply its manifest again.")
	}
	return phrase.Lines(advice, Kubectl("delete", p.Reference))
}

// Replaceable returns those of the pods that pass the test and that a repair may delete.
func Replaceable(s *facts.Subject, pods []*facts.Pod, test func(*facts.Pod) bool) (found []corev1.ObjectReference) {
	for _, p := range pods {
		if p.Disposable && !endsWithItsPod(s) && len(s.ForeignContainers()) == 0 && test(p) {
			found = append(found, p.Reference)
		}
	}
	return found
}
