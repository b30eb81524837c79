package main

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

type applyCase struct {
	name   string
	count  int
	edit   func(*appsv1.Deployment)
	target bool // one review each, and a ratio of at most 1.45
}

func withNoClaim(d *appsv1.Deployment) {
	d.Spec.Template.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

func withRecreate(d *appsv1.Deployment) {
	d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
}

var applyCases = []applyCase{
	{"1 with no claim", 1, withNoClaim, false},
	{"100 with no claim", 100, withNoClaim, true},
	{"100 already Recreate", 100, withRecreate, true},
	{"100 to be switched", 100, func(*appsv1.Deployment) {}, false},
}

func (b *bench) apply(ctx context.Context) error {
	rows := []string{"runner Deployments\treviews of each\tno webhook\twith runnergate\tratio\t1 review, within 1.45"}
	for _, c := range applyCases {
		row, err := b.usual.applyRow(ctx, c, 3*b.rounds)
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	table("kubectl apply --server-side --dry-run=server, in ms", rows...)
	return nil
}

func (s *site) applyRow(ctx context.Context, c applyCase, rounds int) (string, error) {
	file, err := s.manifests("apply", c.count, c.edit)
	if err != nil {
		return "", err
	}
	in := func(namespace string) measurement {
		return printing("(server dry run)", c.count, func() controlplane.Result {
			return s.Kubectl(ctx, "", "apply", "--server-side", "--dry-run=server", "-n", namespace, "-f", file)
		})
	}
	const metric = "runnergate_admissions_total"
	before, beforeErr := s.Metric(ctx, metric, sandbox.Labels{"kind": "Deployment"})
	ms, err := takeTurns(rounds, in(plainNamespace), in("ci"))
	after, afterErr := s.Metric(ctx, metric, sandbox.Labels{"kind": "Deployment"})
	if err = errors.Join(beforeErr, err, afterErr); err != nil {
		return "", err
	}
	reviews, ratio, verdict := (after-before)/float64(rounds*c.count), ms[1]/ms[0], ""
	if c.target {
		verdict = met(reviews == 1 && ratio <= 1.45)
	}
	return fmt.Sprintf("%s\t%.2g\t%.0f\t%.0f\t%.2f\t%s", c.name, reviews, ms[0], ms[1], ratio, verdict), nil
}
