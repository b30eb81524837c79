package doctor

import (
	"context"
	"maps"
	"slices"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

const runnersCheck check = "runners"

// checkRunners finds runners outside the labelled namespaces, and reports a line for each namespace.
func (d *Doctor) checkRunners(ctx context.Context, gated gatedNamespaces) (report Report) {
	inside, outside := 0, map[string][]*runner.Workload{}
	var unread []string
	var reason error
	for i := range object.Kinds {
		kind := &object.Kinds[i]
		if kind.Inner || d.groups[kind.Group] == "" { // RBAC refuses even a kind whose CRD is not installed
			continue
		}
		err := d.api.Each(ctx, kind, "", func(stored *object.Stored) {
			switch w := runner.Read(&stored.Object); {
			case !w.IsRunner() || w.IsChild():
			case gated.contains(w.Metadata.Namespace):
				inside++
			default:
				outside[w.Metadata.Namespace] = append(outside[w.Metadata.Namespace], w)
			}
		})
		if err != nil {
			unread, reason = append(unread, kind.Resource), err
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(outside)) {
		report = append(report, unprotected(namespace, outside[namespace]))
	}
	if reason != nil {
		return append(report, runnersCheck.cannotRead(firstFew(unread), reason))
	}
	if report == nil {
		return Report{runnersCheck.result(OK, "%d in labelled namespaces, and none elsewhere", inside)}
	}
	return report
}

// unprotected is only advice, unless a runner depends on runnergate for its token.
func unprotected(namespace string, runners []*runner.Workload) Result {
	var all, waiting []string
	for _, w := range runners {
		name := w.Kind + " " + w.Metadata.Name
		all = append(all, name)
		if slot := w.Registration.Slot; w.DeclaresScope() && slot.Found() && !hasOwnToken(slot) {
			waiting = append(waiting, name)
		}
	}
	const label = "kubectl label namespace %s %s=%s --overwrite"
	if len(waiting) > 0 {
		return runnersCheck.result(Fault, "namespace %s is not gated, so no token reaches %s", namespace, firstFew(waiting)).
			fix(label, namespace, config.ModeLabel, config.Enforce)
	}
	return runnersCheck.result(Advice, "namespace %s is not gated, but holds %s", namespace, firstFew(all)).
		fix(label, namespace, config.ModeLabel, config.Audit)
}

// hasOwnToken assumes that an envFrom holds the token.
func hasOwnToken(slot runner.Slot) bool {
	return slot.Sets(slot.Env, slot.Env+"_FILE") || len(slot.EnvFrom) > 0
}
