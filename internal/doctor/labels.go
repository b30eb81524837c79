package doctor

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
)

const labelsCheck check = "labels"

var modes = []config.Mode{config.Enforce, config.Audit}

// gatedNamespaces lists, by mode, the namespaces whose objects reach the hooks.
type gatedNamespaces map[config.Mode][]string

func (g gatedNamespaces) contains(namespace string) bool {
	return slices.Contains(g[config.Enforce], namespace) || slices.Contains(g[config.Audit], namespace)
}

// checkLabels finds namespaces that were meant to be opted in. The API server
// compares labels exactly, and reports nothing when they do not match.
func checkLabels(namespaces []corev1.Namespace, found *install) (gatedNamespaces, Report) {
	gated := gatedNamespaces{}
	var report Report
	var installed policy.Modes // with no configured mode, since the label alone chooses the hooks
	if found != nil {
		installed.OwnNamespace = found.service.Namespace
	}
	for i := range namespaces {
		namespace := &namespaces[i]
		switch mode := config.Mode(namespace.Labels[config.ModeLabel]); {
		case namespace.DeletionTimestamp != nil:
		case !slices.Contains(modes, mode):
			report = append(report, mislabelled(namespace)...)
		case installed.Of(namespace) == "" || found != nil && !found.selects(namespace):
			report = append(report, labelsCheck.result(Advice,
				"namespace %s is labelled %s, but the hooks leave it out", namespace.Name, mode).
				fix("keep runners out of kube-system and runnergate's own namespace, and run: "+
					"kubectl label namespace %s %s-", namespace.Name, config.ModeLabel))
		default:
			gated[mode] = append(gated[mode], namespace.Name)
		}
	}
	if report == nil {
		report = Report{labelsCheck.result(OK, "none is misspelt; namespaces in enforce: %d, in audit: %d",
			len(gated[config.Enforce]), len(gated[config.Audit]))}
	}
	return gated, report
}

// mislabelled explains a namespace that has no valid mode label, if it seems meant to have one.
func mislabelled(namespace *corev1.Namespace) Report {
	const relabel = "kubectl label namespace %s %s=%s"
	name := namespace.Name
	if value, set := namespace.Labels[config.ModeLabel]; set {
		return Report{labelsCheck.result(Fault, "namespace %s is not protected: %s is %q, not enforce or audit",
			name, config.ModeLabel, value).
			fix(relabel+" --overwrite", name, config.ModeLabel, intendedMode(value))}
	}
	if key := nearModeLabel(namespace.Labels); key != "" {
		return Report{labelsCheck.result(Fault, "namespace %s is not protected: its label %s should be %s",
			name, key, config.ModeLabel).
			fix(relabel+" %s-", name, config.ModeLabel, intendedMode(namespace.Labels[key]), key)}
	}
	if key := nearModeLabel(namespace.Annotations); key != "" {
		return Report{labelsCheck.result(Fault, "namespace %s is not protected: %s is an annotation, not a label", name, key).
			fix(relabel, name, config.ModeLabel, intendedMode(namespace.Annotations[key]))}
	}
	return nil
}

func nearModeLabel(set map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if object.MeantForUs(key) || phrase.Nearest(key, []string{config.ModeLabel}) != "" ||
			strings.Contains(strings.ToLower(key), "runnergate") && isMode(set[key]) {
			return key
		}
	}
	return ""
}

func isMode(value string) bool { return slices.Contains(modes, config.Mode(strings.ToLower(value))) }

// intendedMode defaults to audit, which denies nothing.
func intendedMode(value string) config.Mode {
	if phrase.Nearest(value, []string{string(config.Enforce)}) != "" {
		return config.Enforce
	}
	return config.Audit
}
