package policy_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
)

func ignore(rules string) string { return `runnergate.io/ignore: "` + rules + `"` }

// annotated adds annotations to the workload or claim itself.
func annotated(manifest, annotations string) string {
	return strings.Replace(manifest, "metadata: {name: ", "metadata: {annotations: {"+annotations+"}, name: ", 1)
}

func resultOf(t *testing.T, results []rule.Result, r *rule.Rule) rule.Result {
	t.Helper()
	for _, result := range results {
		if result.Rule == r {
			return result
		}
	}
	require.FailNow(t, "no result for "+r.ID)
	return rule.Result{}
}

// ownersOf serves workloads by their resource, and counts the reads.
type ownersOf struct {
	objects map[string]*object.Object
	reads   int
}

func (o *ownersOf) Get(_ context.Context, of schema.GroupVersionResource, _, _ string) (*object.Object, error) {
	if o.reads++; o.objects[of.Resource] == nil {
		return nil, errDown
	}
	return o.objects[of.Resource], nil
}

func TestAnExceptionSkipsItsRuleWhereverAndHoweverItIsWritten(t *testing.T) {
	const reason = `, runnergate.io/ignore-reason: " private mirror "`
	cronJob := func(own, job string) string {
		return `{apiVersion: batch/v1, kind: CronJob, metadata: {name: runner, annotations: {` + own + `}},
			spec: {jobTemplate: {metadata: {annotations: {` + job + `}}, spec: {template: {
			metadata: {annotations: {` + gone + `}}, spec: {containers: [` + giteaContainer + `]}}}}}}`
	}
	for _, names := range []string{"scope-missing", " Scope-MISSING ,", `token-literal,\r\n scope-missing,scope-missing`} {
		for _, manifest := range []string{
			deployment(gone+", "+ignore(names)+reason, giteaContainer, ""),
			annotated(deployment(gone, giteaContainer, ""), ignore(names)+reason),
			annotated(deployment(gone+reason, giteaContainer, ""), ignore(names)),
			cronJob(ignore(names)+reason, ""), cronJob("", ignore(names)+reason),
			pod("annotations: {"+gone+", "+ignore(names)+reason+"}", "containers: ["+giteaContainer+"]"),
		} {
			e := newWorld(t, "").Admit(t.Context(), create(t, manifest))
			assert.False(t, e.Has(rule.Deny), manifest)
			assert.Equal(t, rule.Result{
				Rule: rule.ScopeMissing, Outcome: rule.Skipped, Reason: "runnergate.io/ignore switches it off: private mirror",
			}, resultOf(t, e.Results, rule.ScopeMissing), manifest)
		}
	}
}

func TestAnExceptionChangesNoOtherRulesResult(t *testing.T) {
	for _, manifest := range liveManifests() {
		if !strings.Contains(manifest, "kind: Deployment, metadata: {name: ") {
			continue
		}
		all, _ := evaluateLive(t, manifest, "", facts.DeadIdentity, workloadRules)
		for i, r := range workloadRules {
			if all[i].Outcome != rule.Fail || r == rule.ScopeNotGranted {
				continue
			}
			results, _ := evaluateLive(t, annotated(manifest, ignore(r.ID)), "", facts.DeadIdentity, workloadRules)
			assert.Equal(t, rule.Skipped, results[i].Outcome, r.ID)
			assert.Empty(t, results[i].Findings, "%s could still cause a repair", r.ID)
			results[i] = all[i]
			assert.Equal(t, all, results, r.ID)
		}
	}
}

func TestFactsThatOnlyIgnoredRulesNeedAreNotGathered(t *testing.T) {
	var names []string
	for _, r := range workloadRules {
		if r.Facts()&facts.Logs != 0 {
			names = append(names, r.ID)
		}
	}
	manifest := deployment(widgets, giteaContainer, "")
	_, read := evaluateLive(t, annotated(manifest, ignore(names[0])), "", facts.NoCause, workloadRules)
	assert.NotZero(t, read&facts.Logs, "another rule still reads logs")
	_, read = evaluateLive(t, annotated(manifest, ignore(strings.Join(names, ","))), "", facts.NoCause, workloadRules)
	assert.Zero(t, read&facts.Logs)
}

func TestExceptionsThatHaveNoEffectAreReported(t *testing.T) {
	runner := deployment(widgets, giteaContainer, "")
	for _, c := range []struct {
		manifest string
		action   rule.Action
		text     string
	}{
		{annotated(runner, ignore("scope-mising")), rule.Deny, "Did you mean scope-missing?"},
		{annotated(runner, ignore("invalid-annotation, Scope-Mising")), rule.Deny, "Did you mean scope-missing?"},
		{annotated(runner, ignore("*")), rule.Deny, "runnergate explain"},
		{annotated(runner, ignore(strings.Repeat("a,", 100_000))), rule.Deny, "is longer than 1024 bytes"},
		{annotated(runner, `runnergate.io/ignores: x`), rule.Deny, "Did you mean runnergate.io/ignore?"},
		{annotated(runner, ignore(" , ")), rule.Warn, "names no rule"},
		{annotated(runner, `runnergate.io/ignore-reason: why`), rule.Warn, "has no effect without"},
		{annotated(runner, ignore("registration-token")), rule.Warn, "Move it to spec.template.metadata.annotations"},
		{annotated(runner, ignore("claim-reuse")), rule.Warn, "Set it on the claim"},
		{annotated(runner, ignore("volume-stranded")), rule.Warn, "runnergate.io/abandoned"},
		{annotated(runner, ignore("scope-not-granted")), rule.Warn, "only runnergate's configuration can grant"},
		{annotated(claim("", ""), ignore("recreate-strategy")), rule.Warn, "Set it on the workload"},
		{annotated(claim("", ""), ignore("claim-resue")), rule.Deny, "Did you mean claim-reuse?"},
	} {
		e := newWorld(t, "").Admit(t.Context(), create(t, c.manifest))
		findings := resultOf(t, e.Results, rule.InvalidAnnotation).Findings
		require.Len(t, findings, 1, c.text)
		assert.Equal(t, c.action, findings[0].Action, c.text)
		assert.Contains(t, findings[0].Message+findings[0].Remedy, c.text)
	}
}

func TestIgnoringInvalidAnnotationHidesOtherFaults(t *testing.T) {
	manifest := annotated(deployment(widgets, giteaContainer, ""),
		"runnergate.io/future: x, "+ignore("invalid-annotation"))
	e := newWorld(t, "").Admit(t.Context(), create(t, manifest))
	assert.Equal(t, rule.Skipped, resultOf(t, e.Results, rule.InvalidAnnotation).Outcome)
}

func TestAPlaceholderInAFileIsNoMisspeltRule(t *testing.T) {
	w := newWorld(t, "")
	w.FromFiles = true
	s := w.Resolve(create(t, deployment(widgets+", "+ignore("${IGNORE:=a,b}"), giteaContainer, "")).Workload)
	result := w.Evaluate(t.Context(), s, []*rule.Rule{rule.InvalidAnnotation}).Results[0]
	assert.Equal(t, rule.Unknown, result.Outcome)
}

func childPod(annotations, container string) string {
	return pod(ownedBy("apps/v1", "ReplicaSet")+", annotations: {"+annotations+"}", "containers: ["+container+"]")
}

func TestNoExceptionEarnsATokenOrPassesAGrant(t *testing.T) {
	everyOther := ignore(strings.Replace(strings.Join(rule.IDs(), ","), rule.RegistrationToken.ID, "", 1))
	for _, scope := range []string{"finance/payroll", "acme/sold"} {
		w, annotations := newWorld(t, ""), "runnergate.io/scope: "+scope+", "+everyOther
		bare := pod("annotations: {"+annotations+"}", "containers: ["+giteaAt("https://forge.example.com/git")+"]")
		e := w.Admit(t.Context(), mutating(create(t, bare)))
		assert.Contains(t, outcome(e), "deny scope-not-granted")
		assert.False(t, e.Has(rule.Mutate))
		assert.Zero(t, w.keyWrites)
		assert.NotContains(t, w.asked, "home:finance/payroll")
	}
}

func TestIgnoringRegistrationTokenMeansNoTokenAndNoPreflight(t *testing.T) {
	w := newWorld(t, "")
	annotations := widgets + ", runnergate.io/state-file: /data/.runner"
	container := `{name: runner, image: gitea/act_runner, volumeMounts: [{name: state, mountPath: /data}]}`
	require.True(t, w.Admit(t.Context(), mutating(create(t, childPod(annotations, container)))).Has(rule.Mutate))
	e := w.Admit(t.Context(), mutating(create(t, childPod(annotations+", "+ignore("registration-token"), container))))
	assert.False(t, e.Has(rule.Mutate))
	assert.Equal(t, 1, w.keyWrites)
}

func TestAPodThatWouldGetNoTokenIsNotReplaced(t *testing.T) {
	rejected := func(annotations string) rule.Finding {
		results, _ := evaluateLive(t, deployment(annotations, giteaContainer, ""), "", facts.RejectedToken, workloadRules)
		return resultOf(t, results, rule.TokenRejected).Findings[0]
	}
	require.NotEmpty(t, rejected(widgets).Replace)
	assert.Empty(t, rejected(widgets+", "+ignore("registration-token")).Replace)
}

func TestAWorkloadsExceptionReachesItsPods(t *testing.T) {
	w := newWorld(t, "")
	set := strings.Replace(deployment("", giteaContainer, ""), "Deployment, metadata: {",
		"ReplicaSet, metadata: {"+ownedBy("apps/v1", "Deployment")+", ", 1)
	owners := &ownersOf{objects: map[string]*object.Object{"replicasets": create(t, set).Object}}
	w.Owners = owners
	admit := func(container string) string {
		return outcome(w.Admit(t.Context(), mutating(create(t, childPod(widgets, container)))))
	}
	assert.Equal(t, "mutate registration-token", admit(giteaContainer))
	assert.Zero(t, owners.reads, "a pod with nothing wrong costs no read")

	elsewhere := giteaAt("https://elsewhere.example.com")
	assert.Equal(t, "warn forge-unknown", admit(elsewhere), "the Deployment cannot be read")
	owners.objects["deployments"] = create(t, annotated(deployment("", elsewhere, ""), ignore("forge-unknown"))).Object
	assert.Empty(t, admit(elsewhere))
}

func TestClaimReuseCanBeIgnoredOnAClaimItsTemplateOrItsStatefulSet(t *testing.T) {
	w := newWorld(t, "")
	w.strand("data-runner-2", retain, longAgo)
	set, exception := statefulSet(giteaContainer, "replicas: 3"), ignore("claim-reuse")
	excepted := `{metadata: {name: data, annotations: {` + exception + `}}}`
	withTemplates := func(templates string) string {
		return strings.Replace(set, "{metadata: {name: data}}", templates, 1)
	}
	admit := func(manifest string) policy.Evaluation { return w.Admit(t.Context(), create(t, manifest)) }
	for _, manifest := range []string{
		annotated(claim("", ""), exception), annotated(set, exception), withTemplates(excepted),
	} {
		assert.Equal(t, rule.Skipped, resultOf(t, admit(manifest).Results, rule.ClaimReuse).Outcome, manifest)
	}
	assert.Zero(t, w.volumeReads)

	two := withTemplates(excepted + ", {metadata: {name: cache}}")
	assert.Empty(t, outcome(admit(two)))
	w.strand("cache-runner-2", retain, longAgo)
	assert.Equal(t, reused, outcome(admit(two)), "the exception is for one template")

	owners := &ownersOf{objects: map[string]*object.Object{"statefulsets": create(t, set).Object}}
	w.Owners, w.users = owners, facts.Users{Runner: true, StatefulSet: "runner", Maker: "runner"}
	assert.Equal(t, reused, outcome(admit(claim("", ""))))
	owners.objects["statefulsets"] = create(t, annotated(set, exception)).Object
	assert.Empty(t, outcome(admit(claim("", ""))))
}

func TestChangingOnlyExceptionsIsAdmittedUnlessItAddsAMisspelling(t *testing.T) {
	onTemplate := func(annotations string) string { return deployment(gone+", "+annotations, giteaContainer, "") }
	onWorkload := func(annotations string) string { return annotated(onTemplate(""), annotations) }
	for _, with := range []func(string) string{onTemplate, onWorkload} {
		for _, c := range []struct {
			before, after string
			denied        bool
		}{
			{"", ignore("token-literal") + ", runnergate.io/ignore-reason: why", false},
			{ignore("scope-missing"), ignore("token-literal"), false},
			{ignore("scope-missing"), "", false},
			{ignore("tokn-literal"), ignore("tokn-literal, shared-state"), false},
			{"", ignore("scope-mising"), true},
		} {
			e := newWorld(t, "").Admit(t.Context(), update(t, with(c.before), with(c.after)))
			assert.Equal(t, c.denied, e.Has(rule.Deny), "%s to %s", c.before, c.after)
		}
	}
	e := newWorld(t, "").Admit(t.Context(), update(t, onTemplate(""), onTemplate(ignore("shared-state")+", other: x")))
	assert.Contains(t, outcome(e), "deny scope-missing", "another annotation changed too")
}
