package policy_test

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

// liveWorld has a source for every kind of fact, and records which of them are asked.
// Each has bad news, so a rule that reads a fact without declaring it gives another result when it is alone.
type liveWorld struct {
	*world
	situation
	read facts.Kinds
}

// situation is the state of a runner's pods, and of the sources.
type situation struct {
	ready, stalled, noKey, refused bool
	cause                          facts.Cause
	onForge                        scope.RunnerStatus
	failing                        facts.Kinds // these sources give an error
}

// give records a read and, unless the source is failing, adds its facts.
func (w *liveWorld) give(kind facts.Kinds, add func()) error {
	if w.read |= kind; w.failing&kind != 0 {
		return errDown
	}
	add()
	return nil
}

func (w *liveWorld) AddCauses(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Logs, func() { s.Pods[0].Cause = w.cause })
}

func (w *liveWorld) AddKeyProblems(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Keys, func() {
		if w.noKey {
			s.Pods[0].KeyProblem = "it is blank"
		}
	})
}

func (w *liveWorld) AddBelongings(_ context.Context, s *facts.Subject) error {
	own := facts.Belonging{ObjectReference: corev1.ObjectReference{Kind: "Secret", Name: "own"}}
	return w.give(facts.Belongings, func() { s.Belongings = []facts.Belonging{own} })
}

func (w *liveWorld) AddRefusal(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Refusals, func() {
		if w.refused {
			s.Refusal = "exceeded quota"
		}
	})
}

func (w *liveWorld) AddEvictions(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Evictions, func() { s.Kills = []facts.Kill{{Pod: "gone", At: s.Now}} })
}

func (w *liveWorld) AddListener(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Listener, func() { s.Listener = &facts.Pod{Failed: true} })
}

func (w *liveWorld) AddDeletionError(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Stranded, func() { s.Volume.DeletionError = "it is busy" })
}

func (w *liveWorld) Place(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Forge, func() {
		s.Learn(s.Config.Directory[0], scope.Scope{Level: scope.Repository, Owner: "acme", Repo: "widgets"})
	})
}

func (w *liveWorld) AddRecords(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Records, func() {
		if !s.ScopeVisible() {
			return
		}
		s.Records = []scope.Record{{ID: 1, Name: "earlier", Status: scope.Offline}}
		s.Pods[0].ForgeStatus = w.onForge
		if s.Pods[0].Cause == facts.RejectedToken { // as in the real source, the log can rule a match out
			s.MarkUnknown(facts.Records, errDown)
		}
	})
}

func (w *liveWorld) AddStale(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Stale, func() { s.Stale = s.Records })
}

func (w *liveWorld) AddElsewhere(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Elsewhere, func() {
		if s.ForgeStatus() == facts.Unlisted && w.cause == facts.NoCause {
			s.Elsewhere = scope.Scope{Level: scope.Owner, Owner: "acme"}
		}
	})
}

func (w *liveWorld) AddQueue(_ context.Context, s *facts.Subject) error {
	return w.give(facts.Queue, func() {
		if s.ScopeVisible() {
			s.Waiting = []scope.Job{{Labels: []string{"arm64"}, Created: s.Now.Add(-time.Hour)}}
		}
	})
}

func (w *liveWorld) Autoscaler(context.Context, *facts.Subject) (*object.Autoscaler, error) {
	var found *object.Autoscaler
	err := w.give(facts.Scaling, func() { found = &object.Autoscaler{Kind: object.KindScaledObject} })
	return found, err
}

func (w *liveWorld) AccessModes(ctx context.Context, ns, claim string) (
	modes []corev1.PersistentVolumeAccessMode, exists bool, err error,
) {
	err = w.give(facts.Claims, func() { modes, exists, _ = w.world.AccessModes(ctx, ns, claim) })
	return modes, exists, err
}

func (w *liveWorld) Naming(namespace, claim string) []*facts.Volume {
	w.read |= facts.Volumes
	return w.world.Naming(namespace, claim)
}

func (w *liveWorld) Current(_ context.Context, seen *facts.Volume) (*facts.Volume, error) {
	return seen, w.give(facts.Volumes, func() {})
}

func (w *liveWorld) ClaimUsers(context.Context, string, string) (users facts.Users, err error) {
	err = w.give(facts.ClaimUsers, func() { users.Other = "StatefulSet postgres" })
	return users, err
}

func (w *liveWorld) Lookup(ctx context.Context, target scope.Target) (scope.Info, error) {
	if err := w.give(facts.Forge, func() {}); err != nil {
		return scope.Info{}, err
	}
	return w.world.Lookup(ctx, target)
}

func (w *liveWorld) Deprecation(context.Context, scope.Target, string) (dates scope.Deprecation, err error) {
	err = w.give(facts.Versions, func() { dates.Runtime = evaluationTime })
	return dates, err
}

// inputFiles gives every ConfigMap a script and a config file.
type inputFiles struct{ *liveWorld }

func (f inputFiles) ConfigMap(string) map[string]string {
	f.read |= facts.Scripts
	return map[string]string{"start.sh": `cd /tmp; act_runner register --token "$JOIN"; act_runner daemon`}
}

func (inputFiles) SecretKeys(string) []string     { return nil }
func (inputFiles) Claim(string) *object.Object    { return nil }
func (inputFiles) Autoscaler() *object.Autoscaler { return nil }
