package policy_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
)

const (
	retain    = corev1.PersistentVolumeReclaimRetain
	reclaim   = corev1.PersistentVolumeReclaimDelete
	longAgo   = 70 * 24 * time.Hour
	reused    = "deny claim-reuse"
	onlyWarns = "warn claim-reuse"
)

func claim(metadata, spec string) string {
	return `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-runner-2, ` + metadata + `}, spec: {` +
		spec + `}}`
}

func statefulSet(container, spec string) string {
	return `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: runner}, spec: {volumeClaimTemplates: ` +
		`[{metadata: {name: data}}],
		template: {metadata: {annotations: {runnergate.io/token-env: none}}, spec: {containers: [` + container + `]}}, ` +
		spec + `}}`
}

func TestWhatMayTakeTheNameOfAStrandedVolume(t *testing.T) {
	for manifest, want := range map[string]string{
		claim("", ""):                   reused,
		claim("", "volumeName: pv-0"):   reused,
		claim("", "volumeName: other"):  onlyWarns,
		claim("", "dataSource: {}"):     onlyWarns,
		claim("", "dataSourceRef: {}"):  onlyWarns,
		claim(ownedBy("v1", "Pod"), ""): "",

		claim(`annotations: {runnergate.io/abandoned: "pv-9, pv-0"}`, ""): "",
		claim(`annotations: {runnergate.io/abandoned: "true"}`, ""):       "warn invalid-annotation, " + reused,

		statefulSet(giteaContainer, "replicas: 2"):                       "",
		statefulSet(giteaContainer, "replicas: 3"):                       reused,
		statefulSet(giteaContainer, "replicas: 2147483647"):              reused,
		statefulSet(giteaContainer, "ordinals: {start: 2}"):              reused,
		statefulSet(giteaContainer, "replicas: 5, ordinals: {start: 3}"): "",
		statefulSet("{name: db, image: postgres}", "replicas: 3"):        "",
	} {
		w := newWorld(t, "")
		w.strand("data-runner-2", retain, longAgo)
		assert.Equal(t, want, outcome(w.Admit(t.Context(), create(t, manifest))), manifest)
	}
}

func TestOnlyAStatefulSetThatGrowsIsRefused(t *testing.T) {
	w := newWorld(t, "")
	w.strand("data-runner-2", reclaim, longAgo)
	three := statefulSet(giteaContainer, "replicas: 3")
	assert.Equal(t, reused, outcome(w.Admit(t.Context(), update(t, statefulSet(giteaContainer, "replicas: 2"), three))))
	assert.Equal(t, onlyWarns, outcome(w.Admit(t.Context(), update(t, statefulSet(giteaAt("x"), "replicas: 3"), three))))

	w.volumes[0].PhaseSince = time.Now()
	assert.Equal(t, onlyWarns, outcome(w.Admit(t.Context(), create(t, three))), "the volume may still be deleted")
}

func TestTheDenialNamesEachVolumeAndOffersRebindOnlyForRetain(t *testing.T) {
	w := newWorld(t, "")
	w.strand("data-runner-2", retain, longAgo)
	w.strand("data-runner-2", reclaim, longAgo)
	w.strand("data-runner-2", retain, longAgo).Abandoned = true
	findings := w.Admit(t.Context(), create(t, claim("", ""))).Findings()
	require.Len(t, findings, 2)
	assert.Contains(t, findings[0].Message, "pv-0 (1Gi, policy Retain, Released for 70d)")
	assert.Contains(t, findings[0].Remedy, "Rebind")
	assert.Contains(t, findings[1].Message, "pv-1 (1Gi, policy Delete, Released for 70d)")
	assert.NotContains(t, findings[1].Remedy, "Rebind")
}

func TestAClaimIsHeldOnlyWhileItsPredecessorMayGo(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(*world, *policy.Request)
		want   string
		held   time.Duration
	}{
		"it goes":  {func(w *world, _ *policy.Request) { w.goneAt = time.Now().Add(time.Second) }, "", time.Second},
		"it stays": {func(*world, *policy.Request) {}, reused, 5 * time.Second},
		"still Bound": {func(w *world, _ *policy.Request) {
			w.volumes[0].Phase, w.volumes[0].PhaseSince = corev1.VolumeBound, time.Time{}
		}, reused, 5 * time.Second},
		"stuck": {func(w *world, _ *policy.Request) { w.volumes[0].PhaseSince = time.Now().Add(-3 * time.Minute) },
			reused, 0},
		"retained":  {func(w *world, _ *policy.Request) { w.volumes[0].Policy = retain }, reused, 0},
		"dry run":   {func(_ *world, r *policy.Request) { r.DryRun = true }, reused, 0},
		"audit":     {func(_ *world, r *policy.Request) { r.Mode = config.Audit }, reused, 0},
		"no answer": {func(w *world, _ *policy.Request) { w.apiBroken = true }, onlyWarns, 0},
	} {
		synctest.Test(t, func(t *testing.T) { // on a simulated clock
			w, request, start := newWorld(t, ""), create(t, claim("", "")), time.Now()
			w.strand("data-runner-2", reclaim, time.Second)
			c.adjust(w, &request)
			assert.Equal(t, c.want, outcome(w.Admit(t.Context(), request)), name)
			assert.Equal(t, c.held, time.Since(start), name)
			assert.LessOrEqual(t, w.setLists, 2, "%s: StatefulSets are not listed at each poll", name)
		})
	}
}

func TestAbandonedTakesAVolumesNameOnAClaim(t *testing.T) {
	const annotated = `annotations: {runnergate.io/abandoned: " True"}`
	for _, manifest := range []string{claim(annotated, ""), strings.Replace(statefulSet(giteaContainer, ""),
		"{name: data}", "{name: data, "+annotated+"}", 1)} {
		verdict := newWorld(t, "").Admit(t.Context(), create(t, manifest))
		require.Equal(t, "warn invalid-annotation", outcome(verdict), manifest)
		assert.Contains(t, verdict.Findings()[0].Message, "takes the volume's name")
	}
}

func TestTheDenialOffersAWayOnFromWithinTheNamespace(t *testing.T) {
	w := newWorld(t, "")
	w.strand("data-runner-2", retain, longAgo)
	w.strand("data-runner-2", reclaim, longAgo)
	const annotation = `runnergate.io/abandoned: "pv-0,pv-1"`
	set := statefulSet(giteaContainer, "replicas: 3")
	for refused, mended := range map[string]string{
		claim("", ""): claim("annotations: {"+annotation+"}", ""),
		claim("annotations: {runnergate.io/abandoned: pv-0}", ""): claim("annotations: {"+annotation+"}", ""),
		set: strings.Replace(set, "{name: data}", "{name: data, annotations: {"+annotation+"}}", 1),
	} {
		findings := w.Admit(t.Context(), create(t, refused)).Findings()
		require.NotEmpty(t, findings)
		_, abandon, _ := strings.Cut(findings[0].Remedy, "\nAbandon")
		assert.Contains(t, abandon, "\n  metadata:\n    annotations:\n      "+annotation)
		assert.Empty(t, outcome(w.Admit(t.Context(), create(t, mended))))
	}
}

func TestOnlyARunnersOrAnUnexplainedClaimIsRefused(t *testing.T) {
	operator := ownedBy("postgresql.cnpg.io/v1", "Cluster")
	for name, c := range map[string]struct {
		metadata string
		users    facts.Users
		want     string
	}{
		"nothing explains it":              {"", facts.Users{}, reused},
		"a runner uses it":                 {"", facts.Users{Runner: true, Other: "Pod backup"}, reused},
		"only a database uses it":          {"", facts.Users{Other: "StatefulSet postgres"}, onlyWarns},
		"an operator owns it":              {operator, facts.Users{}, onlyWarns},
		"an operator owns it for a runner": {operator, facts.Users{Runner: true}, reused},
		"Velero restores a runner's":       {"labels: {velero.io/restore-name: a}", facts.Users{Runner: true}, onlyWarns},
	} {
		w := newWorld(t, "")
		w.users = c.users
		w.strand("data-runner-2", retain, longAgo)
		assert.Equal(t, c.want, outcome(w.Admit(t.Context(), create(t, claim(c.metadata, "")))), name)
	}
}

func TestManyVolumesOfOneNameCostFewReads(t *testing.T) {
	w := newWorld(t, "")
	for range 2000 {
		w.strand("data-runner-2", retain, longAgo)
	}
	findings := w.Admit(t.Context(), create(t, claim("", ""))).Findings()
	require.Len(t, findings, 10)
	assert.Equal(t, rule.Deny, findings[9].Action)
	assert.Contains(t, findings[9].Remedy, "1990 more such volumes")
	assert.Equal(t, 10, w.volumeReads)
}
