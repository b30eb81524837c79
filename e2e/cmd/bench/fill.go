package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/scope"
)

// The recorded objects, with the defaults and managed fields that the API server gave them.
var (
	recordedDeployment = objectOf[appsv1.Deployment](recorded("deployment.json"))
	recordedPod        = objectOf[corev1.Pod](recorded("pod.json"))
)

func objectOf[T any](body []byte) *T {
	var review struct{ Request struct{ Object *T } }
	if err := json.Unmarshal(body, &review); err != nil {
		panic(err) // the checkout is broken
	}
	return review.Request.Object
}

func namespaceOf(i int) string { return fmt.Sprint("ci-", i%namespaces) }

func repositoryOf(runner int) string {
	return fmt.Sprint("acme/project-", runner/runnersPerScope%maxScopes)
}

func (s *site) fill(ctx context.Context) error {
	err := errors.Join(s.addNamespace(ctx, "ci", config.Enforce), s.addNamespace(ctx, auditNamespace, config.Audit),
		s.addNamespace(ctx, plainNamespace, ""))
	for i := range namespaces {
		err = errors.Join(err, s.addNamespace(ctx, namespaceOf(i), config.Enforce))
	}
	for i := range min(s.runners/runnersPerScope, maxScopes) {
		err = errors.Join(err, s.Gitea.CreateRepo(repositoryOf(i*runnersPerScope)))
	}
	return errors.Join(err,
		s.store(ctx, 1, func(int) []client.Object {
			return []client.Object{
				claim("ci", "widgets-work"), claim(auditNamespace, "widgets-work"),
				volume("stranded", "ci", "stranded", "long-gone", corev1.VolumeReleased),
			}
		}),
		s.store(ctx, s.volumes, boundVolume),
		s.store(ctx, s.runners, runnerWithPods))
}

func newMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uuid.NewUUID(), CreationTimestamp: metav1.Now()}
}

func boundVolume(i int) []client.Object {
	c := claim(namespaceOf(i), fmt.Sprint("state-", i))
	c.Spec.VolumeName, c.Status.Phase = "pvc-"+string(c.UID), corev1.ClaimBound
	return []client.Object{c, volume(c.Spec.VolumeName, c.Namespace, c.Name, c.UID, corev1.VolumeBound)}
}

var oneGibibyte = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}

func claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: newMeta(namespace, name),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: oneGibibyte},
		},
	}
}

func volume(name, namespace, claim string, uid types.UID, phase corev1.PersistentVolumePhase) client.Object {
	return &corev1.PersistentVolume{
		ObjectMeta: newMeta("", name),
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:    oneGibibyte,
			ClaimRef:    &corev1.ObjectReference{Namespace: namespace, Name: claim, UID: uid},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "storage.example.com", VolumeHandle: name},
			},
		},
		Status: corev1.PersistentVolumeStatus{Phase: phase},
	}
}

// runner is the manifest of the recorded Deployment, with a name, a scope and a claim of its own.
func runner(i int) *appsv1.Deployment {
	const instance = "app.kubernetes.io/instance"
	name, d := fmt.Sprint("runner-", i), recordedDeployment.DeepCopy()
	d.ObjectMeta, d.Status = metav1.ObjectMeta{Namespace: namespaceOf(i), Name: name}, appsv1.DeploymentStatus{}
	template := &d.Spec.Template
	template.Labels[instance], d.Spec.Selector.MatchLabels[instance] = name, name
	template.Annotations["runnergate.io/scope"] = repositoryOf(i)
	template.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = fmt.Sprint("state-", i)
	return d
}

func childOf(owner client.Object, kind, suffix string, template *corev1.PodTemplateSpec) metav1.ObjectMeta {
	meta := newMeta(owner.GetNamespace(), owner.GetName()+"-"+suffix)
	meta.Labels, meta.Annotations, meta.ManagedFields = template.Labels, template.Annotations, recordedPod.ManagedFields
	meta.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind)),
	}
	return meta
}

// runnerWithPods adds what the controllers and the webhook would: its pods refer to their key.
func runnerWithPods(i int) []client.Object {
	d := runner(i)
	d.ObjectMeta = newMeta(d.Namespace, d.Name)
	d.ManagedFields = recordedDeployment.ManagedFields
	template := d.Spec.Template.DeepCopy()
	set := &appsv1.ReplicaSet{
		ObjectMeta: childOf(d, "Deployment", "a", template),
		Spec:       appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template},
	}
	repository, _ := scope.Parse(repositoryOf(i)) // always well-formed
	container := &template.Spec.Containers[0]
	container.Env = append(container.Env, corev1.EnvVar{Name: tokenVariable, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: scope.SecretName},
			Key:                  scope.Target{Forge: "gitea", Scope: repository}.Key(),
		},
	}})
	objects := []client.Object{d, set}
	for n := range podsPerRunner {
		objects = append(objects, &corev1.Pod{
			ObjectMeta: childOf(set, "ReplicaSet", fmt.Sprint(n), template),
			Spec:       template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending},
		})
	}
	return objects
}
