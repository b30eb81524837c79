package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/scan"
)

// reporter keeps one OpenReports Report in each scanned namespace, if the cluster has that kind.
type reporter struct {
	Options
	// generations are those of the Reports as last seen. Another one means that someone else edited the Report.
	generations map[string]int64
	lastError   string
}

// update logs a failure once, and does not return it: findings and repairs do not depend on the Reports.
func (r *reporter) update(ctx context.Context, namespaces []string, scanned *scan.Result) {
	if r.Reports == nil {
		return
	}
	err := r.sync(ctx, namespaces, scanned)
	if text := fmt.Sprint(err); text != r.lastError {
		if r.lastError = text; err != nil {
			r.Log.Error(err, "the OpenReports Reports could not be brought up to date")
		}
	}
}

func (r *reporter) sync(ctx context.Context, namespaces []string, scanned *scan.Result) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(report.OpenReportKind.GroupVersion().WithKind(report.OpenReportKind.Kind + "List"))
	// Selecting by name lets the server's role be limited to that name.
	err := r.Reports.List(ctx, &list, client.MatchingFields{metav1.ObjectNameField: report.OpenReportName})
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) { // the CRD is not installed
		return nil
	} else if err != nil {
		return err
	}
	var failures []error
	stored := map[string]metav1.ObjectMeta{}
	for _, item := range list.Items {
		if slices.Contains(namespaces, item.Namespace) {
			stored[item.Namespace] = item.ObjectMeta
		} else if item.Annotations[report.DigestAnnotation] != "" {
			failures = append(failures, client.IgnoreNotFound(r.Reports.Delete(ctx, reportIn(item.Namespace))))
		}
	}
	evaluations, generations := byNamespace(scanned.Evaluations), map[string]int64{}
	for _, namespace := range namespaces {
		if r.isTerminating(ctx, namespace) {
			continue
		}
		generations[namespace], err = r.write(ctx, namespace, stored[namespace], evaluations[namespace], scanned.Unread)
		if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			failures = append(failures, err)
		}
	}
	r.generations = generations
	return errors.Join(failures...)
}

// isTerminating reports whether a namespace is being deleted, so that a Report would be refused at every pass.
func (r *reporter) isTerminating(ctx context.Context, name string) bool {
	var namespace corev1.Namespace
	return r.Namespaces.Get(ctx, client.ObjectKey{Name: name}, &namespace) == nil && namespace.DeletionTimestamp != nil
}

// write applies a namespace's Report unless the stored one says the same, and returns its generation.
func (r *reporter) write(
	ctx context.Context, namespace string, stored metav1.ObjectMeta, evaluations []policy.Evaluation, unread []string,
) (int64, error) {
	wanted, known := report.OpenReport(namespace, evaluations, unread, time.Now()), r.generations[namespace]
	edited := known != 0 && known != stored.Generation
	if !edited && stored.Annotations[report.DigestAnnotation] == wanted.Annotations[report.DigestAnnotation] {
		return stored.Generation, nil
	}
	body, err := json.Marshal(wanted)
	if err != nil {
		return known, err
	}
	written := reportIn(namespace)
	err = r.Reports.Patch(ctx, written, client.RawPatch(types.ApplyPatchType, body),
		client.FieldOwner(report.OpenReportName), client.ForceOwnership)
	if err != nil {
		return known, fmt.Errorf("namespace %s: %w", namespace, err)
	}
	return written.Generation, nil
}

func reportIn(namespace string) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: report.OpenReportName}}
	o.SetGroupVersionKind(report.OpenReportKind)
	return o
}

// byNamespace puts a volume in the namespace of the claim that it had.
func byNamespace(evaluations []policy.Evaluation) map[string][]policy.Evaluation {
	grouped := map[string][]policy.Evaluation{}
	for _, e := range evaluations {
		namespace := e.Subject.Reference().Namespace
		if v := e.Subject.Volume; v != nil {
			namespace = v.Claim.Namespace
		}
		grouped[namespace] = append(grouped[namespace], e)
	}
	return grouped
}
