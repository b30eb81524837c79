package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/scope"
)

// size is how much a cluster holds. Each runner is a Deployment with a ReplicaSet and five pods.
type size struct{ runners, volumes int }

var (
	usualSize = size{runners: 100, volumes: 100}
	largeSize = size{runners: 1000, volumes: 5000}
)

const (
	podsPerRunner   = 5
	runnersPerScope = 20
	namespaces      = 5
)

// site is a filled cluster with one replica of runnergate.
type site struct {
	*sandbox.Sandbox
	size
	server *server
}

func (b *bench) newSite(ctx context.Context, binary string, holding size) (*site, error) {
	s := &site{size: holding}
	running, err := sandbox.Start(ctx, sandbox.Options{Binary: binary, Configure: func(box *sandbox.Sandbox) error {
		s.Sandbox = box
		box.StopControllers()
		return s.fill(ctx)
	}})
	if err != nil {
		return nil, err
	}
	b.stops = append(b.stops, running.Stop)
	replica := running.Replicas()[0]
	s.server = &server{pid: replica.Pid(), address: replica.WebhookAddress}
	s.server.client, err = clientFor(s.CertDir)
	return s, err
}

func namespaceOf(i int) string { return fmt.Sprint("ci-", i%namespaces) }

// fill labels the namespaces last, since nothing answers their hooks yet.
func (s *site) fill(ctx context.Context) error {
	names := []string{"ci"}
	for i := range namespaces {
		names = append(names, namespaceOf(i))
	}
	err := errors.Join(
		inParallel(len(names), func(i int) error { return s.addNamespace(ctx, names[i], nil) }),
		s.Client.Create(ctx, claim("ci", "widgets-work")),
		s.Client.Create(ctx, volume("stranded", "ci", "stranded", "long-gone")),
		inParallel(s.volumes, func(i int) error { return s.addVolume(ctx, i) }),
		inParallel(s.runners, func(i int) error { return s.addRunner(ctx, i) }),
	)
	for i := range s.runners / runnersPerScope {
		err = errors.Join(err, s.Gitea.CreateRepo(repositoryOf(i*runnersPerScope)))
	}
	return errors.Join(err, s.Kubectl(ctx, "", append(append([]string{"label", "namespace"}, names...), config.ModeLabel+"=enforce")...).Err)
}

func inParallel(n int, do func(i int) error) error {
	var workers errgroup.Group
	workers.SetLimit(inFlight)
	for i := range n {
		workers.Go(func() error { return do(i) })
	}
	return workers.Wait()
}

func (s *site) addNamespace(ctx context.Context, name string, labels map[string]string) error {
	return s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

func (s *site) addVolume(ctx context.Context, i int) error {
	c := claim(namespaceOf(i), fmt.Sprint("state-", i))
	if err := s.Client.Create(ctx, c); err != nil {
		return err
	}
	return s.Client.Create(ctx, volume("pvc-"+string(c.UID), c.Namespace, c.Name, c.UID))
}

func claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
}

func volume(name, namespace, claimName string, uid types.UID) *corev1.PersistentVolume {
	wanted := claim(namespace, claimName).Spec
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            wanted.AccessModes,
			Capacity:               wanted.Resources.Requests,
			ClaimRef:               &corev1.ObjectReference{Namespace: namespace, Name: claimName, UID: uid},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "storage.example.com", VolumeHandle: name}},
		},
	}
}

func repositoryOf(runner int) string { return fmt.Sprint("acme/project-", runner/runnersPerScope) }

// objectOf returns the object in a recorded review.
func objectOf[T any](body []byte) *T {
	var review struct{ Request struct{ Object *T } }
	if err := json.Unmarshal(body, &review); err != nil {
		panic(err) // the checkout is broken
	}
	return review.Request.Object
}

// runner is the recorded Deployment, with three containers, under a name of its own.
func runner(i int) *appsv1.Deployment {
	name := fmt.Sprint("runner-", i)
	d := objectOf[appsv1.Deployment](recorded("deployment.json", "acme/widgets", repositoryOf(i), "widgets-work", fmt.Sprint("state-", i)))
	d.ObjectMeta, d.Status = metav1.ObjectMeta{Namespace: namespaceOf(i), Name: name}, appsv1.DeploymentStatus{}
	d.Spec.Template.Labels["app.kubernetes.io/instance"], d.Spec.Selector.MatchLabels["app.kubernetes.io/instance"] = name, name
	return d
}

func childOf(owner client.Object, kind, suffix string, template *corev1.PodTemplateSpec) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: owner.GetName() + "-" + suffix, Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}
}

// addRunner does the controllers' part and the webhook's too: its pods refer to their key.
func (s *site) addRunner(ctx context.Context, i int) error {
	d := runner(i)
	if err := s.Client.Create(ctx, d); err != nil {
		return err
	}
	template := d.Spec.Template.DeepCopy()
	set := &appsv1.ReplicaSet{ObjectMeta: childOf(d, "Deployment", "a", template), Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
	repository, err := scope.Parse(repositoryOf(i))
	if err = errors.Join(err, s.Client.Create(ctx, set)); err != nil {
		return err
	}
	container := &template.Spec.Containers[0]
	container.Env = append(container.Env, corev1.EnvVar{Name: tokenVariable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: scope.SecretName}, Key: scope.Target{Forge: "gitea", Scope: repository}.Key(),
	}}})
	for n := range podsPerRunner {
		err = errors.Join(err, s.Client.Create(ctx, &corev1.Pod{ObjectMeta: childOf(set, "ReplicaSet", fmt.Sprint(n), template), Spec: *template.Spec.DeepCopy()}))
	}
	return err
}
