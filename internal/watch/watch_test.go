package watch

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scan"
	"runnergate.io/runnergate/internal/source/cluster"
)

// bench is a Watcher of one runner in namespace ci, whose scans the test dictates.
type bench struct {
	*Watcher
	client.Reader
	t        *testing.T
	recorder *events.FakeRecorder
	registry *prometheus.Registry

	label     string
	runner    *facts.Subject // nil once it is deleted
	unseen    map[string]bool
	findings  []rule.Finding
	unknown   []*rule.Rule
	scanErr   error
	deleteErr error
	deleted   []string
}

func newBench(t *testing.T, repairs ...config.Repair) *bench {
	o := &object.Object{Kind: object.KindDeployment, Metadata: object.Metadata{Namespace: "ci", Name: "runner",
		UID: "first"}}
	b := &bench{
		t: t, recorder: events.NewFakeRecorder(1000), registry: prometheus.NewRegistry(),
		label: "enforce", runner: &facts.Subject{Workload: &runner.Workload{Object: o}},
	}
	b.Watcher = New(Options{
		Config: &config.Config{Mode: config.Enforce, Watch: config.Watch{Interval: "1h", Repairs: repairs}},
		Scan:   b.scan, Namespaces: b, Delete: b.delete,
		Events: event.NewRecorder(b.recorder, "Watch"), Registry: b.registry, Log: logr.Discard(),
	})
	return b
}

func (b *bench) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*corev1.NamespaceList).Items = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "ci",
		Labels: map[string]string{config.ModeLabel: b.label}}}}
	return nil
}

func (b *bench) scan(context.Context, cluster.Selection) (*scan.Result, error) {
	result := &scan.Result{Forbidden: func(kind string) bool { return b.unseen[kind] }}
	if b.runner == nil {
		return result, b.scanErr
	}
	e := policy.Evaluation{Subject: b.runner}
	for _, r := range rule.All {
		one := rule.Result{Rule: r}
		one.Findings = slices.DeleteFunc(slices.Clone(b.findings), func(f rule.Finding) bool { return f.Rule != r.ID })
		if slices.Contains(b.unknown, r) {
			one.Outcome = rule.Unknown
			one.Missing, _ = b.runner.Unknown(r.Facts())
		} else if len(one.Findings) > 0 {
			one.Outcome = rule.Fail
		}
		e.Results = append(e.Results, one)
	}
	result.Evaluations = []policy.Evaluation{e}
	return result, b.scanErr
}

func (b *bench) delete(_ context.Context, target corev1.ObjectReference) error {
	b.deleted = append(b.deleted, target.Name)
	return b.deleteErr
}

func (b *bench) finding(r *rule.Rule, replace ...corev1.ObjectReference) rule.Finding {
	return rule.Finding{Rule: r.ID, Action: r.Action, Object: b.runner.Reference(), Message: "it is broken",
		Remedy: "Mend it.", Replace: replace}
}

// pass scans, and returns the Events that came of it.
func (b *bench) pass(findings ...rule.Finding) (reported []string) {
	b.t.Helper()
	b.findings = findings
	require.ErrorIs(b.t, b.Pass(b.t.Context()), b.scanErr)
	for len(b.recorder.Events) > 0 {
		reported = append(reported, <-b.recorder.Events)
	}
	return reported
}

func (b *bench) series(name string) int {
	families, err := b.registry.Gather()
	require.NoError(b.t, err)
	for _, family := range families {
		if family.GetName() == name {
			return len(family.GetMetric())
		}
	}
	return 0
}

func (b *bench) gauges() int { return b.series("runnergate_finding") }

var (
	began = []string{"Warning ScopeMissing scope-missing: " +
		"A new object like this would be refused in an enforce namespace: it is broken.\nMend it."}
	ended = []string{"Normal ScopeMissing scope-missing: this is no longer found"}
)

func TestAFindingIsReportedWhenItBeginsAndWhenItEnds(t *testing.T) {
	b := newBench(t)
	missing := b.finding(rule.ScopeMissing)
	assert.Equal(t, began, b.pass(missing, missing))
	for i := range 50 {
		missing.Message = "it has been broken for " + strconv.Itoa(i) + "m"
		assert.Empty(t, b.pass(missing))
		assert.Equal(t, 1, b.gauges())
	}
	assert.Equal(t, ended, b.pass())
	assert.Zero(t, b.gauges())
	assert.Empty(t, b.pass())
}

func TestWhatIsUnknownNeitherBeginsNorEnds(t *testing.T) {
	for name, blind := range map[string]func(*bench){
		"the forge is down": func(b *bench) { b.unknown = []*rule.Rule{rule.ScopeMissing, rule.ScopeUnverified} },
		"the kind cannot be listed": func(b *bench) {
			b.runner, b.unseen = nil,
				map[string]bool{object.KindDeployment: true}
		},
		"the scan fails": func(b *bench) { b.scanErr = assert.AnError },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			unverified := b.finding(rule.ScopeUnverified)
			b.pass(b.finding(rule.ScopeMissing))
			blind(b)
			assert.Empty(t, b.pass(unverified))
			assert.Equal(t, 1, b.gauges())
		})
	}
}

func TestAnOutageHidesNothingThatTheClusterShows(t *testing.T) {
	b := newBench(t)
	b.pass(b.finding(rule.RolloutStalled))
	b.unknown = []*rule.Rule{rule.ScopeMissing}
	reported := b.pass(b.finding(rule.RunnerVersionDeprecated))
	require.Len(t, reported, 2)
	assert.Contains(t, reported[0], "Warning RunnerVersionDeprecated")
	assert.Contains(t, reported[1], "Normal RolloutStalled")
}

func TestTheGaugeOfADeletedObjectGoes(t *testing.T) {
	b := newBench(t)
	b.pass(b.finding(rule.ScopeMissing))
	b.runner = nil
	assert.Equal(t, ended, b.pass())
	assert.Zero(t, b.gauges())
}

func TestAnObjectMadeAgainGetsItsOwnEvent(t *testing.T) {
	b := newBench(t)
	b.pass(b.finding(rule.ScopeMissing))
	b.runner.Metadata.UID = "second"
	assert.Equal(t, began, b.pass(b.finding(rule.ScopeMissing)))
	assert.Equal(t, 1, b.gauges())
}

func TestOnlyTheLeaderExportsGauges(t *testing.T) {
	b := newBench(t)
	b.pass(b.finding(rule.ScopeMissing))
	term, lose := context.WithCancel(t.Context())
	lose()
	require.NoError(t, b.Start(term))
	assert.Zero(t, b.gauges())
	assert.Zero(t, b.series("runnergate_watch_last_success_timestamp_seconds"))

	assert.Empty(t, b.pass(b.finding(rule.ScopeMissing)), "leading again is no news")
	assert.Equal(t, 1, b.gauges())
	assert.Equal(t, 1, b.series("runnergate_watch_last_success_timestamp_seconds"))
}

func child(kind, name string) corev1.ObjectReference {
	return corev1.ObjectReference{Kind: kind, Namespace: "ci", Name: name, UID: types.UID(name)}
}

func TestRepairsAreMadeOnlyWhereAskedFor(t *testing.T) {
	both := []config.Repair{config.StuckRunnerPods, config.FailedEphemeralRunners}
	for name, c := range map[string]struct {
		repairs []config.Repair
		mode    config.Mode
		label   string
		want    []string
	}{
		"off":               {nil, config.Enforce, "enforce", nil},
		"both":              {both, config.Enforce, "enforce", []string{"pod", "ephemeral"}},
		"pods":              {both[:1], config.Enforce, "enforce", []string{"pod"}},
		"ephemeral runners": {both[1:], config.Enforce, "enforce", []string{"ephemeral"}},
		"audit namespace":   {both, config.Enforce, "audit", nil},
		"audit install":     {both, config.Audit, "enforce", nil},
		"misspelt label":    {both, config.Enforce, "Enforce", nil},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.repairs...)
			b.Config.Mode, b.label = c.mode, c.label
			reported := b.pass(b.finding(rule.TokenRejected, child(object.KindPod, "pod"), child(object.KindEphemeralRunner,
				"ephemeral"),
				child(object.KindClaim, "claim"), child("PersistentVolume", "volume")))
			assert.Equal(t, c.want, b.deleted)
			assert.Len(t, reported, 1+len(c.want), "each repair leaves an Event")
		})
	}
}

func TestNoRepairFollowsAScanDuringWhichAuditModeBegan(t *testing.T) {
	b := newBench(t, config.StuckRunnerPods)
	b.Scan = func(ctx context.Context, selection cluster.Selection) (*scan.Result, error) {
		b.label = "audit"
		return b.scan(ctx, selection)
	}
	assert.Len(t, b.pass(b.finding(rule.IdentityDead, child(object.KindPod, "pod"))), 1)
	assert.Empty(t, b.deleted)
}

func TestRepairsAreCappedInEachPass(t *testing.T) {
	b := newBench(t, config.StuckRunnerPods)
	var pods []corev1.ObjectReference
	for i := range 25 {
		pods = append(pods, child(object.KindPod, strconv.Itoa(i)))
	}
	for _, total := range []int{10, 20, 25, 25} {
		b.pass(b.finding(rule.IdentityDead, pods[:15]...), b.finding(rule.TokenRejected, pods[15:]...))
		assert.Len(t, b.deleted, total)
	}
}

func TestRepairsBackOffWhileTheCauseRemains(t *testing.T) {
	b := newBench(t, config.StuckRunnerPods)
	start := time.Now()
	failsAt := func(minutes ...int) {
		for _, minute := range minutes {
			again := b.finding(rule.IdentityDead, child(object.KindPod, strconv.Itoa(minute)))
			b.repairer.repair(t.Context(), []rule.Finding{again}, map[string]bool{"ci": true},
				start.Add(time.Duration(minute)*time.Minute))
		}
	}
	for minute := range 200 {
		failsAt(minute)
	}
	assert.Equal(t, []string{"0", "2", "6", "14", "30", "62", "122", "182"}, b.deleted)

	b.deleted = nil
	failsAt(400, 401, 402)
	assert.Equal(t, []string{"400", "402"}, b.deleted, "a quiet spell starts it afresh")
}

func TestARepairThatFails(t *testing.T) {
	pods := corev1.Resource("pods")
	for name, c := range map[string]struct {
		err           error
		tries, events int
	}{
		"is reported, and waits for the back-off": {apierrors.NewForbidden(pods, "pod", assert.AnError), 1, 1},
		"is tried again if the pod changed":       {apierrors.NewConflict(pods, "pod", assert.AnError), 2, 0},
		"is forgotten if the pod went already":    {apierrors.NewNotFound(pods, "pod"), 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, config.StuckRunnerPods)
			b.pass(b.finding(rule.IdentityDead))
			b.deleteErr = c.err
			dead := b.finding(rule.IdentityDead, child(object.KindPod, "pod"))
			reported := append(b.pass(dead), b.pass(dead)...)
			assert.Len(t, b.deleted, c.tries)
			require.Len(t, reported, c.events)
			for _, e := range reported {
				assert.Contains(t, e, "Warning StuckRunnerPods stuck-runner-pods: could not delete Pod ci/pod")
			}
		})
	}
}

func TestAPanicInAPassIsReturnedAndTheNextPassRuns(t *testing.T) {
	b := newBench(t)
	b.Scan = func(context.Context, cluster.Selection) (*scan.Result, error) { panic("a bug") }
	require.ErrorContains(t, b.Pass(t.Context()), "panic: a bug")
	b.Scan = b.scan
	assert.Len(t, b.pass(b.finding(rule.TokenRejected)), 1)
}

func TestTheServersOwnNamespaceIsNeitherScannedNorRepaired(t *testing.T) {
	b := newBench(t, config.StuckRunnerPods)
	b.OwnNamespace = "ci"
	b.Scan = func(ctx context.Context, selection cluster.Selection) (*scan.Result, error) {
		assert.Empty(t, selection.Namespaces)
		return b.scan(ctx, selection)
	}
	b.pass(b.finding(rule.TokenRejected, child(object.KindPod, "pod")))
	assert.Empty(t, b.deleted)
}
