package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// instanceRunner has no repository, so its pods may be of any age. It can run on the sandbox's node.
func instanceRunner() template {
	runner := giteaRunner("runner", "@instance")
	runner.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return runner
}

// workloadsOf returns the built-in kinds that make a pod at once.
func workloadsOf(pod template) map[string]client.Object {
	return map[string]client.Object{
		"Deployment": pod.deployment(), "StatefulSet": pod.statefulSet(), "DaemonSet": pod.daemonSet(),
		"ReplicaSet": pod.replicaSet(), "Job": pod.job(), "Pod": pod.pod(),
	}
}

// nextPodIs gives a status to a pod of the runner that has none yet.
func (ns space) nextPodIs(status string) {
	ns.t.Helper()
	ns.replay(ns.expand("apiVersion: v1\nkind: Pod\nmetadata: {labels: {app: runner}}\nstatus: " + status))
}

// runnerStatus is the status of a pod whose Ready condition changed at a time, and whose runner has these fields.
func runnerStatus(phase string, ready bool, since, fields string) string {
	condition := map[bool]string{true: "True", false: "False"}[ready]
	return fmt.Sprintf(`{phase: %s, conditions: [{type: Ready, status: "%s", lastTransitionTime: %s}], `+
		`containerStatuses: [{name: runner, ready: %t, %s}]}`, phase, condition, since, ready, fields)
}

var (
	statusReady     = runnerStatus("Running", true, "NOW-1h", "state: {running: {startedAt: NOW-1h}}")
	statusStarting  = runnerStatus("Pending", false, "NOW-2m", "state: {waiting: {reason: ContainerCreating}}")
	statusSucceeded = runnerStatus("Succeeded", false, "NOW-1h", "state: {terminated: {exitCode: 0, finishedAt: NOW-1h}}")
	statusFailed    = runnerStatus("Failed", false, "NOW-1m",
		"state: {terminated: {exitCode: 7, finishedAt: NOW-1m, message: "+logSecret+"}}")
	statusCrashing = runnerStatus("Running", false, "NOW",
		"restartCount: 42, state: {waiting: {reason: CrashLoopBackOff}}, "+
			"lastState: {terminated: {exitCode: 7, finishedAt: NOW, message: "+logSecret+"}}")
)

func TestACrashLoopIsReportedForEveryKind(t *testing.T) {
	t.Parallel()
	for kind, workload := range workloadsOf(instanceRunner()) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, "ci", unlabelled)
			ns.createAll(workload)
			ns.nextPodIs(statusCrashing)
			pod := ns.pod("runner").Name
			ns.assertDiagnosis(diagnosis{
				rule: "runner-down", says: []string{pod, `code 7\b`, `\b42\b`, logsCommand + ".*" + pod},
			})
		})
	}
}

func TestAPodThatIsDownIsReportedWithItsReason(t *testing.T) {
	t.Parallel()
	waiting := func(since, reason string) string {
		return runnerStatus("Pending", false, since, "state: {waiting: {"+reason+"}}")
	}
	const running, oom = "state: {running: {startedAt: NOW-10s}}", "exitCode: 137, reason: OOMKilled, finishedAt: NOW-20s"
	for name, c := range map[string]struct {
		status string
		want   diagnosis
	}{
		"creating for six minutes": {waiting("NOW-6m", "reason: ContainerCreating"),
			diagnosis{rule: "runner-down", says: []string{"ContainerCreating"}}},
		"an image that cannot be pulled": {waiting("NOW-6m", "reason: ImagePullBackOff"),
			diagnosis{rule: "runner-down", says: []string{"ImagePullBackOff"}}},
		"a missing Secret": {waiting("NOW-1h", `reason: CreateContainerConfigError, message: 'secret "own" not found'`),
			diagnosis{rule: "runner-down", says: []string{"CreateContainerConfigError", "own.* not found"}}},
		"running, but never Ready": {runnerStatus("Running", false, "NOW-1h", "state: {running: {startedAt: NOW-1h}}"),
			diagnosis{rule: "runner-down"}},
		"Ready between two crashes": {
			runnerStatus("Running", true, "NOW-10s", running+
				", restartCount: 90, lastState: {terminated: {exitCode: 7, startedAt: NOW-330s, finishedAt: NOW-310s}}"),
			diagnosis{rule: "runner-down", says: []string{`code 7\b`, `\b90\b`}}},
		"restarting with exit code 0": {strings.Replace(statusCrashing, "exitCode: 7", "exitCode: 0, startedAt: NOW-1s", 1),
			diagnosis{rule: "runner-down", says: []string{`\b42\b`}}},
		"unschedulable": {`{phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, ` +
			`message: "0/3 nodes are available: 3 Insufficient memory.", lastTransitionTime: NOW-1h}]}`,
			diagnosis{rule: "runner-down", says: []string{"3 Insufficient memory"}}},
		"on a node that stopped reporting": {
			strings.Replace(statusReady, `status: "True"`, `status: "False"`, 1), diagnosis{rule: "runner-down"}},
		"an init container that keeps failing": {
			strings.Replace(statusCrashing, "containerStatuses: [{name: runner", "initContainerStatuses: [{name: setup", 1),
			diagnosis{rule: "runner-down", says: []string{logsCommand + ".*setup"}}},
		"killed for memory, and running again": {
			runnerStatus("Running", true, "NOW-10s", running+", restartCount: 1, lastState: {terminated: {"+oom+"}}"),
			diagnosis{rule: "runner-killed", advice: true, says: []string{"(?i)memory"}}},
		"killed for memory at each start": {
			runnerStatus("Running", false, "NOW-1h",
				"restartCount: 9, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {"+oom+"}}"),
			diagnosis{rule: "runner-killed", also: "runner-down", says: []string{"(?i)memory"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, "ci", unlabelled)
			runner := instanceRunner()
			runner.Spec.InitContainers = []corev1.Container{{Name: "setup", Image: "busybox"}}
			ns.createAll(runner.deployment())
			ns.nextPodIs(c.status)
			ns.assertDiagnosis(c.want)
		})
	}
}

func TestAStatefulSetWhosePodsAreRejectedIsReportedFromEvents(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	ns.createAll(instanceRunner().statefulSet())
	ns.pod("runner")
	for i, name := range []string{"runner-0", "runner-0", "runner-0", "runner-0", "other-0"} {
		id := fmt.Sprint("rejected-", i)
		ns.createAll(&corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: id},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: ns.name, Name: name, UID: types.UID(id)},
			Type:           corev1.EventTypeWarning, Reason: "OutOfcpu", Message: "Node didn't have enough resource",
			LastTimestamp: metav1.NewTime(time.Now().Add(-2 * time.Minute * time.Duration(i))),
		})
	}
	ns.assertDiagnosis(diagnosis{rule: "runner-down", says: []string{"and 3 others", "OutOfcpu", "enough resource"}})
}

func TestOneDeadReplicaAmongReadyOnesIsReported(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	deployment := instanceRunner().deployment()
	deployment.Spec.Replicas = new(int32(3))
	ns.createAll(deployment)
	for _, status := range []string{statusReady, statusCrashing, statusReady} {
		ns.nextPodIs(status)
	}
	// The Ready ones never register.
	ns.assertDiagnosis(diagnosis{rule: "runner-down", also: "runner-offline", says: []string{`code 7\b`}})
}

func TestARunnerWhosePodsAreRefusedIsReportedWithTheRefusal(t *testing.T) {
	t.Parallel()
	for refusal, prepare := range map[string]func(space){
		"exceeded quota": func(ns space) { ns.exhaustQuota("pods") },
		"violates PodSecurity": func(ns space) {
			ns.replay("apiVersion: v1\nkind: Namespace\nmetadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
		},
	} {
		for kind, workload := range workloadsOf(instanceRunner()) {
			if kind == "Pod" {
				continue
			}
			t.Run(kind+" "+refusal, func(t *testing.T) {
				t.Parallel()
				ns := shared(t).namespace(t, "ci", unlabelled)
				prepare(ns)
				eventually(t, func(c *assert.CollectT) {
					assert.ErrorContains(c, ns.apply(plainPod("probe").pod(), "--dry-run=server").Err, refusal)
				})
				ns.createAll(workload)
				ns.assertDiagnosis(diagnosis{rule: "runner-down", says: []string{refusal}})
			})
		}
	}
}

// runJobs gives a CronJob one finished Job for each pod status, oldest first.
func (ns space) runJobs(statuses ...string) {
	ns.t.Helper()
	cronJob := instanceRunner().cronJob()
	cronJob.Spec.FailedJobsHistoryLimit = new(int32(5))
	ns.createAll(cronJob)
	for i, status := range statuses {
		if i > 0 {
			time.Sleep(time.Second) // creation times are in whole seconds
		}
		job := instanceRunner().job()
		job.Name, job.Spec.BackoffLimit = fmt.Sprint("run-", 9-i), new(int32(0))
		job.OwnerReferences = append(job.OwnerReferences,
			*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob")))
		ns.createAll(job)
		ns.nextPodIs(status)
		eventually(ns.t, func(c *assert.CollectT) {
			assert.Regexp(c, `Complete|Failed`, ns.get("job/"+job.Name, ".status.conditions[*].type"))
		})
	}
}

func TestACronJobWhoseLatestJobsFailedIsReported(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	ns.runJobs(statusSucceeded, statusFailed, statusFailed, statusFailed)
	ns.assertDiagnosis(diagnosis{rule: "runner-down", says: []string{`code 7\b`, logsCommand}})
}

func TestADeadListenerIsMatchedToItsOwnScaleSet(t *testing.T) {
	s := watchedStack(t)
	broken, manifest := s.namespaceFor(t, "live/arc-listener-dead.yaml", unlabelled)
	namesake, controllers := s.namespace(t, "github", unlabelled), s.namespace(t, "arc", unlabelled)
	scaleSet, listener, _ := strings.Cut(manifest, "\n---\n")
	broken.replay(scaleSet)
	namesake.replay(scaleSet)
	controllers.replay(strings.Replace(listener, "scale-set-name: pool",
		"scale-set-name: pool, actions.github.com/scale-set-namespace: "+broken.name, 1))

	found := map[string]scanFinding{}
	for _, f := range broken.scanJSON("-A").Findings {
		if f.Rule == "runner-down" {
			found[f.Namespace] = f
		}
	}
	assert.Contains(t, found[broken.name].Remedy, "kubectl -n "+controllers.name+" logs")
	assert.NotContains(t, found, namesake.name)

	t.Log("The watcher finds it too, though the controller's namespace has no label.")
	broken.watchedIn(audit).awaitEvent("pool", "runner-down")
}

func TestAScaleSetStuckInDeletionIsReportedWithTheWayOut(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "github", unlabelled)
	const spec = "{githubConfigUrl: 'https://github.example.com/acme/gone'}"
	set := ns.createARC(scaleSets, "AutoscalingRunnerSet", "pool", nil, spec)
	ns.createARC(scaleSets, "EphemeralRunnerSet", "pool-x7k2p", set, "{ephemeralRunnerSpec: "+spec+"}")
	for _, object := range []string{"autoscalingrunnerset/pool", "ephemeralrunnerset/pool-x7k2p"} {
		kind, _, _ := strings.Cut(object, "/")
		require.NoError(t, ns.kubectl("patch", object, "--type=merge",
			"-p", "metadata: {finalizers: ["+kind+".actions.github.com/finalizer]}").Err)
		require.NoError(t, ns.kubectl("delete", object, "--wait=false").Err)
	}
	ns.assertDiagnosis(diagnosis{rule: "runner-down", also: "scope-missing", says: []string{"finalizers"}})

	ways := alternatives(ns.scanJSON("--config", ns.ConfigFile).about("runner-down")["pool"].Remedy)
	require.NotEmpty(t, ways)
	for _, step := range ways[0] {
		require.NoError(t, ns.Shell(t.Context(), strings.Join(step.commands, "\n")).Err)
	}
	assert.Empty(t, ns.get("autoscalingrunnersets,ephemeralrunnersets", ".items[*].metadata.name"))
}

func TestTheWatcherReportsADownRunnerUntilItRecovers(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	ns.exhaustQuota("pods")
	eventually(t, func(c *assert.CollectT) { assert.Error(c, ns.apply(plainPod("probe").pod(), "--dry-run=server").Err) })
	ns.createAll(instanceRunner().statefulSet())
	assert.Contains(t, ns.watchedIn(audit).awaitEvent("runner", "runner-down"), "exceeded quota")

	require.NoError(t, ns.kubectl("delete", "quota", "full").Err)
	require.NoError(t, ns.kubectl("annotate", "statefulset/runner", "retry=now").Err)
	ns.nextPodIs(statusReady)
	ns.awaitGauge("runner-down", "runner", 0)
	ns.awaitOneEvent(corev1.EventTypeNormal, "runner-down")

	ns.setLog(ns.pod("runner"), crashedWith(logSecret), logSecret)
	ns.awaitGauge("runner-down", "runner", 1)
	assert.NotContains(t, ns.get("events", ".items")+ns.Replicas()[0].Log(), logSecret)
}
