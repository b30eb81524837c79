// Package doctor checks an install from outside, with the user's own rights.
// It writes nothing, to the cluster or to the disk.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/certs"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/source/cluster"
)

const (
	// requestTimeout outlasts a round trip in which every hook hangs.
	requestTimeout = 45 * time.Second
	// settleTime is how long the checks of the webhook are retried. Just after an install the CA bundle, the
	// Service's routes and the API server's copy of the hooks each take some seconds to follow.
	settleTime = 20 * time.Second
)

// Doctor examines one cluster.
type Doctor struct {
	client   client.Client
	api      *cluster.API
	groups   map[string]string // the API groups that the cluster serves
	warnings *warnings
}

// New connects to a cluster, and fails if its API server does not answer.
func New(ctx context.Context, kube *rest.Config) (d *Doctor, err error) {
	d, kube = &Doctor{warnings: &warnings{}}, rest.CopyConfig(kube)
	kube.QPS, kube.Timeout, kube.WarningHandlerWithContext = -1, requestTimeout, d.warnings
	if d.api, err = cluster.NewAPI(kube); err != nil {
		return nil, err
	}
	if d.groups, err = d.api.Groups(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster: %w", err)
	}
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), certs.AddToScheme(types)); err != nil {
		return nil, err
	}
	d.client, err = client.New(kube, client.Options{Scheme: types})
	return d, err
}

// Examine runs every check. With a local configuration it checks that one's
// forges, with local credentials, in place of the installed ones.
func (d *Doctor) Examine(ctx context.Context, local *config.Config) Report {
	var namespaces corev1.NamespaceList
	namespacesErr := d.client.List(ctx, &namespaces)
	var found *install
	var report, trips, labels Report
	var gated gatedNamespaces
	for deadline := time.Now().Add(settleTime); ; time.Sleep(time.Second) {
		if found, report = d.findInstall(ctx); found != nil {
			report = append(report, d.checkEndpoints(ctx, found))
			report = append(report, d.checkCertificate(ctx, found)...)
		}
		gated, labels = checkLabels(namespaces.Items, found)
		trips = d.checkRoundTrips(ctx, gated, found, report)
		if found == nil || report.count(Fault)+trips.count(Fault) == 0 || time.Now().After(deadline) {
			break
		}
	}
	switch {
	case local != nil:
		report = append(report, Forges(ctx, local)...)
	case found != nil && found.server != nil:
		report = append(report, checkInstalledConfig(ctx, found.server)...)
	default:
		report = append(report, forgesCheck.result(Unchecked, "the server's configuration was not found").fix(useLocalConfig))
	}

	if namespacesErr != nil {
		for _, c := range []check{roundTripCheck, labelsCheck, quotaCheck, runnersCheck} {
			report = append(report, c.cannotRead("the namespaces", namespacesErr))
		}
		return report
	}
	return slices.Concat(report, trips, labels, d.checkQuotas(ctx, gated[config.Enforce]), d.checkRunners(ctx, gated))
}
