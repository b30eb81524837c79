//go:build node

package node_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// streamApplies sends writes through every enforcing hook until stop is called.
// A hook that fails open returns no error, so each write must show its hook's effect.
func streamApplies(n namespace, repo repository) (stop func() (rounds int, failures []string)) {
	n.must("label", "namespace", n.name, "pod-security.kubernetes.io/enforce-")
	ctx, cancel := context.WithCancel(n.t.Context())
	var rounds int
	var failures []string
	var stream wait.Group
	stream.Start(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			ctx = context.WithoutCancel(ctx)
			rounds++
			if err := errors.Join(getsAToken(ctx, n, repo), getsRecreate(ctx, n, repo), isRefused(ctx, n, repo)); err != nil {
				failures = append(failures, fmt.Sprintf("%s: %v", time.Now().Format(time.StampMilli), err))
			}
		}, 100*time.Millisecond)
	})
	return func() (int, []string) {
		cancel()
		stream.Wait()
		return rounds, failures
	}
}

func getsAToken(ctx context.Context, n namespace, repo repository) error {
	template := unscheduledRunner(n, repo.forge.URL, repo.String()).Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.GenerateName = n.name, "runner-"
	if err := cluster.Client.Create(ctx, pod); err != nil {
		return err
	}
	if pod.Spec.Containers[0].Env[0].ValueFrom == nil {
		return errors.New("a pod got no token")
	}
	return cluster.Client.Delete(ctx, pod)
}

func getsRecreate(ctx context.Context, n namespace, repo repository) error {
	deployment := unscheduledRunner(n, repo.forge.URL, repo.String())
	if err := cluster.Client.Create(ctx, deployment); err != nil {
		return err
	}
	if deployment.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		return errors.New("a Deployment kept RollingUpdate")
	}
	return cluster.Client.Delete(ctx, deployment)
}

func isRefused(ctx context.Context, n namespace, repo repository) error {
	err := cluster.Client.Create(ctx, unscheduledRunner(n, repo.forge.URL, "other/repository"), client.DryRunAll)
	if !strings.Contains(fmt.Sprint(err), "scope-not-granted") {
		return errors.Join(errors.New("a scope outside the grants was not refused"), err)
	}
	return nil
}

// unscheduledRunner costs the node nothing: it has no replicas, and its pods are held back.
func unscheduledRunner(n namespace, forgeURL, scope string) *appsv1.Deployment {
	labels := map[string]string{"app": "unscheduled"}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.name, GenerateName: "runner-"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{"runnergate.io/scope": scope}},
				Spec: corev1.PodSpec{
					SchedulingGates: []corev1.PodSchedulingGate{{Name: "example.com/held"}},
					Containers: []corev1.Container{{
						Name:         "runner",
						Image:        "localhost/gitea/runner:e2e",
						Env:          []corev1.EnvVar{{Name: "GITEA_INSTANCE_URL", Value: forgeURL}},
						VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
					}},
					Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
						PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: runnerClaim},
					}}},
				},
			},
		},
	}
}
