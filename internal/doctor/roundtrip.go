package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/source/installed"
	"runnergate.io/runnergate/webhook"
)

const (
	roundTripCheck check = "round-trip"

	// namespacesToTry bounds the search for one in which the user may create a pod.
	namespacesToTry = 5
	// slowTrip is how long a dry run takes, at the least, when a hook's call runs into its timeout.
	slowTrip = 4 * time.Second
)

var ourHookFailed = regexp.MustCompile(`failed calling webhook "[^"]*` + regexp.QuoteMeta(installed.HookSuffix) +
	`".*`)

// warnings collects what the API server passes on from webhooks.
type warnings struct {
	mutex sync.Mutex
	texts []string
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.texts = append(w.texts, text)
}

func (w *warnings) take() (texts []string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	texts, w.texts = w.texts, nil
	return texts
}

// checkRoundTrips tries each mode that is in use, since each has hooks of its own.
func (d *Doctor) checkRoundTrips(ctx context.Context, gated gatedNamespaces, found *install, above Report) Report {
	var report Report
	image := "runnergate"
	if found != nil && found.server != nil {
		image = found.server.Container.Image // one that the cluster's image policies allow
	}
	for _, mode := range modes {
		if namespaces := gated[mode]; len(namespaces) > 0 {
			result := d.roundTripInOneOf(ctx, namespaces, mode, image)
			if i := slices.IndexFunc(above, stopsCalls); i >= 0 && result.Status == Fault {
				result = result.fix("start with the %s fault above", above[i].Check)
			}
			report = append(report, result)
		}
	}
	if report == nil {
		return Report{roundTripCheck.result(Unchecked, "no namespace is labelled, so no request reaches the hooks").
			fix("kubectl label namespace NAMESPACE %s=%s", config.ModeLabel, config.Audit)}
	}
	return report
}

// stopsCalls reports whether a result is a fault that by itself keeps the API server from calling the hooks.
func stopsCalls(r Result) bool {
	return r.Status == Fault &&
		slices.Contains([]check{serverCheck, endpointsCheck, certificateCheck, bundleCheck}, check(r.Check))
}

func (d *Doctor) roundTripInOneOf(ctx context.Context, namespaces []string, mode config.Mode, image string) Result {
	var result Result
	for _, namespace := range namespaces[:min(len(namespaces), namespacesToTry)] {
		if result = d.roundTrip(ctx, probePod(namespace, image), mode); result.Status != Unchecked {
			break
		}
	}
	return result
}

// roundTrip sends a dry run through the API server. Success alone proves
// nothing, as most hooks fail open, so each must leave its answer as a warning.
func (d *Doctor) roundTrip(ctx context.Context, pod *corev1.Pod, mode config.Mode) Result {
	d.warnings.take()
	began := time.Now()
	err := cmp.Or(d.client.Create(ctx, pod.DeepCopy(), client.DryRunAll),
		d.client.Create(ctx, probeWorkload(pod), client.DryRunAll))
	answers := d.warnings.take()
	paths := []string{"/mutate/" + string(mode), "/validate/" + string(mode)}
	silent := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.Contains(answers, webhook.ProbeAnswer(path))
	})

	trip := fmt.Sprintf("a dry run in namespace %s", pod.Namespace)
	switch {
	case len(silent) == 0:
		return roundTripCheck.result(OK, "%s answered %s", strings.Join(paths, " and "), trip)
	case err == nil || apierrors.IsAlreadyExists(err):
		return roundTripCheck.result(Fault, "%s did not answer %s, and it was admitted unchecked",
			strings.Join(silent, " and "), trip).fix("%s", fixForCall("", time.Since(began)))
	case ourHookFailed.MatchString(err.Error()):
		return roundTripCheck.result(Fault, "%s was refused, as runner pods will be: %s",
			trip, ourHookFailed.FindString(err.Error())).fix("%s", fixForCall(err.Error(), 0))
	}
	return roundTripCheck.result(Unchecked, "%s was stopped before it reached the hooks: %v", trip, err).
		fix("run doctor as a user who may create pods and StatefulSets in a namespace labelled %s", mode)
}

// fixForCall advises on a failed call to a hook. A hook that fails open leaves no error, only the time that it took.
func fixForCall(message string, took time.Duration) string {
	says := func(text string) bool { return strings.Contains(strings.ToLower(message), text) }
	switch {
	case says("x509"), says("tls:"):
		return "the API server does not trust the certificate that is served: wait for the caBundle to be injected, " +
			"or restart the server if its certificate was just replaced"
	case says("no endpoints"), says("connection refused"):
		return "no replica is listening behind the Service: check that its pods are ready, and that kube-proxy is running"
	case says("timeout"), says("deadline exceeded"), says("no route to host"), took >= slowTrip:
		return "let the API server reach the server's port through firewalls and NetworkPolicies"
	}
	return `see the server's log, and look for "Failed calling webhook" in the API server's`
}

// probeWorkload is for the validating hook of workloads. A Deployment would be answered by a mutating hook too, and a
// ReplicaSet by another validating one.
func probeWorkload(pod *corev1.Pod) *appsv1.StatefulSet {
	labels := map[string]string{"app": webhook.ProbeName}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod.Spec},
		},
	}
}

// probePod is for the mutating hook. It meets the restricted Pod Security level.
func probePod(namespace, image string) *corev1.Pod {
	annotations := map[string]string{object.ScopeAnnotation: webhook.ProbeName}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: webhook.ProbeName, Annotations: annotations},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name:  "probe",
				Image: image,
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot:             new(true),
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
}
