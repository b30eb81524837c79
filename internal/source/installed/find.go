// Package installed finds runnergate in a cluster, and reads its configuration and credentials with the user's rights.
package installed

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HookSuffix ends the name of each of runnergate's hooks.
const HookSuffix = ".runnergate.io"

// Hook is one entry of a webhook configuration, mutating or validating.
type Hook struct {
	Name       string
	Client     admissionv1.WebhookClientConfig
	Namespaces *metav1.LabelSelector
}

// Hooks returns runnergate's hooks.
func Hooks(ctx context.Context, reader client.Reader) (mutating, validating []Hook, err error) {
	var mutators admissionv1.MutatingWebhookConfigurationList
	if err := reader.List(ctx, &mutators); err != nil {
		return nil, nil, err
	}
	for _, configuration := range mutators.Items {
		for _, h := range configuration.Webhooks {
			mutating = append(mutating, Hook{h.Name, h.ClientConfig, h.NamespaceSelector})
		}
	}
	var validators admissionv1.ValidatingWebhookConfigurationList
	if err := reader.List(ctx, &validators); err != nil {
		return nil, nil, err
	}
	for _, configuration := range validators.Items {
		for _, h := range configuration.Webhooks {
			validating = append(validating, Hook{h.Name, h.ClientConfig, h.NamespaceSelector})
		}
	}
	notOurs := func(h Hook) bool { return !strings.HasSuffix(h.Name, HookSuffix) }
	return slices.DeleteFunc(mutating, notOurs), slices.DeleteFunc(validating, notOurs), nil
}

// ServerBehind returns the server that a Service selects, or nil.
func ServerBehind(ctx context.Context, reader client.Reader, key client.ObjectKey) (*Server, error) {
	var service corev1.Service
	if err := reader.Get(ctx, key, &service); err != nil {
		return nil, err
	}
	var deployments appsv1.DeploymentList
	if err := reader.List(ctx, &deployments, client.InNamespace(key.Namespace)); err != nil {
		return nil, err
	}
	selector := labels.SelectorFromSet(service.Spec.Selector)
	for i := range deployments.Items {
		s := NewServer(reader, &deployments.Items[i])
		if s != nil && selector.Matches(labels.Set(s.Deployment.Spec.Template.Labels)) {
			return s, nil
		}
	}
	return nil, nil
}

// find follows the hooks to the server. It returns nil if they lead to none.
func find(ctx context.Context, reader client.Reader) (*Server, error) {
	mutating, validating, err := Hooks(ctx, reader)
	hooks := slices.Concat(mutating, validating)
	if len(hooks) == 0 || hooks[0].Client.Service == nil {
		return nil, err
	}
	service := hooks[0].Client.Service
	return ServerBehind(ctx, reader, client.ObjectKey{Namespace: service.Namespace, Name: service.Name})
}
