package main

import (
	"context"
	"fmt"
	"time"

	"runnergate.io/runnergate/e2e/sandbox"
)

var (
	claimReview = review{body: recorded("claim.json", "widgets-work", "new-claim")}
	inAudit     = []string{`"namespace":"ci"`, `"namespace":"` + auditNamespace + `"`}
)

const scaleUp = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1",
"request":{"uid":"00000000-0000-0000-0000-000000000000","namespace":"ci-0","name":"runner-0","operation":"UPDATE",
"resource":{"group":"apps","version":"v1","resource":"deployments"},"subResource":"scale",
"object":{"kind":"Scale","apiVersion":"autoscaling/v1","spec":{"replicas":2}}}}`

// otherPaths are every other way through the webhook.
var otherPaths = []struct {
	name, path string
	review
}{
	{"warm Pod", mutate, podReview},
	{"Pod, audit mode", "/mutate/audit", review{body: recorded("pod.json", inAudit...), has: "audit mode"}},
	{"Deployment, audit mode", "/validate/audit", review{
		body: recorded("deployment.json", inAudit...), has: "audit mode",
	}},
	{"not a runner", validate, review{
		body: recorded("deployment.json", "gitea/act_runner", "nginx", "runnergate.io/", "example.com/", "GITEA_", ""),
	}},
	{"denial, missing scope", validate, review{
		body:   recorded("deployment.json", "acme/widgets", "acme/gone", `"UPDATE"`, `"CREATE"`),
		denied: true, has: "scope-missing",
	}},
	{"orphan, unchanged", validate, review{
		body: recorded("deployment.json", "acme/widgets", "acme/gone", "0.2.12", "0.2.13"), has: "scope-missing",
	}},
	{"new claim", validate, claimReview},
	{"denial, claim reuse", validate, review{
		body: recorded("claim.json", "widgets-work", "stranded"), denied: true, has: "claim-reuse",
	}},
	{"/scale", validate, review{body: []byte(scaleUp), has: "recreate-strategy"}},
}

func (b *bench) paths(ctx context.Context) error {
	const rounds, latencyRounds = 3, 21
	rows := []string{"path\tCPU µs, usual\tlarge\tlarge/usual\tbaseline Pod/ours\tp50 ms alone, usual\tlarge"}
	for _, p := range otherPaths {
		micros, err := takeTurns(rounds, b.usual.server.cpuPerReview(ctx, p.path, p.review),
			b.large.server.cpuPerReview(ctx, p.path, p.review), b.baseline.cpuPerReview(ctx, "/pod", podReview))
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		ms, err := b.atBothSizes(latencyRounds, func(s *site) error { return s.server.send(ctx, p.path, p.review) })
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.0f\t%.2f\t%.1f\t%.2f\t%.2f",
			p.name, micros[0], micros[1], micros[1]/micros[0], micros[2]/micros[0], ms[0], ms[1]))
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

func (s *site) coldScope(ctx context.Context) measurement {
	return func() (float64, error) {
		pod, err := s.newScope()
		if err != nil {
			return 0, err
		}
		return timed(func() error { return s.server.send(ctx, mutate, pod) })()
	}
}

func (s *site) startUp(ctx context.Context) measurement {
	return func() (float64, error) {
		var replica *sandbox.Replica
		ms, err := timed(func() (err error) { replica, err = s.AddReplica(ctx); return err })()
		if err != nil {
			return 0, err
		}
		return ms, s.RemoveReplica(replica)
	}
}
