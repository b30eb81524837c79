package rule_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const (
	liveConfig = `
apiVersion: runnergate.io/v1alpha1
kind: Config
preflightImage: runnergate
forges:
  - {name: home, type: gitea, url: "https://forge.example.com", tokenFile: /token, grants: [{namespaces: [ci], ` +
		`scopes: ["acme/*"]}]}
  - {name: hub, type: github, url: "https://github.com", tokenFile: /token, grants: [{namespaces: [ci], scopes: ` +
		`["acme/*"]}]}`

	liveDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner, namespace: ci}
spec:
  template:
    metadata: {annotations: {runnergate.io/scope: acme/widgets}}
    spec:
      containers: [{name: runner, image: gitea/act_runner, volumeMounts: [{name: state, mountPath: /data}]}]
      volumes: [{name: state, persistentVolumeClaim: {claimName: state}}]`

	liveScaleSet = `
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: runner, namespace: ci}
spec: {githubConfigUrl: "https://github.com/acme/widgets", minRunners: 3}`

	liveLegacyARC = `
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: runner, namespace: ci}
spec: {template: {spec: {repository: acme/widgets}}}`
)

var liveNow = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func liveAgo(d time.Duration) time.Time { return liveNow.Add(-d) }

func liveDecode[T any](t *testing.T, text string) *T {
	t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	value := new(T)
	require.NoError(t, json.Unmarshal(asJSON, value))
	return value
}

// liveScene starts as a healthy runner with one pod, of a repository that is a year old.
type liveScene struct {
	*facts.Subject
	t   *testing.T
	pod *facts.Pod
}

func newLiveScene(t *testing.T, manifest string) *liveScene {
	t.Helper()
	cfg, err := config.Parse([]byte(liveConfig))
	require.NoError(t, err)
	w := runner.Read(liveDecode[object.Object](t, manifest))
	s := &liveScene{t: t, Subject: &facts.Subject{
		Workload: w, Now: liveNow, Config: cfg, Binding: facts.Bind(w, cfg.Directory),
		AccessModes: map[string][]corev1.PersistentVolumeAccessMode{"state": {corev1.ReadWriteOnce}},
		Live:        facts.Live{Status: &object.Status{}},
	}}
	require.True(t, s.Binding.Granted)
	s.Answer = &facts.Answer{Info: scope.Info{Canonical: s.Binding.Scope, Created: liveAgo(365 * 24 * time.Hour)}}
	s.addPod()
	s.runsSince(time.Hour)
	s.pod.Ready = true
	return s
}

// addPod adds one that has waited an hour to start.
func (s *liveScene) addPod() {
	s.pod = &facts.Pod{
		Reference: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: "ci",
			Name: "pod-" + strconv.Itoa(len(s.Pods))},
		Created: liveAgo(time.Hour), Since: liveAgo(time.Hour), Disposable: true,
	}
	s.Pods = append([]*facts.Pod{s.pod}, s.Pods...)
}

func (s *liveScene) container(status string) {
	s.pod.Ready, s.pod.Started = false, true
	s.pod.Containers = []object.ContainerStatus{*liveDecode[object.ContainerStatus](s.t, status)}
}

func (s *liveScene) runsSince(d time.Duration) {
	s.container("{state: {running: {startedAt: '" + liveAgo(d).Format(time.RFC3339) + "'}}}")
}

func (s *liveScene) crashes(cause facts.Cause) {
	s.container("{name: runner, restartCount: 7, state: {terminated: {exitCode: 1}}}")
	s.pod.Cause = cause
}

func (s *liveScene) tokensOff()       { s.Config.Rules[rule.RegistrationToken.ID] = config.Warn }
func (s *liveScene) hasPreflight()    { s.Annotations[object.StateFileAnnotation] = "/data/.runner" }
func (s *liveScene) isRecreated()     { s.Answer.Created = liveAgo(time.Minute) }
func (s *liveScene) scopeIsGone()     { s.Answer = &facts.Answer{Err: scope.ErrMissing} }
func (s *liveScene) forgeIsDown()     { s.Answer = &facts.Answer{Err: assert.AnError} }
func (s *liveScene) status(is string) { s.Status = liveDecode[object.Status](s.t, is) }

func (s *liveScene) ephemeralRunners(statuses ...string) {
	for i, status := range statuses {
		s.EphemeralRunners = append(s.EphemeralRunners, liveDecode[object.Stored](s.t,
			"{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, metadata: {namespace: ci, name: er-"+
				strconv.Itoa(i)+"}, status: "+status+"}"))
	}
}

// liveOutcome is a finding, by parts of its text. The zero value is no finding.
type liveOutcome struct {
	message, remedy string
	replace         []string
}

type liveCase struct {
	name    string
	arrange func(*liveScene)
	want    liveOutcome
}

func runLiveCases(t *testing.T, r *rule.Rule, manifest string, cases []liveCase) {
	t.Helper()
	runCases(t, r, manifest, append(cases, liveCase{"healthy", func(*liveScene) {}, liveOutcome{}}))
}

func runCases(t *testing.T, r *rule.Rule, manifest string, cases []liveCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newLiveScene(t, manifest)
			c.arrange(s)
			findings := r.Judge(s.Subject).Findings
			if c.want.message == "" {
				assert.Empty(t, findings)
				return
			}
			require.Len(t, findings, 1)
			assert.Contains(t, findings[0].Message, c.want.message)
			assert.Contains(t, findings[0].Remedy, c.want.remedy)
			var replaced []string
			for _, target := range findings[0].Replace {
				replaced = append(replaced, target.Name)
			}
			assert.Equal(t, c.want.replace, replaced)
		})
	}
}

var liveFirstPod = []string{"pod-0"}

func TestLiveIdentityDead(t *testing.T) {
	const refused, outlived, replace = "pod pod-0 is refused", "re-created after it started",
		"kubectl -n ci delete pod pod-0"
	runLiveCases(t, rule.IdentityDead, liveDeployment, []liveCase{
		{"a new pod would find the same file", func(s *liveScene) { s.crashes(facts.DeadIdentity) },
			liveOutcome{refused, `runnergate.io/state-file: "/data/.runner"`, nil}},
		{"preflight would move the file", func(s *liveScene) { s.crashes(facts.DeadIdentity); s.hasPreflight() },
			liveOutcome{refused, replace, liveFirstPod}},
		{"a new pod would get no preflight",
			func(s *liveScene) { s.crashes(facts.DeadIdentity); s.hasPreflight(); s.tokensOff() },
			liveOutcome{refused, "Remove the dead .runner file", nil}},
		{"the file goes with the pod", func(s *liveScene) {
			s.crashes(facts.DeadIdentity)
			s.Pod.Volumes[0] = object.Volume{Name: "state", EmptyDir: &struct{}{}}
		}, liveOutcome{refused, replace, liveFirstPod}},
		{"nothing would replace the pod",
			func(s *liveScene) { s.crashes(facts.DeadIdentity); s.hasPreflight(); s.pod.Disposable = false },
			liveOutcome{refused, replace, nil}},
		{"its scope is gone", func(s *liveScene) { s.crashes(facts.DeadIdentity); s.hasPreflight(); s.scopeIsGone() },
			liveOutcome{refused, "scope-missing", nil}},
		{"its forge is down", func(s *liveScene) { s.crashes(facts.DeadIdentity); s.hasPreflight(); s.forgeIsDown() },
			liveOutcome{refused, replace, nil}},
		{"it has just restarted", func(s *liveScene) {
			s.runsSince(time.Second)
			s.pod.Cause = facts.DeadIdentity
			s.hasPreflight()
		}, liveOutcome{refused, replace, nil}},
		{"it crashes for another reason", func(s *liveScene) { s.crashes(facts.NoCause) }, liveOutcome{}},
		{"it is older than its repository, and may be at work elsewhere",
			func(s *liveScene) { s.isRecreated(); s.hasPreflight() },
			liveOutcome{outlived, replace, nil}},
		{"it is older than its repository, and its log agrees",
			func(s *liveScene) { s.isRecreated(); s.hasPreflight(); s.pod.Cause = facts.DeadIdentity },
			liveOutcome{outlived, replace, liveFirstPod}},
		{"its repository may have been renamed, so state-file may do nothing", (*liveScene).isRecreated,
			liveOutcome{"the name of one that was renamed", "Remove its .runner file and replace the pod. If the", nil}},
		{"its repository may have been renamed, so preflight may keep the file",
			func(s *liveScene) { s.isRecreated(); s.hasPreflight() },
			liveOutcome{outlived, "or remove its .runner file first", nil}},
		{"its log shows that its repository was not renamed",
			func(s *liveScene) { s.isRecreated(); s.pod.Cause = facts.DeadIdentity },
			liveOutcome{outlived, "runnergate.io/state-file", nil}},
		{"it is registered with the repository that had the name",
			func(s *liveScene) {
				s.isRecreated()
				s.Elsewhere = scope.Scope{Level: scope.Repository, Repo: "legacy"}
			},
			liveOutcome{}},
		{"it was made for another repository", func(s *liveScene) { s.isRecreated(); s.pod.EarlierScope = true },
			liveOutcome{}},
		{"it is as old as its repository", func(s *liveScene) { s.Answer.Created = liveAgo(time.Hour - time.Second) },
			liveOutcome{}},
		{"the forge gives no age", func(s *liveScene) { s.Answer.Created = time.Time{} }, liveOutcome{}},
		{"it has restarted since", func(s *liveScene) { s.isRecreated(); s.runsSince(time.Second); s.pod.Ready = true },
			liveOutcome{}},
	})
	runLiveCases(t, rule.IdentityDead, liveScaleSet, []liveCase{
		{"a scale set is older than its repository", (*liveScene).isRecreated, liveOutcome{outlived, "Delete the scale set",
			nil}},
	})
}

func TestLiveTokenRejected(t *testing.T) {
	const refused = "the forge refuses its token"
	runLiveCases(t, rule.TokenRejected, liveDeployment, []liveCase{
		{"the pod is from before runnergate", func(s *liveScene) { s.crashes(facts.RejectedToken) },
			liveOutcome{refused, "kubectl -n ci delete pod pod-0", liveFirstPod}},
		{"a new pod would get no token", func(s *liveScene) { s.crashes(facts.RejectedToken); s.tokensOff() },
			liveOutcome{refused, "override of registration-token", nil}},
		{"the pod will read a new token", func(s *liveScene) { s.crashes(facts.RejectedToken); s.pod.Key = "key" },
			liveOutcome{refused, "next restart", nil}},
		{"a new pod would get the same token", func(s *liveScene) {
			s.crashes(facts.RejectedToken)
			s.Binding,
				s.Answer = facts.Binding{}, nil
		},
			liveOutcome{refused, "runnergate.io/scope", nil}},
		{"the pod would never restart", func(s *liveScene) {
			s.pod.Cause, s.pod.Key = facts.RejectedToken, "key"
		}, liveOutcome{refused, "delete pod", nil}},
		{"it is trying again", func(s *liveScene) { s.pod.Cause = facts.RejectedToken }, liveOutcome{refused, "delete pod",
			nil}},
		{"its scope is gone", func(s *liveScene) { s.crashes(facts.RejectedToken); s.scopeIsGone() },
			liveOutcome{refused, "scope-missing", nil}},
	})
}

func TestLiveTokenRejectedUnderLegacyARC(t *testing.T) {
	const expired, replace = "expired 30m ago", "kubectl -n ci delete pod pod-0"
	pastExpiry := func(arrange func(*liveScene)) func(*liveScene) {
		return func(s *liveScene) { s.pod.TokenExpires = liveAgo(30 * time.Minute); arrange(s) }
	}
	runLiveCases(t, rule.TokenRejected, liveLegacyARC, []liveCase{
		{"it crashes", pastExpiry(func(s *liveScene) { s.crashes(facts.NoCause) }), liveOutcome{expired, replace,
			liveFirstPod}},
		{"it has yet to start", pastExpiry(func(s *liveScene) { s.container("{}") }), liveOutcome{expired, replace,
			liveFirstPod}},
		{"it started too late", pastExpiry(func(s *liveScene) { s.runsSince(time.Second) }), liveOutcome{expired, replace,
			nil}},
		{"its scope is gone", pastExpiry(func(s *liveScene) { s.crashes(facts.NoCause); s.scopeIsGone() }),
			liveOutcome{expired, "scope-missing", nil}},
		{"it is Ready", pastExpiry(func(*liveScene) {}), liveOutcome{}},
		{"only its sidecar fails", pastExpiry(func(s *liveScene) { s.runsSince(time.Hour) }), liveOutcome{}},
		{"it has finished its job", pastExpiry(func(s *liveScene) { s.container("{state: {terminated: {exitCode: 0}}}") }),
			liveOutcome{}},
		{"it still has time", func(s *liveScene) { s.container("{}"); s.pod.TokenExpires = liveNow.Add(time.Minute) },
			liveOutcome{}},
	})
}

func TestLiveTokenUnavailable(t *testing.T) {
	runLiveCases(t, rule.TokenUnavailable, liveDeployment, []liveCase{
		{"two pods wait", func(s *liveScene) { s.pod.KeyProblem = "refused"; s.addPod(); s.pod.KeyProblem = "timed out" },
			liveOutcome{"pod pod-1 (and 1 other) is waiting for its token in Secret runnergate-tokens: timed out",
				"starts by itself", nil}},
		{"its scope is gone", func(s *liveScene) { s.pod.KeyProblem = "missing"; s.scopeIsGone() },
			liveOutcome{"is waiting", "scope-missing", nil}},
	})
}

func TestLiveRolloutStalledOnADeployment(t *testing.T) {
	const deadline, describe = "{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}",
		"kubectl -n ci describe pod pod-1"
	surged := func(arrange func(*liveScene)) func(*liveScene) {
		return func(s *liveScene) { s.status("{conditions: [" + deadline + "]}"); s.addPod(); arrange(s) }
	}
	runLiveCases(t, rule.RolloutStalled, liveDeployment, []liveCase{
		{"within its deadline", (*liveScene).addPod, liveOutcome{}},
		{"the volume is attached elsewhere", surged(func(s *liveScene) { s.pod.Waiting = "ContainerCreating" }),
			liveOutcome{"pod pod-1 waits for the old pod's volume, as claim state is ReadWriteOnce",
				`"type":"Recreate","rollingUpdate":null`, nil}},
		{"the volume is for one pod", surged(func(s *liveScene) {
			s.pod.Unscheduled, s.AccessModes["state"][0] = true,
				corev1.ReadWriteOncePod
		}),
			liveOutcome{"claim state is ReadWriteOncePod", "Recreate", nil}},
		{"no node has room", surged(func(s *liveScene) { s.pod.Unscheduled = true }), liveOutcome{"cannot be scheduled",
			describe, nil}},
		{"nothing mounts the claim", surged(func(s *liveScene) { s.Pod.Containers[0].Mounts = nil }),
			liveOutcome{"does not become Ready", describe, nil}},
		{"the claim is shared for reading", surged(func(s *liveScene) {
			s.Pod.Volumes[0].Claim.ReadOnly, s.AccessModes["state"] = true, append(s.AccessModes["state"], corev1.ReadOnlyMany)
		}), liveOutcome{"does not become Ready", describe, nil}},
		{"the claim is missing", surged(func(s *liveScene) { s.AccessModes = nil }), liveOutcome{"does not become Ready",
			describe, nil}},
		{"the new pod crashes", surged(func(s *liveScene) { s.crashes(facts.NoCause) }),
			liveOutcome{"has restarted 7 times", "logs pod-1 -c runner", nil}},
		{"the image is missing", surged(func(s *liveScene) { s.pod.Waiting = "ImagePullBackOff" }),
			liveOutcome{"is in ImagePullBackOff", describe, nil}},
		{"both pods are wanted", surged(func(s *liveScene) { s.Spec.Replicas = new(int32(2)) }),
			liveOutcome{"does not become Ready", describe, nil}},
		{"an operator owns it", surged(func(s *liveScene) { s.Manager = "RunnerPool builds" }),
			liveOutcome{"managed by RunnerPool builds", "Make the change in RunnerPool builds", nil}},
		{"its pods are refused", func(s *liveScene) {
			s.status("{conditions: [" + deadline + ", {type: ReplicaFailure, status: 'True'}]}")
		},
			liveOutcome{"its pods cannot be created", "ReplicaFailure", nil}},
	})
}

func TestLiveRolloutStalledWithNoDeadline(t *testing.T) {
	stalled := liveOutcome{"pod pod-0 does not become Ready", "describe pod", nil}
	for kind, status := range map[string]string{
		object.KindStatefulSet: "{currentRevision: a, updateRevision: b}",
		object.KindDaemonSet:   "{desiredNumberScheduled: 2, updatedNumberScheduled: 1}",
	} {
		updating := func(arrange func(*liveScene)) func(*liveScene) {
			return func(s *liveScene) { s.Kind, s.pod.Ready = kind, false; s.status(status); arrange(s) }
		}
		t.Run(kind, func(t *testing.T) {
			runLiveCases(t, rule.RolloutStalled, liveDeployment, []liveCase{
				{"a pod has long been unready", updating(func(*liveScene) {}), stalled},
				{"a pod crash-loops", updating(func(s *liveScene) { s.crashes(facts.NoCause); s.pod.Since = liveNow }),
					liveOutcome{"pod pod-0 keeps restarting", "logs pod-0 -c runner", nil}},
				{"an old pod is unready for a moment", updating(func(s *liveScene) { s.pod.Since = liveAgo(time.Minute) }),
					liveOutcome{}},
				{"it updates on delete", updating(func(s *liveScene) { s.Spec.UpdateStrategy.Type = "OnDelete" }), liveOutcome{}},
				{"there is no update", updating(func(s *liveScene) { s.status("{}") }), liveOutcome{}},
			})
		})
	}
}

func TestLiveEphemeralRunnerFailed(t *testing.T) {
	const failed = "{phase: Failed, reason: TooManyPodFailures}"
	runLiveCases(t, rule.EphemeralRunnerFailed, liveScaleSet, []liveCase{
		{"none has failed", func(s *liveScene) { s.ephemeralRunners("{phase: Running}", "{phase: Outdated}", "{}") },
			liveOutcome{}},
		{"two have", func(s *liveScene) {
			s.ephemeralRunners(failed, "{phase: Running}", "{phase: Failed, reason: InvalidPod}")
		},
			liveOutcome{"2 of 3 slots lost to Failed EphemeralRunners (reason: InvalidPod and TooManyPodFailures)",
				"kubectl -n ci delete ephemeralrunner.actions.github.com er-2", []string{"er-0", "er-2"}}},
		{"some had a job", func(s *liveScene) {
			s.ephemeralRunners("{phase: Failed, jobId: a}", "{phase: Failed, jobRequestId: 7}", failed)
			s.Spec.MaxRunners = new(int32(5))
		}, liveOutcome{"3 of 5 slots", "er-2", []string{"er-0", "er-1", "er-2"}}},
		{"its scope is gone", func(s *liveScene) { s.ephemeralRunners(failed); s.scopeIsGone() },
			liveOutcome{"1 of 3 slots", "scope-missing", nil}},
	})
}

func TestLiveRunnerVersionDeprecated(t *testing.T) {
	const update, day = "current runner image", 24 * time.Hour
	runLiveCases(t, rule.RunnerVersionDeprecated, liveScaleSet, []liveCase{
		{"the set is Outdated", func(s *liveScene) { s.status("{phase: Outdated}") }, liveOutcome{"Outdated", update, nil}},
		{"a runner is Outdated", func(s *liveScene) { s.ephemeralRunners("{phase: Outdated}") }, liveOutcome{"Outdated",
			update, nil}},
		{"the log says so", func(s *liveScene) { s.crashes(facts.OldVersion) },
			liveOutcome{"pod pod-0 is refused by GitHub", update, nil}},
		{"its date has passed", func(s *liveScene) { s.Deprecation.Runtime = liveAgo(day) },
			liveOutcome{"stopped sending jobs", update, nil}},
		{"its date is near", func(s *liveScene) { s.Deprecation.Registration = liveNow.Add(day) },
			liveOutcome{"stops registering", update, nil}},
		{"its date is far", func(s *liveScene) { s.Deprecation.Runtime = liveNow.Add(15 * day) }, liveOutcome{}},
	})
}

func liveVolume(policy corev1.PersistentVolumeReclaimPolicy, phase corev1.PersistentVolumePhase,
	since time.Duration) *facts.Volume {
	v := &facts.Volume{
		Claim: types.NamespacedName{Namespace: "ci", Name: "state"}, ClaimUID: "gone",
		Policy: policy, Size: "2Gi", Phase: phase, PhaseSince: liveAgo(since),
	}
	v.Name = "pv-1"
	return v
}

func TestLiveVolumeIsStranded(t *testing.T) {
	const remove, retain = corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain
	assert.True(t, liveVolume(retain, corev1.VolumeReleased, time.Second).IsStranded(liveNow))
	assert.True(t, liveVolume(remove, corev1.VolumeReleased, time.Hour).IsStranded(liveNow))
	assert.True(t, liveVolume(remove, corev1.VolumeFailed, time.Hour).IsStranded(liveNow))
	assert.False(t, liveVolume(remove, corev1.VolumeReleased, time.Minute).IsStranded(liveNow), "it is being deleted")
	assert.False(t, liveVolume(retain, corev1.VolumeBound, time.Hour).IsStranded(liveNow))

	abandoned := liveVolume(retain, corev1.VolumeReleased, time.Hour)
	abandoned.Abandoned = true
	assert.False(t, abandoned.IsStranded(liveNow))
}

func TestLiveVolumeStranded(t *testing.T) {
	stranded := func(v facts.StrandedVolume) func(*liveScene) {
		v.Volume = liveVolume(corev1.PersistentVolumeReclaimRetain, corev1.VolumeReleased, 70*24*time.Hour)
		return func(s *liveScene) { s.Volume = &v }
	}
	const rebind, discard = "the volume.\nRebind", "the volume.\nDiscard"
	runCases(t, rule.VolumeStranded, liveDeployment, []liveCase{
		{"its name is free", stranded(facts.StrandedVolume{}),
			liveOutcome{"pv-1 (2Gi, policy Retain, Released for 70d) has outlived claim ci/state, and no claim has " +
				"superseded it", rebind, nil}},
		{"its name is taken", stranded(facts.StrandedVolume{Superseded: true}), liveOutcome{"a new claim of that name",
			discard, nil}},
		{"its namespace is gone", stranded(facts.StrandedVolume{NamespaceGone: true}), liveOutcome{"namespace is gone",
			discard, nil}},
		{"it cannot be deleted", stranded(facts.StrandedVolume{DeletionError: "no\nnode"}),
			liveOutcome{`last deletion error: "no\nnode"`, rebind, nil}},
	})
}

func TestADeadIdentityOutsideDataIsNotLeftToANewPod(t *testing.T) {
	for script, remedy := range map[string]string{
		"cd /runner; act_runner register --token $T; act_runner daemon": `runnergate.io/state-file: "/runner/.runner"`,
		"act_runner register --token $T; act_runner daemon -c /c.yaml":  "Remove the dead .runner file",
	} {
		manifest := strings.NewReplacer("/data", "/runner",
			"act_runner,", "act_runner, command: [sh, -c, '"+script+"'],").Replace(liveDeployment)
		runCases(t, rule.IdentityDead, manifest, []liveCase{
			{script, func(s *liveScene) { s.crashes(facts.DeadIdentity) }, liveOutcome{"is refused", remedy, nil}},
		})
	}
}
