package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

var evaluationTime = time.Now().Truncate(time.Hour)

const everySource = ^facts.Kinds(0)

func situations() []situation {
	all := []situation{
		{}, {stalled: true}, {noKey: true}, {refused: true}, {failing: everySource},
		{ready: true, onForge: scope.Offline}, {ready: true, onForge: facts.Unlisted},
		{ready: true, onForge: facts.Unlisted, cause: facts.DeadIdentity}, {ready: true, onForge: scope.Offline, noKey: true},
		{ready: true, cause: facts.FetchFails}, {failing: everySource &^ (facts.Forge | facts.Volumes)},
	}
	causes := []facts.Cause{facts.DeadIdentity, facts.RejectedToken, facts.OldVersion, facts.ForgeUnreachable}
	for _, cause := range causes {
		all = append(all, situation{cause: cause}, situation{cause: cause, stalled: true})
	}
	return all
}

func (in situation) pod(t *testing.T) *facts.Pod {
	state := `{"waiting": {"reason": "CrashLoopBackOff"}}`
	if in.ready {
		state = `{"running": {"startedAt": "2020-01-01T00:00:00Z"}}`
	}
	c := object.ContainerStatus{Name: "runner"}
	require.NoError(t, json.Unmarshal([]byte(state), &c.State))
	return &facts.Pod{Disposable: true, Ready: in.ready, Containers: []object.ContainerStatus{c}}
}

// subjectCase is a workload or claim, in a cluster or in a file. Without a workload, it is a stranded volume.
type subjectCase struct {
	manifest string
	workload *runner.Workload
	inFile   bool
}

var workloadRules = slices.DeleteFunc(slices.Clone(rule.All),
	func(r *rule.Rule) bool { return r.Needs&facts.Stranded != 0 })

func (c subjectCase) rules() []*rule.Rule {
	if c.workload == nil {
		return slices.DeleteFunc(slices.Clone(rule.All), func(r *rule.Rule) bool { return slices.Contains(workloadRules, r) })
	}
	return workloadRules
}

// evaluate returns the results, and the kinds of fact that were read.
func (c subjectCase) evaluate(t *testing.T, base world, in situation, rules ...*rule.Rule) (
	[]rule.Result, facts.Kinds,
) {
	w := &liveWorld{world: &base, situation: in}
	stranded := w.strand("data-runner-2", retain, 0)
	stranded.PhaseSince = evaluationTime.Add(-longAgo)
	w.Sources = policy.Sources{Forges: w, Claims: w, Volumes: w, Cluster: w, Logs: w, Records: w, Autoscalers: w}
	w.FromFiles = c.inFile
	s := w.Resolve(c.workload)
	if c.inFile {
		s.Input = inputFiles{w}
	} else if c.workload == nil {
		s.Volume = &facts.StrandedVolume{Volume: stranded}
	}
	s.Now, s.Status = evaluationTime, &object.Status{}
	s.WantsCleanup = !s.Binding.Granted
	s.Pods = []*facts.Pod{in.pod(t), in.pod(t)} // as when a new pod waits beside an old one
	if in.stalled {
		s.Status.Conditions = []object.Condition{{Type: "Progressing", Reason: "ProgressDeadlineExceeded"}}
		s.EphemeralRunners = []*object.Stored{{Status: object.Status{Phase: "Failed"}}}
	}
	return w.Evaluate(t.Context(), s, rules).Results, w.read
}

// evaluateLive judges a runner whose rollout has stalled, and whose key is blank.
func evaluateLive(t *testing.T, manifest, settings string, cause facts.Cause, rules []*rule.Rule) (
	[]rule.Result, facts.Kinds,
) {
	c := subjectCase{workload: create(t, manifest).Workload}
	return c.evaluate(t, *newWorld(t, settings), situation{stalled: true, noKey: true, cause: cause}, rules...)
}

func liveManifests() []string {
	const scripted = `{name: r, image: gitea/act_runner, command: [/s/start.sh], env: [{name: JOIN, value: x}],
		volumeMounts: [{name: s, mountPath: /s}, {name: data, mountPath: /data}]}`
	github := strings.Replace(githubFor("https://github.com/acme/gone"), "}]", "}, {name: RUNNER_TOKEN, value: x}]", 1)
	manifests := []string{
		onClaim("ReadWriteOnce", mounted, ""), onClaim("ReadWriteMany", mounted, ""),
		statefulSet(giteaContainer, "replicas: 3"), claim("", ""), deployment("", github, ""),
		deployment("", strings.NewReplacer("github-runner", "github-runner:2.300.0", "gone", "widgets").Replace(github), ""),
		`{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2, template: {
			metadata: {annotations: {runnergate.io/scope: acme/widgets}}, spec: {containers: [` + scripted + `],
			volumes: [{name: s, configMap: {name: s}}, {name: data, persistentVolumeClaim: {claimName: ReadWriteMany}}]}}}}`,
	}
	for _, repository := range []string{"widgets", "gone", "down", "renamed", "archived", "sold"} {
		manifests = append(manifests, deployment("runnergate.io/scope: acme/"+repository, giteaContainer, ""))
	}
	return manifests
}

// subjectCases includes the objects of every rule's fixture, so that a new rule is covered too.
func subjectCases(t *testing.T) []subjectCase {
	manifests := append(liveManifests(), `{apiVersion: v1, kind: Pod,
		metadata: {annotations: {runnergate.io/scope: acme/sold}}, spec: {containers: [`+giteaContainer+`]}}`)
	fixtures, err := filepath.Glob("../../e2e/testdata/rules/*.yaml")
	require.NoError(t, err)
	for _, file := range fixtures {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		manifests = append(manifests, strings.Split(string(text), "\n---\n")...)
	}
	cases := []subjectCase{{manifest: "a stranded volume"}}
	for _, manifest := range manifests {
		if w := create(t, manifest).Workload; w != nil {
			cases = append(cases, subjectCase{manifest, w, false}, subjectCase{manifest, w, true})
		}
	}
	return cases
}

func TestARuleGivesTheSameResultAloneAndReadsOnlyWhatItDeclares(t *testing.T) {
	base, neverFailed := *newWorld(t, ""), rule.IDs()
	for _, c := range subjectCases(t) {
		for _, in := range situations() {
			results, _ := c.evaluate(t, base, in, c.rules()...)
			for _, together := range results {
				r := together.Rule
				alone, read := c.evaluate(t, base, in, r)
				require.Equal(t, together, alone[0], "%s in %+v on %s", r.ID, in, c.manifest)
				require.Zero(t, read&^r.Facts(), "%s in %+v on %s", r.ID, in, c.manifest)
				if together.Outcome == rule.Fail {
					neverFailed = slices.DeleteFunc(neverFailed, func(id string) bool { return id == r.ID })
				}
			}
		}
	}
	assert.Empty(t, neverFailed, "each rule needs an object that fails it in e2e/testdata/rules/ID.yaml")
}

func TestSwitchingRulesOffStopsTheReadsThatOnlyTheyNeed(t *testing.T) {
	cases := subjectCases(t)
	readWith := func(settings string) (all facts.Kinds) {
		base := *newWorld(t, settings)
		for _, c := range cases {
			_, read := c.evaluate(t, base, situation{}, c.rules()...)
			all |= read
		}
		return all
	}
	var declared facts.Kinds
	for _, r := range rule.All {
		declared |= r.Facts()
	}
	require.Equal(t, declared&^(facts.Values|facts.Config|facts.Status), readWith(""), "a source is never asked")
	for kind := facts.Kinds(1); kind <= declared; kind <<= 1 {
		settings := "rules:\n"
		for _, r := range rule.All {
			if r.Facts()&kind != 0 {
				settings += "  " + r.ID + ": off\n"
			}
		}
		assert.Zero(t, readWith(settings)&kind, settings)
	}
}
