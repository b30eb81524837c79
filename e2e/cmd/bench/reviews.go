package main

import (
	"context"
	"fmt"
	"time"

	"runnergate.io/runnergate/e2e/sandbox"
)

const (
	tokenVariable = "GITEA_RUNNER_REGISTRATION_TOKEN"
	mutate        = "/mutate/enforce"
	validate      = "/validate/enforce"
)

var (
	podReview        = review{body: recorded("pod.json"), has: tokenVariable}
	deploymentReview = review{body: recorded("deployment.json"), has: `"Recreate"`}
	switchedReview   = review{body: recorded("deployment.json", `"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%","maxSurge":"25%"}`, `"Recreate"`)}
	claimReview      = review{body: recorded("claim.json", "widgets-work", "new-claim")}
)

func (b *bench) cpu(ctx context.Context) error {
	ours := b.usual.server
	micros, err := takeTurns(b.rounds,
		ours.cpuPerReview(ctx, mutate, podReview), b.baseline.cpuPerReview(ctx, "/pod", podReview), b.opa.cpuPerReview(ctx, opaPath, podReview),
		ours.cpuPerReview(ctx, mutate, deploymentReview), b.baseline.cpuPerReview(ctx, "/deployment", deploymentReview), b.opa.cpuPerReview(ctx, opaPath, deploymentReview),
		ours.cpuPerReview(ctx, validate, switchedReview),
	)
	if err != nil {
		return err
	}
	row := func(name string, ours, baseline, opa float64) string {
		return fmt.Sprintf("%s\t%.0f\t%.0f\t%.0f\t%.1f\t%.1f\t%s", name, ours, baseline, opa, baseline/ours, opa/ours, met(min(baseline, opa) >= 6*ours))
	}
	table("CPU for a warm review, in µs, at 16 in flight",
		"review\trunnergate\tbaseline\tOPA\tbaseline/ours\tOPA/ours\t6 times less",
		row("Pod", micros[0], micros[1], micros[2]),
		row("Deployment, mutating", micros[3], micros[4], micros[5]),
		row("Deployment, validating", micros[6], micros[4], micros[5]))
	return nil
}

// otherPaths are every other way through the webhook.
var otherPaths = []struct {
	name, path string
	review
}{
	{"warm Pod", mutate, podReview},
	{"Pod, audit mode", "/mutate/audit", review{body: podReview.body, has: "audit mode"}},
	{"Deployment, audit mode", "/validate/audit", review{body: deploymentReview.body, has: "audit mode"}},
	{"not a runner", validate, review{body: recorded("deployment.json", "gitea/act_runner", "nginx", "runnergate.io/", "example.com/", "GITEA_", "")}},
	{"denial, missing scope", validate, review{body: recorded("deployment.json", "acme/widgets", "acme/gone", `"UPDATE"`, `"CREATE"`), denied: true, has: "scope-missing"}},
	{"orphan, unchanged", validate, review{body: recorded("deployment.json", "acme/widgets", "acme/gone", "0.2.12", "0.2.13"), has: "scope-missing"}},
	{"new claim", validate, claimReview},
	{"denial, claim reuse", validate, review{body: recorded("claim.json", "widgets-work", "stranded"), denied: true, has: "claim-reuse"}},
	{"/scale", validate, review{has: "recreate-strategy", body: []byte(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1",` +
		`"request":{"uid":"00000000-0000-0000-0000-000000000000","resource":{"group":"apps","version":"v1","resource":"deployments"},"subResource":"scale",` +
		`"namespace":"ci-0","name":"runner-0","operation":"UPDATE","object":{"kind":"Scale","apiVersion":"autoscaling/v1","spec":{"replicas":2}}}}`)}},
}

func (b *bench) paths(ctx context.Context) error {
	const rounds, latencyRounds = 3, 21
	rows := []string{"path\tCPU µs, usual\tlarge\tlarge/usual\tbaseline Pod/ours\tp50 ms alone, usual\tlarge"}
	for _, p := range otherPaths {
		micros, err := takeTurns(rounds,
			b.usual.server.cpuPerReview(ctx, p.path, p.review), b.large.server.cpuPerReview(ctx, p.path, p.review), b.baseline.cpuPerReview(ctx, "/pod", podReview))
		if err != nil {
			return err
		}
		ms, err := b.atBothSizes(latencyRounds, func(s *site) error { return s.server.send(ctx, p.path, p.review) })
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.0f\t%.2f\t%.1f\t%.2f\t%.2f", p.name, micros[0], micros[1], micros[1]/micros[0], micros[2]/micros[0], ms[0], ms[1]))
	}
	cold, err := takeTurns(latencyRounds, b.usual.coldScope(ctx), b.large.coldScope(ctx))
	if err != nil {
		return err
	}
	startUp, err := takeTurns(rounds, b.usual.startUp(ctx), b.large.startUp(ctx))
	if err != nil {
		return err
	}
	table("Every other path, in the usual cluster and the large one", append(rows,
		fmt.Sprintf("cold scope: look up, mint, write\t\t\t\t\t%.0f\t%.0f", cold[0], cold[1]),
		fmt.Sprintf("start-up until ready\t\t\t\t\t%.0f\t%.0f", startUp[0], startUp[1]))...)
	return nil
}

func (b *bench) atBothSizes(rounds int, do func(*site) error) ([]float64, error) {
	return takeTurns(rounds, timed(func() error { return do(b.usual) }), timed(func() error { return do(b.large) }))
}

// newScope creates a repository, and returns the review of a pod for it.
func (s *site) newScope() (review, error) {
	name := fmt.Sprint("acme/new-", time.Now().UnixNano())
	return review{body: recorded("pod.json", "acme/widgets", name), has: tokenVariable}, s.Gitea.CreateRepo(name)
}

func (s *site) coldScope(ctx context.Context) func() (float64, error) {
	return func() (float64, error) {
		pod, err := s.newScope()
		if err != nil {
			return 0, err
		}
		return timed(func() error { return s.server.send(ctx, mutate, pod) })()
	}
}

func (s *site) startUp(ctx context.Context) func() (float64, error) {
	return func() (float64, error) {
		var replica *sandbox.Replica
		ms, err := timed(func() (err error) { replica, err = s.AddReplica(ctx); return err })()
		if err != nil {
			return 0, err
		}
		return ms, s.RemoveReplica(replica)
	}
}

func (b *bench) volumes(ctx context.Context) error {
	const many = 50_000
	progress("adding volumes up to 50,000")
	s := b.large
	err := inParallel(many-s.volumes, func(i int) error {
		name := fmt.Sprint("more-", i)
		return s.Client.Create(ctx, volume(name, namespaceOf(i), name, "some-uid"))
	})
	if err != nil {
		return err
	}
	// A denial for the last of them shows that the replica holds them all.
	last := review{body: recorded("claim.json", "widgets-work", fmt.Sprint("more-", many-s.volumes-1), `"ci"`, `"`+namespaceOf(many-s.volumes-1)+`"`), denied: true, has: "claim-reuse"}
	if err := sandbox.Await(ctx, "the volumes to be seen", func() error { return s.server.send(ctx, validate, last) }); err != nil {
		return err
	}
	micros, err := takeTurns(2*b.rounds+1, b.usual.server.cpuPerReview(ctx, validate, claimReview), s.server.cpuPerReview(ctx, validate, claimReview))
	if err != nil {
		return err
	}
	resident, _, err := s.server.mebibytes()
	table("CPU for a claim review, in µs", "100 volumes\t50,000 volumes\tratio\twithin 1.2\tresident MiB at 50,000",
		fmt.Sprintf("%.1f\t%.1f\t%.2f\t%s\t%.0f", micros[0], micros[1], micros[1]/micros[0], met(micros[1] <= 1.2*micros[0]), resident))
	return err
}
