package doctor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/source/installed"
)

const (
	webhooksCheck  check = "webhooks"
	serverCheck    check = "server"
	endpointsCheck check = "endpoints"

	reinstall = "apply the chart or the manifests again"
)

// install is the webhook configurations, with the Service and Deployment behind them.
type install struct {
	hooks   []installed.Hook
	service client.ObjectKey
	server  *installed.Server // nil if the Deployment could not be found
}

// selects reports whether any hook is called for objects in the namespace.
func (i *install) selects(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(i.hooks, func(h installed.Hook) bool {
		selector, err := metav1.LabelSelectorAsSelector(h.Namespaces)
		return err == nil && selector.Matches(labels.Set(namespace.Labels))
	})
}

// findInstall follows the hooks to their Service and that to its Deployment,
// so it needs no release name or namespace. It returns nil if there is no such Service.
func (d *Doctor) findInstall(ctx context.Context) (*install, Report) {
	mutating, validating, err := installed.Hooks(ctx, d.client)
	if err != nil {
		return nil, Report{webhooksCheck.cannotRead(
			"the webhook configurations, which lead to the server and its certificate", err)}
	}
	found := &install{hooks: slices.Concat(mutating, validating)}
	if len(found.hooks) == 0 {
		return nil, Report{webhooksCheck.result(Fault,
			"runnergate is not installed in this cluster: no webhook's name ends in %s", installed.HookSuffix).
			fix("install it, or choose another cluster with --context")}
	}
	service := found.hooks[0].Client.Service
	if service == nil {
		return nil, Report{webhooksCheck.result(Unchecked,
			"the hooks call a URL, so there is no Service that leads to the server and its certificate")}
	}
	found.service = client.ObjectKey{Namespace: service.Namespace, Name: service.Name}

	hooks := webhooksCheck.result(OK, "%d mutating and %d validating hooks call the Service %s",
		len(mutating), len(validating), found.service)
	if len(mutating) == 0 {
		hooks = webhooksCheck.result(Fault, "the MutatingWebhookConfiguration is missing, so no pod gets a token").
			fix(reinstall)
	} else if len(validating) == 0 {
		hooks = webhooksCheck.result(Fault, "the ValidatingWebhookConfiguration is missing, so nothing is refused").
			fix(reinstall)
	}
	var server Result
	found.server, server = d.findServer(ctx, found.service)
	return found, Report{hooks, server}
}

func (d *Doctor) findServer(ctx context.Context, key client.ObjectKey) (*installed.Server, Result) {
	switch s, err := installed.ServerBehind(ctx, d.client, key); {
	case apierrors.IsNotFound(err):
		return nil, serverCheck.result(Fault, "the Service %s does not exist", key).
			fix(reinstall + ", or finish the uninstall by deleting both webhook configurations")
	case err != nil:
		return nil, serverCheck.cannotRead("the Service and its Deployment", err)
	case s == nil:
		return nil, serverCheck.result(Fault, "the Service %s selects no Deployment that runs `runnergate serve`", key).
			fix(reinstall)
	default:
		return s, serverCheck.result(OK, "the Deployment %s runs %s",
			client.ObjectKeyFromObject(s.Deployment), s.Container.Image)
	}
}

func (d *Doctor) checkEndpoints(ctx context.Context, found *install) Result {
	var list discoveryv1.EndpointSliceList
	if err := d.client.List(ctx, &list, client.InNamespace(found.service.Namespace),
		client.MatchingLabels{discoveryv1.LabelServiceName: found.service.Name}); err != nil {
		return endpointsCheck.cannotRead("the EndpointSlices", err)
	}
	ready, total := countEndpoints(list.Items)
	if found.server != nil {
		total = max(total, int(ptr.Deref(found.server.Deployment.Spec.Replicas, 1)))
	}
	result := endpointsCheck.result(OK, "%d of %d replicas are ready", ready, total).
		fix("see why with: kubectl -n %s describe deployments,pods", found.service.Namespace)
	if ready == 0 {
		result.Status = Fault
	} else if ready < total {
		result.Status = Advice
	}
	return result
}

// countEndpoints counts pods, which a dual-stack Service lists twice, and
// leaves out those that are shutting down.
func countEndpoints(endpointSlices []discoveryv1.EndpointSlice) (ready, total int) {
	isReady := map[string]bool{}
	for _, slice := range endpointSlices {
		for _, endpoint := range slice.Endpoints {
			if !ptr.Deref(endpoint.Conditions.Terminating, false) {
				pod := ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{Name: strings.Join(endpoint.Addresses, ",")})
				isReady[pod.Name] = ptr.Deref(endpoint.Conditions.Ready, true)
			}
		}
	}
	for _, ok := range isReady {
		if ok {
			ready++
		}
	}
	return ready, len(isReady)
}
