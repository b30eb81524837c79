package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/policy"
)

func TestOnlyUpdatesThatMakeThingsWorseAreRefused(t *testing.T) {
	const warned, refused = "warn scope-missing", "deny scope-missing"
	before := deployment(gone, giteaContainer, "replicas: 2")
	newField := `{name: runner, image: "gitea/act_runner:0.2.13", fieldOfTheFuture: 1}`
	scaleSet := func(spec string) string {
		return `{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, spec: {` + spec + `}}`
	}
	const goneURL = `githubConfigUrl: "https://github.com/acme/gone", `
	cronJob := func(spec string) string {
		return `{apiVersion: batch/v1, kind: CronJob, spec: {` + spec + `,
			jobTemplate: {spec: {template: {metadata: {annotations: {` + gone + `}}, spec: {containers: [` + giteaContainer +
			`]}}}}}}`
	}
	for name, c := range map[string]struct{ before, after, want string }{
		"unchanged":                  {before, before, warned},
		"scaled down":                {before, deployment(gone, giteaContainer, "replicas: 1"), warned},
		"paused":                     {before, deployment(gone, giteaContainer, "replicas: 2, paused: true"), warned},
		"changed and scaled to zero": {before, deployment(gone, newField, "replicas: 0"), warned},
		"changed while terminating": {before, strings.Replace(deployment(gone, newField, "replicas: 3"),
			"{name: runner}", `{name: runner, deletionTimestamp: "2026-01-01T00:00:00Z"}`, 1), warned},
		"scaled up":               {before, deployment(gone, giteaContainer, "replicas: 3"), refused},
		"a field we do not read":  {before, deployment(gone, newField, "replicas: 2"), refused},
		"pointed at a lost scope": {deployment(widgets, giteaContainer, "replicas: 2"), before, refused},
		"ARC, limit lowered":      {scaleSet(goneURL), scaleSet(goneURL + "maxRunners: 1"), warned},
		"ARC, minimum raised":     {scaleSet(goneURL), scaleSet(goneURL + "minRunners: 1"), refused},
		"ARC, URL changed":        {scaleSet(`githubConfigUrl: "https://github.com/acme"`), scaleSet(goneURL), refused},
		"suspended":               {cronJob("suspend: false"), cronJob("suspend: true"), warned},
		"rescheduled":             {cronJob("schedule: a"), cronJob("schedule: b"), warned},
		"resumed":                 {cronJob("suspend: true"), cronJob("suspend: false"), refused},
	} {
		assert.Equal(t, c.want, outcome(newWorld(t, "").Admit(t.Context(), update(t, c.before, c.after))), name)
	}
}

func TestChildrenAreNeverRefused(t *testing.T) {
	owned := func(apiVersion, kind string) string {
		manifest := strings.Replace(deployment(gone, giteaContainer, ""), "Deployment, metadata: {",
			"ReplicaSet, metadata: {"+ownedBy(apiVersion, kind)+", ", 1)
		return outcome(newWorld(t, "").Admit(t.Context(), create(t, manifest)))
	}
	assert.Empty(t, owned("apps/v1", "Deployment"))
	assert.Equal(t, "deny scope-missing", owned("example.com/v1", "Deployment"), "nothing has judged this owner")

	w := newWorld(t, "")
	child := func(annotations string) string {
		manifest := pod(ownedBy("apps/v1", "ReplicaSet")+", annotations: {"+annotations+"}", "containers: ["+giteaContainer+
			"]")
		return outcome(w.Admit(t.Context(), mutating(create(t, manifest))))
	}
	assert.Equal(t, "mutate registration-token", child(gone))
	assert.Equal(t, "warn scope-not-granted", child("runnergate.io/scope: other/x"))
	assert.Empty(t, w.asked, "the token keeper asks the forge")
}

func TestABarePodThatIsRefusedGetsNoToken(t *testing.T) {
	w := newWorld(t, "")
	for annotations, want := range map[string]bool{widgets: true, gone: false,
		widgets + ", runnergate.io/typo: x": false} {
		w.keyWrites = 0
		w.Admit(t.Context(), mutating(create(t, pod("annotations: {"+annotations+"}", "containers: ["+giteaContainer+"]"))))
		assert.Equal(t, want, w.keyWrites > 0, annotations)
	}
}

func TestOverridesRelaxARuleButNeverTheGrants(t *testing.T) {
	judge := func(rules, annotations string) (string, bool) {
		w := newWorld(t, "rules: {"+rules+"}")
		manifest := pod(ownedBy("apps/v1", "ReplicaSet")+", annotations: {"+annotations+"}", "containers: ["+giteaContainer+
			"]")
		verdict := w.Admit(t.Context(), mutating(create(t, manifest)))
		return outcome(verdict), w.keyWrites > 0
	}
	for _, c := range []struct{ rules, annotations, want string }{
		{"registration-token: warn", widgets, "warn registration-token"},
		{"registration-token: off", widgets, ""},
		{"scope-not-granted: off", "runnergate.io/scope: other/x", ""},
	} {
		got, token := judge(c.rules, c.annotations)
		assert.Equal(t, c.want, got, c.rules)
		assert.False(t, token, c.rules)
	}
	missing := create(t, deployment(gone, giteaContainer, ""))
	assert.Equal(t, "warn scope-missing", outcome(newWorld(t, "rules: {scope-missing: warn}").Admit(t.Context(), missing)))
	assert.Empty(t, outcome(newWorld(t, "rules: {scope-missing: off}").Admit(t.Context(), missing)))
}

func TestAnOverrideOfNoRuleIsRefused(t *testing.T) {
	require.EqualError(t, policy.CheckOverrides(newWorld(t, "rules: {claim-resue: warn}").Config),
		`rules["claim-resue"]: there is no such rule: did you mean claim-reuse?`)
}

func onClaim(claim, mounts, strategy string) string {
	return `{apiVersion: apps/v1, kind: Deployment, spec: {strategy: {` + strategy +
		`}, template: {metadata: {annotations: {` + widgets + `}}, spec: {
		containers: [` + giteaContainer + `, {name: side, image: busybox, ` + mounts + `}],
		volumes: [{name: v, persistentVolumeClaim: {claimName: ` + claim + `}}]}}}}`
}

const mounted = "volumeMounts: [{name: v, mountPath: /v}]"

func TestRecreateIsForcedOnlyWhereARolloutCouldStall(t *testing.T) {
	const switched = "mutate recreate-strategy, warn short-grace-period"
	for _, c := range []struct{ claim, mounts, strategy, want string }{
		{"ReadWriteOnce", mounted, "", switched},
		{"ReadWriteOnce", "volumeDevices: [{name: v}]", "", switched},
		{"absent", mounted, "", switched},
		{"ReadWriteOncePod", "", "", switched},
		{"ReadWriteOnce+ReadOnlyMany", mounted, "", switched},
		{"ReadWriteOnce", mounted, "type: Recreate", ""},
		{"ReadWriteOnce", "", "", ""},
		{"ReadWriteMany", mounted, "", ""},
		{"ReadOnlyMany", mounted, "", ""},
		{"ReadWriteOnce+ReadWriteMany", mounted, "", ""},
		{"ReadWriteOnce+ReadOnlyMany, readOnly: true", mounted, "", ""},
	} {
		assert.Equal(t, c.want, outcome(newWorld(t, "").Admit(t.Context(),
			mutating(create(t, onClaim(c.claim, c.mounts, c.strategy))))), "%+v", c)
	}
}

func TestALeftoverRollingUpdateIsRemovedWhateverTheClaims(t *testing.T) {
	const leftover = "type: Recreate, rollingUpdate: {maxSurge: 1}"
	w := newWorld(t, "")
	w.apiBroken = true
	for _, manifest := range []string{
		onClaim("ReadWriteOnce", mounted, leftover), onClaim("ReadWriteMany", mounted, leftover),
		deployment(widgets, giteaContainer, "strategy: {"+leftover+"}"),
	} {
		verdict := w.Admit(t.Context(), mutating(create(t, manifest)))
		require.Equal(t, "mutate recreate-strategy", outcome(verdict), manifest)
		assert.Contains(t, verdict.Findings()[0].Message, "both type Recreate and rollingUpdate")
		patch, err := json.Marshal(verdict.Findings()[0].Patch)
		require.NoError(t, err)
		assert.JSONEq(t, `[{"op": "add", "path": "/spec/strategy", "value": {"type": "Recreate"}}]`, string(patch))
	}
	assert.Empty(t, outcome(w.Admit(t.Context(),
		mutating(create(t, deployment("", "{name: web, image: nginx}", "strategy: {"+leftover+"}"))))))
}

func TestAStrategyThatWasNotSwitchedIsReportedOnce(t *testing.T) {
	request := create(t, onClaim("ReadWriteOnce", mounted, ""))
	both := func(w *world, r policy.Request) []string {
		return []string{outcome(w.Admit(t.Context(), mutating(r))), outcome(w.Admit(t.Context(), r))}
	}
	assert.Equal(t, []string{"", "warn recreate-strategy, warn short-grace-period"},
		both(newWorld(t, "rules: {recreate-strategy: warn}"), request))

	blind := newWorld(t, "")
	blind.apiBroken = true
	assert.Equal(t, []string{"", "warn recreate-strategy"}, both(blind, request))

	request.Mode = config.Audit
	assert.Equal(t, []string{"", "mutate recreate-strategy, warn short-grace-period"}, both(newWorld(t, ""), request))
}

func TestPreflightRunsFirstAsTheRunnerDoes(t *testing.T) {
	manifest := pod("annotations: {"+widgets+", runnergate.io/state-file: /data/.runner}",
		`securityContext: {runAsUser: 1234},
		initContainers: [{name: join, image: gitea/act_runner, command: [act_runner, register, --token, $(T)], `+
			`resources: {limits: {cpu: "1"}},
			env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: OTHER, value: x}],
			volumeMounts: [{name: state, mountPath: /data, subPathExpr: $(POD)}]}],
		containers: [{name: runner, image: gitea/act_runner, command: [act_runner, daemon],
			env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}],
			volumeMounts: [{name: state, mountPath: /data, subPathExpr: $(POD)}]}]`)
	w := newWorld(t, "")
	verdict := w.Admit(t.Context(), mutating(create(t, manifest)))
	require.Equal(t, "mutate registration-token", outcome(verdict))
	operations, err := json.Marshal(verdict.Findings()[0].Patch)
	require.NoError(t, err)
	patch, err := jsonpatch.DecodePatch(operations)
	require.NoError(t, err)
	text, err := patch.Apply(toJSON(t, manifest))
	require.NoError(t, err)

	var patched corev1.Pod
	require.NoError(t, json.Unmarshal(text, &patched))
	preflight, join := patched.Spec.InitContainers[0], patched.Spec.InitContainers[1]
	assert.Equal(t, "T", join.Env[0].Name)
	assert.Equal(t, []string{
		"preflight", "--state-file", "/data/.runner", "--forge-url", "https://forge.example.com/git", "--forge-url",
		"https://gitea.gitea.svc:3000",
	}, preflight.Args)
	assert.Equal(t, join.VolumeMounts, preflight.VolumeMounts)
	assert.Equal(t, join.Env[1:2], preflight.Env)
	assert.Equal(t, join.Resources, preflight.Resources)
	assert.Equal(t, int64(1234), *preflight.SecurityContext.RunAsUser)
	assert.Empty(t, outcome(w.Admit(t.Context(), mutating(create(t, string(text))))), "a second call changes nothing")
}

func TestTheCAIsReadOnlyForAPodThatGetsPreflight(t *testing.T) {
	const container = `{name: runner, image: gitea/act_runner, volumeMounts: [{name: state, mountPath: /data}]}`
	const healed = widgets + ", runnergate.io/state-file: /data/.runner"
	w := newWorld(t, "")
	var read []string
	w.ForgeCA = func(forge string) string { read = append(read, forge); return "the CA" }
	w.Admit(t.Context(), create(t, deployment(healed, container, "")))
	w.Admit(t.Context(), mutating(create(t, pod("annotations: {"+widgets+"}", "containers: ["+container+"]"))))
	assert.Empty(t, read)

	verdict := w.Admit(t.Context(), mutating(create(t, pod("annotations: {"+healed+"}", "containers: ["+container+"]"))))
	require.Equal(t, "mutate registration-token", outcome(verdict))
	patch, err := json.Marshal(verdict.Findings()[0].Patch)
	require.NoError(t, err)
	assert.Contains(t, string(patch), `{"name":"RUNNERGATE_FORGE_CA","value":"the CA"}`)
	assert.Equal(t, []string{"home"}, read)
}

func TestAPodThatCanBeGivenNoKeyWaitsOnlyIfItCouldNotStart(t *testing.T) {
	const onClaim = "volumes: [{name: v, persistentVolumeClaim: {claimName: v}}]"
	const stateMount = "volumeMounts: [{name: v, mountPath: /data}]"
	for name, c := range map[string]struct{ container, volumes, want, says string }{
		"its own token":  {"env: [{name: GITEA_RUNNER_REGISTRATION_TOKEN, valueFrom: {}}]", "", "", "keeps its own token"},
		"its own file":   {"env: [{name: GITEA_RUNNER_REGISTRATION_TOKEN_FILE, value: /t}]", "", "", "keeps its own token"},
		"envFrom":        {"envFrom: [{secretRef: {name: own}}]", "", "optional", "starts without waiting"},
		"lasting state":  {stateMount, onClaim, "optional", "starts without waiting"},
		"state it loses": {stateMount, "volumes: [{name: v, emptyDir: {}}]", "required", "is waiting"},
		"only a cache":   {"volumeMounts: [{name: v, mountPath: /cache}]", onClaim, "required", "is waiting"},
	} {
		w := newWorld(t, "")
		w.keyError = errDown
		findings := w.Admit(t.Context(),
			mutating(create(t, pod(ownedBy("apps/v1", "ReplicaSet")+", annotations: {"+widgets+"}",
				"containers: [{name: runner, image: gitea/act_runner, "+c.container+"}], "+c.volumes)))).Findings()
		patch, err := json.Marshal(findings[0].Patch)
		require.NoError(t, err)
		assert.Equal(t, c.want != "", strings.Contains(string(patch), "runnergate-tokens"), name)
		assert.Equal(t, c.want == "optional", strings.Contains(string(patch), `"optional":true`), name)
		assert.Contains(t, findings[len(findings)-1].Message, c.says, name)
	}
}
