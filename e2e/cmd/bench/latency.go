package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
)

// latency times what a user sees: a create through the real API server.
func (b *bench) latency(ctx context.Context) error {
	const samples = 1001
	s := b.usual
	if err := errors.Join(s.addNamespace(ctx, "baseline", ""), b.hookUpBaseline(ctx)); err != nil {
		return err
	}
	rows := []string{"pod\tno webhook\trunnergate adds\tbaseline adds\tratio\tless"}
	for _, c := range []struct {
		name  string
		owned bool
	}{{"made by a controller", true}, {"bare", false}} {
		create := func(namespace string) func() error {
			pod := objectOf[corev1.Pod](podReview.body)
			if pod.Namespace, pod.ManagedFields = namespace, nil; !c.owned {
				pod.OwnerReferences = nil
				delete(pod.Labels, "pod-template-hash")
			}
			return func() error { return s.dryRun(ctx, pod.DeepCopy(), namespace != plainNamespace) }
		}
		if err := sandbox.Await(ctx, "the baseline's hook", create("baseline")); err != nil {
			return err
		}
		ms, err := takeTurns(samples, timed(create(plainNamespace)), timed(create("ci")), timed(create("baseline")))
		if err != nil {
			return err
		}
		ours, theirs := ms[1]-ms[0], ms[2]-ms[0]
		rows = append(rows, fmt.Sprintf("%s\t%.2f\t%.2f\t%.2f\t%.2f\t%s",
			c.name, ms[0], ours, theirs, ours/theirs, met(ours < theirs)))
	}
	table("A dry-run Pod create through the API server, p50 in ms", rows...)
	return nil
}

func (s *site) dryRun(ctx context.Context, pod *corev1.Pod, wantToken bool) error {
	if err := s.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return err
	}
	isToken := func(e corev1.EnvVar) bool { return e.Name == tokenVariable }
	if slices.ContainsFunc(pod.Spec.Containers[0].Env, isToken) != wantToken {
		return fmt.Errorf("in namespace %s, wanted a token: %t", pod.Namespace, wantToken)
	}
	return nil
}

// hookUpBaseline reaches the baseline as runnergate is reached, through another port of the same Service.
// Its hook has no match conditions, and there is no validating hook beside it.
func (b *bench) hookUpBaseline(ctx context.Context) error {
	const port = 444
	s := b.usual
	var service corev1.Service
	ca, err := os.ReadFile(filepath.Join(s.CertDir, "ca.crt"))
	key := client.ObjectKey{Namespace: sandbox.Namespace, Name: sandbox.Name}
	if err = errors.Join(err, s.Client.Get(ctx, key, &service)); err != nil {
		return err
	}
	service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: "baseline", Port: port})
	s.Services.Route(net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(port)), b.baseline.address)
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: "baseline"}}
	return errors.Join(s.Client.Update(ctx, &service), s.Client.Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "baseline"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:                    "baseline.example.com",
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			NamespaceSelector:       selector,
			ClientConfig: registrationv1.WebhookClientConfig{CABundle: ca, Service: &registrationv1.ServiceReference{
				Namespace: sandbox.Namespace, Name: sandbox.Name, Port: new(int32(port)), Path: new("/pod"),
			}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule: registrationv1.Rule{
					APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"},
				},
			}},
		}},
	}))
}
