package remedy

import (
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
	case s.Status == nil:
		return "If the scope is gone for good, remove the runner from your manifests. " +
			"runnergate scan lists what a deployed runner leaves behind."
	case s.Lacks(facts.Status), len(s.PodsWhere(func(p *facts.Pod) bool { return p.Ready })) > 0:
		return "The runner may still be working" + noCommand + "If the scope is gone for good, stop it and scan again."
	case !s.Binding.Declared && s.Written.Polled:
		return "Only its scaler names this scope" + noCommand + "The runner may serve other scopes."
	case len(others) > 0:
		return "This " + s.Kind + " also runs " + phrase.Quote(phrase.List(others)) + noCommand +
			"If the scope is gone for good, take only the runner's containers out of it."
	}
	const what = " what is the runner's alone (deleting a claim may delete its data):"
	steps := []string{"To remove the runner, if its scope is gone for good, delete" + what}
	if s.Manager != "" {
		steps = []string{"To remove the runner, remove it in " + s.Manager + ", which would otherwise bring it back.",
			"Then delete" + what}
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
