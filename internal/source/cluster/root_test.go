package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

const runnerSpec = "containers: [{name: runner, image: gitea/act_runner}], " +
	"volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"

// judgePods returns the text of the findings about a workload's health. In the YAML, NOW-5m stands for a time.
func judgePods(t *testing.T, workload string, pods []string) (text string) {
	t.Helper()
	now, r := time.Now(), &Root{}
	for i, manifest := range append([]string{workload}, pods...) {
		manifest = regexp.MustCompile(`NOW[-+]\w+`).ReplaceAllStringFunc(manifest, func(word string) string {
			offset, err := time.ParseDuration(word[len("NOW"):])
			require.NoError(t, err)
			return now.Add(offset).Format(`"` + time.RFC3339 + `"`)
		})
		asJSON, err := yaml.YAMLToJSON([]byte(manifest))
		require.NoError(t, err)
		stored := &object.Stored{}
		require.NoError(t, json.Unmarshal(asJSON, stored))
		if i == 0 {
			r.Workload, r.Status = runner.Read(&stored.Object), &stored.Status
		}
		r.add(stored, now)
	}
	r.Pods = currentPods(r.Pods)
	sortPods(r.Replaced)
	subject := &facts.Subject{Workload: r.Workload, Live: r.Live, Now: now, Config: &config.Config{}}
	for _, each := range []*rule.Rule{rule.RunnerDown, rule.RolloutStalled} {
		for _, f := range each.Judge(subject).Findings {
			text += f.Message + "\n" + f.Remedy + "\n"
		}
	}
	return text
}

func workloadYAML(kind, spec, status string) string {
	group := "apps"
	if kind == object.KindJob {
		group = "batch"
	}
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: runner, uid: root}, status: {%s}, "+
		"spec: {template: {spec: {%s}}, %s}}", group, kind, status, runnerSpec, spec)
}

func podYAML(age, metadata, status string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, spec: {nodeName: n1, %s}, status: {%s}, metadata: {name: p, "+
		"ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, controller: true}], creationTimestamp: NOW-%s, %s}}",
		runnerSpec, status, age, metadata)
}

func TestWhatPodsShowAboutTheirRunner(t *testing.T) {
	const (
		running  = "containerStatuses: [{name: runner, ready: true, state: {running: {startedAt: NOW-2h}}}]"
		notReady = "conditions: [{type: Ready, status: 'False', lastTransitionTime: NOW-6m}], "
		ready    = "conditions: [{type: Ready, status: 'True'}], " + running
		lost     = notReady + running
		noImage  = notReady + "containerStatuses: [{name: runner, state: {waiting: {reason: ImagePullBackOff}}}]"
		inGrace  = "deletionTimestamp: NOW+50m"
		overdue  = "deletionTimestamp: NOW-6m"
		revision = "labels: {controller-revision-hash: bad}"
		undone   = "currentRevision: good, updateRevision: good"
		stuck    = "pod p is stuck in deletion on node n1"
		rejected = `failed with OutOfcpu on node n1: "no room"`
	)
	deployment, set := workloadYAML("Deployment", "", ""), workloadYAML("StatefulSet", "", "")
	recreate := workloadYAML("Deployment", "strategy: {type: Recreate}", "")
	daemons := workloadYAML("DaemonSet", "", "desiredNumberScheduled: 1, updatedNumberScheduled: 1")
	old := func(metadata, status string) []string { return []string{podYAML("2h", metadata, status)} }
	failed := func(ages ...string) (pods []string) {
		for _, age := range ages {
			pods = append(pods, podYAML(age, "", "phase: Failed, reason: OutOfcpu, message: no room"))
		}
		return pods
	}
	loop, pending := failed("6m", "1m", "4m"), podYAML("5s", "", "")
	and := func(pods []string, more ...string) []string { return append(more, pods...) }
	probeFails := strings.Replace(lost, "ready: true", "ready: false", 1)

	for name, c := range map[string]struct {
		workload string
		pods     []string
		want     string // a pattern; empty for no finding
	}{
		"every pod is rejected":   {deployment, and(loop, pending), "keep failing.*2 others.*" + rejected},
		"one replica is rejected": {workloadYAML("Deployment", "replicas: 2", ""), and(loop, old("", ready)...), rejected},
		"a rollout's pods are rejected": {workloadYAML("Deployment", "",
			"conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]"), and(loop, pending), "stalled.*" + rejected},
		"a Job's pods were rejected": {workloadYAML("Job", "", "conditions: [{type: Failed, status: 'True'}]"),
			failed("1h"), rejected},
		"a DaemonSet backs off":             {daemons, failed("2m"), rejected},
		"a DaemonSet's pod has just failed": {daemons, failed("1s"), ""},
		"rejections have just begun":        {deployment, and(failed("2h", "3m", "2m", "1m"), pending), ""},
		"rejections ended long ago":         {deployment, and(failed("20m", "17m", "14m"), pending), ""},
		"a pod works after rejections":      {deployment, and(loop, podYAML("30s", "", ready), pending), ""},
		"an older pod is all it wants":      {deployment, and(loop, old("", ready)...), ""},
		"scaled to zero after rejections":   {workloadYAML("Deployment", "replicas: 0", ""), loop, ""},

		"a node is lost":                   {set, old("", lost), "on node n1: the node seems to be down"},
		"evicted from a lost node":         {set, old(inGrace, lost), "(?s)" + stuck + ".*describe node n1"},
		"past its grace period":            {set, old(overdue, lost), stuck},
		"past its grace period, and Ready": {set, old(overdue, ready), stuck},
		"Recreate waits":                   {recreate, old(overdue, lost), stuck},
		"a dead pod is being deleted":      {set, old(inGrace, noImage), "not been Ready for 6m.*being deleted"},
		"a new pod waits for the volume":   {deployment, and(old(inGrace, lost), podYAML("6m", "", "")), "hold its volume"},
		"a stuck pod was replaced":         {recreate, and(old(overdue, lost), podYAML("6m", "", ready)), ""},
		"a dead pod is scaled away":        {workloadYAML("StatefulSet", "replicas: 0", ""), old(inGrace, lost), ""},
		"finishing a job":                  {set, old(inGrace, ready), ""},
		"finishing a job, and not Ready":   {recreate, old(inGrace, probeFails), ""},
		"finishing a job, behind a readiness gate": {set,
			old(inGrace, strings.Replace(lost, "type: Ready", "type: Ready, reason: ReadinessGatesNotReady", 1)), ""},
		"its job has just finished": {set,
			old(inGrace, notReady+"containerStatuses: [{name: runner, state: {terminated: {finishedAt: NOW-5s}}}]"), ""},

		"a bad rollout was undone": {workloadYAML("StatefulSet", "", undone), old(revision, noImage), "delete pod p"},
		"the template is still bad": {workloadYAML("StatefulSet", "", "updateRevision: bad"), old(revision, noImage),
			"describe pod p"},
		"a partition keeps the template": {workloadYAML("StatefulSet", "updateStrategy: {rollingUpdate: {partition: 1}}",
			undone), old(revision, noImage), "describe pod p"},
		"an old pod may hold a job": {workloadYAML("StatefulSet", "", undone), old(revision, probeFails), "describe pod p"},

		"an init container never ends": {deployment, old("", strings.Replace(noImage, "ImagePullBackOff",
			"PodInitializing", 1)+", initContainerStatuses: [{name: wait, state: {running: {}}}]"),
			"(?s)init container wait.*logs p -c wait"},
		"a sidecar holds a Job open": {workloadYAML("Job", "", ""), old("", notReady+"containerStatuses: ["+
			"{name: runner, state: {terminated: {exitCode: 0}}}, {name: dind, ready: true, state: {running: {}}}]"),
			"(?s)container dind still runs.*initContainers"},
	} {
		t.Run(name, func(t *testing.T) {
			text := judgePods(t, c.workload, c.pods)
			if c.want == "" {
				assert.Empty(t, text)
			}
			assert.Regexp(t, c.want, text)
			assert.NotContains(t, text, "--force")
		})
	}
}
