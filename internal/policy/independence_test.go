package policy_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scope"
)

// liveWorld adds the sources of a live cluster to a world, and records which of them are asked.
type liveWorld struct {
	*world
	cause facts.Cause
	read  facts.Kinds
}

func (w *liveWorld) AddCauses(_ context.Context, s *facts.Subject) error {
	w.read |= facts.Logs
	s.Pods[0].Cause = w.cause
	return nil
}

func (w *liveWorld) AddKeyProblems(_ context.Context, s *facts.Subject) error {
	w.read |= facts.Keys
	s.Pods[0].KeyProblem = "it is blank"
	return nil
}

func (w *liveWorld) AddBelongings(_ context.Context, s *facts.Subject) error {
	w.read |= facts.Belongings
	s.Belongings = []facts.Belonging{{ObjectReference: corev1.ObjectReference{Kind: "Secret", Name: "own"}}}
	return nil
}

func (*liveWorld) AddRefusal(context.Context, *facts.Subject) error       { return nil }
func (*liveWorld) AddEvictions(context.Context, *facts.Subject) error     { return nil }
func (*liveWorld) AddListener(context.Context, *facts.Subject) error      { return nil }
func (*liveWorld) AddDeletionError(context.Context, *facts.Subject) error { return nil }

func (w *liveWorld) AccessModes(ctx context.Context, ns, claim string) ([]corev1.PersistentVolumeAccessMode, bool,
	error) {
	w.read |= facts.Claims
	return w.world.AccessModes(ctx, ns, claim)
}

func (w *liveWorld) Naming(namespace, claim string) []*facts.Volume {
	w.read |= facts.Volumes
	return w.world.Naming(namespace, claim)
}

func (w *liveWorld) Lookup(ctx context.Context, target scope.Target) (scope.Info, error) {
	w.read |= facts.Forge
	return w.world.Lookup(ctx, target)
}

var evaluationTime = time.Now().Truncate(time.Hour)

// evaluateLive judges a runner whose rollout has stalled, with a new pod waiting beside an old one.
func evaluateLive(t *testing.T, manifest, settings string, cause facts.Cause, rules []*rule.Rule) (
	[]rule.Result, facts.Kinds,
) {
	w := &liveWorld{world: newWorld(t, settings), cause: cause}
	w.strand("data-runner-2", retain, 0).PhaseSince = evaluationTime.Add(-longAgo)
	w.Sources = policy.Sources{Forges: w, Claims: w, Volumes: w, Cluster: w, Logs: w}
	s := w.Resolve(create(t, manifest).Workload)
	s.Now, s.Pods = evaluationTime, []*facts.Pod{{Disposable: true}, {Disposable: true}}
	s.Status = &object.Status{Conditions: []object.Condition{{Type: "Progressing", Reason: "ProgressDeadlineExceeded"}}}
	s.EphemeralRunners = []*object.Stored{{Status: object.Status{Phase: "Failed"}}}
	return w.Evaluate(t.Context(), s, rules).Results, w.read
}

func liveManifests() []string {
	github := strings.Replace(githubFor("https://github.com/acme/gone"), "}]", "}, {name: RUNNER_TOKEN, value: x}]", 1)
	manifests := []string{
		onClaim("ReadWriteOnce", mounted, ""), onClaim("ReadWriteMany", mounted, ""),
		statefulSet(giteaContainer, "replicas: 3"), claim("", ""), deployment("", github, ""),
		deployment("", strings.NewReplacer("github-runner", "github-runner:2.300.0", "gone", "widgets").Replace(github), ""),
	}
	for _, repository := range []string{"widgets", "gone", "down", "renamed", "archived", "sold"} {
		manifests = append(manifests, deployment("runnergate.io/scope: acme/"+repository, giteaContainer, ""))
	}
	return manifests
}

var workloadRules = slices.DeleteFunc(slices.Clone(rule.All),
	func(r *rule.Rule) bool { return r.Needs&facts.Stranded != 0 })

func TestARuleGivesTheSameResultAloneAndReadsOnlyWhatItDeclares(t *testing.T) {
	for _, manifest := range liveManifests() {
		for _, cause := range []facts.Cause{facts.NoCause, facts.DeadIdentity, facts.RejectedToken, facts.OldVersion} {
			together, _ := evaluateLive(t, manifest, "", cause, workloadRules)
			for i, r := range workloadRules {
				alone, read := evaluateLive(t, manifest, "", cause, []*rule.Rule{r})
				assert.Equal(t, together[i], alone[0], "%s on %s", r.ID, manifest)
				assert.Zero(t, read&^r.Facts(), "%s on %s", r.ID, manifest)
			}
		}
	}
}

func TestSwitchingRulesOffStopsTheReadsThatOnlyTheyNeed(t *testing.T) {
	for _, kind := range []facts.Kinds{facts.Claims, facts.Volumes, facts.Forge, facts.Logs, facts.Keys,
		facts.Belongings} {
		settings := "rules:\n"
		for _, r := range rule.All {
			if r.Facts()&kind != 0 {
				settings += "  " + r.ID + ": off\n"
			}
		}
		var readWhenOn, readWhenOff facts.Kinds
		for _, manifest := range liveManifests() {
			_, on := evaluateLive(t, manifest, "", facts.NoCause, workloadRules)
			_, off := evaluateLive(t, manifest, settings, facts.NoCause, workloadRules)
			readWhenOn, readWhenOff = readWhenOn|on, readWhenOff|off
		}
		assert.NotZero(t, readWhenOn&kind, settings)
		assert.Zero(t, readWhenOff&kind, settings)
	}
}
