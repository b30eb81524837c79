package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	tokenVariable = "GITEA_RUNNER_REGISTRATION_TOKEN"
	mutate        = "/mutate/enforce"
	validate      = "/validate/enforce"
)

var (
	podReview       = review{body: recorded("pod.json"), has: tokenVariable}
	claimlessReview = review{
		body:         recorded("deployment.json", `"persistentVolumeClaim":{"claimName":"widgets-work"}`, `"emptyDir":{}`),
		dockerBeside: true,
	}
	rollingReview  = review{body: recorded("deployment.json"), has: `"Recreate"`}
	switchedReview = review{body: recorded("deployment.json",
		`"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%","maxSurge":"25%"}`, `"Recreate"`), dockerBeside: true}
)

//go:embed shapes.yaml
var shapes string

// call is a review on one of runnergate's paths.
type call struct {
	path string
	review
}

// cpuCase has every review that the API server sends for one object. A peer gets only the first.
type cpuCase struct {
	name, baselinePath string
	ours, released     []call
}

func podCase(name string, r review) cpuCase {
	calls := []call{{mutate, r}}
	return cpuCase{name, "/pod", calls, calls}
}

// claimlessCase counts the mutating review for the released binary, whose hook had no match condition.
func claimlessCase(name string, r review) cpuCase {
	return cpuCase{name, "/deployment", []call{{validate, r}}, []call{{mutate, r}, {validate, r}}}
}

func recordedCases() []cpuCase {
	switching := []call{{mutate, rollingReview}, {validate, switchedReview}}
	return []cpuCase{
		podCase("Pod", podReview), claimlessCase("Deployment with no claim", claimlessReview),
		{"Deployment to be switched", "/deployment", switching, switching},
	}
}

func (b *bench) cpu(ctx context.Context) error {
	var others []cpuCase
	for document := range strings.SplitSeq(shapes, "\n---\n") {
		cases, err := b.usual.casesOf(ctx, document)
		if err != nil {
			return err
		}
		others = append(others, cases...)
	}
	if b.profiles != "" {
		return b.profileCPU(ctx, append(recordedCases(), others...))
	}
	return errors.Join(b.cpuTable(ctx, "the recorded reviews", recordedCases()...),
		b.cpuTable(ctx, "other shapes", others...))
}

func (b *bench) cpuTable(ctx context.Context, title string, cases ...cpuCase) error {
	rows := []string{"object\tkB\trunnergate\tbaseline\tOPA\tbaseline/ours\tOPA/ours\t7 times less"}
	if b.released != nil {
		rows[0] += "\treleased\tours/released\ta fifth less"
	}
	for _, c := range cases {
		first := c.ours[0].review
		measurements := []measurement{
			b.usual.server.cpuForAll(ctx, c.ours),
			b.baseline.cpuPerReview(ctx, c.baselinePath, first), b.opa.cpuPerReview(ctx, opaPath, first),
		}
		if b.released != nil {
			measurements = append(measurements, b.released.cpuForAll(ctx, c.released))
		}
		micros, err := takeTurns(b.rounds, measurements...)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		ours, baseline, opa := micros[0], micros[1], micros[2]
		row := fmt.Sprintf("%s\t%.0f\t%.0f\t%.0f\t%.0f\t%.1f\t%.1f\t%s", c.name, float64(len(first.body))/1000,
			ours, baseline, opa, baseline/ours, opa/ours, met(min(baseline, opa) >= 7*ours))
		if b.released != nil {
			row += fmt.Sprintf("\t%.0f\t%.2f\t%s", micros[3], ours/micros[3], met(ours <= 0.8*micros[3]))
		}
		rows = append(rows, row)
	}
	table("CPU for all the warm reviews of one object, in µs, at 16 in flight: "+title, rows...)
	return nil
}

func (s *server) cpuForAll(ctx context.Context, calls []call) measurement {
	return func() (total float64, err error) {
		for _, c := range calls {
			micros, callErr := s.cpuPerReview(ctx, c.path, c.review)()
			total, err = total+micros, errors.Join(err, callErr)
		}
		return total, err
	}
}

// casesOf returns the creation of a pod with this spec, and an unchanged apply of its Deployment.
func (s *site) casesOf(ctx context.Context, document string) ([]cpuCase, error) {
	var shape struct {
		Name string
		Spec corev1.PodSpec
	}
	if err := yaml.UnmarshalStrict([]byte(document), &shape); err != nil {
		return nil, err
	}
	deployment := runner(0)
	deployment.Spec.Template.Spec, deployment.Spec.Template.Annotations = shape.Spec, recordedPod.Annotations
	pod := &corev1.Pod{ObjectMeta: *recordedPod.ObjectMeta.DeepCopy(), Spec: *shape.Spec.DeepCopy()}
	pod.ManagedFields = nil
	podBody, podErr := s.reviewOf(ctx, pod, admissionv1.Create, corev1.SchemeGroupVersion.WithKind("Pod"))
	body, err := s.reviewOf(ctx, deployment, admissionv1.Update, appsv1.SchemeGroupVersion.WithKind("Deployment"))
	return []cpuCase{
		podCase("Pod, "+shape.Name, review{body: podBody, has: tokenVariable}),
		claimlessCase("Deployment, "+shape.Name, review{body: body}),
	}, errors.Join(podErr, err)
}

// reviewOf has a dry run add the defaults and the managed fields that a real review has.
func (s *site) reviewOf(
	ctx context.Context, object client.Object, operation admissionv1.Operation, kind schema.GroupVersionKind,
) ([]byte, error) {
	object.SetNamespace(plainNamespace)
	if err := s.Client.Create(ctx, object, client.DryRunAll); err != nil {
		return nil, err
	}
	object.SetNamespace("ci")
	object.GetObjectKind().SetGroupVersionKind(kind)
	request := &admissionv1.AdmissionRequest{
		UID: uuid.NewUUID(), Kind: metav1.GroupVersionKind(kind), Namespace: "ci", Operation: operation,
		Resource: metav1.GroupVersionResource(kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")),
		Object:   runtime.RawExtension{Object: object},
	}
	if operation == admissionv1.Update {
		request.OldObject = request.Object
	}
	return json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	})
}
