package object

import (
	stdjson "encoding/json"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// comparePods compares two versions of a workload that differ in the members of their pod's spec.
func comparePods(t *testing.T, kind, before, after string) Change {
	t.Helper()
	version := func(members string) []byte {
		template := "template: {spec: {" + members + "}}"
		if kind == "ScaledJob" {
			template = "jobTargetRef: {" + template + "}"
		}
		return toJSON(t, "{kind: "+kind+", spec: {"+template+"}}")
	}
	change, err := Compare(version(before), version(after))
	require.NoError(t, err)
	return change
}

func TestRespellingIsNoChange(t *testing.T) {
	in := func(members string) string { return "containers: [{" + members + "}]" }
	divisor := func(member string) string { return in("env: [{valueFrom: {resourceFieldRef: {" + member + "}}}]") }
	for _, c := range []struct {
		before, after string
		rewrites      bool
	}{
		{in("resources: {limits: {cpu: '0.5', memory: 1024Mi}}"), in("resources: {limits: {cpu: 500m, memory: 1Gi}}"), false},
		{in("resources: {requests: {cpu: 2, memory: 1e3}}"), in("resources: {requests: {cpu: '2', memory: 1k}}"), false},
		{"volumes: [{emptyDir: {sizeLimit: 1.5Gi}}]", "volumes: [{emptyDir: {sizeLimit: 1536Mi}}]", false},
		{"overhead: {cpu: 0.25}", "overhead: {cpu: 250m}", false},
		{divisor("divisor: 1024Ki"), divisor("divisor: 1Mi"), false},
		{divisor("resource: a"), divisor("resource: a, divisor: '0'"), false},
		{in("env: [{name: A, value: ''}]"), in("env: [{name: A}]"), false},
		{in("volumeMounts: [{name: a, readOnly: false}]"), in("volumeMounts: [{name: a}]"), false},

		{in("resources: {limits: {memory: 1G}}"), in("resources: {limits: {memory: 1Gi}}"), true},
		{in("resources: {limits: {cpu: '1e-999999999'}}"), in("resources: {limits: {cpu: 1}}"), true},
		{in("resources: {requests: {cpu: 0}}"), in("resources: {}"), true},
		{in("env: [{name: cpu, value: '0.5'}]"), in("env: [{name: cpu, value: 500m}]"), true},
		{in("env: [{name: A, value: 'false'}]"), in("env: [{name: A}]"), true},
		{in("args: [1024Mi]"), in("args: [1Gi]"), true},
		{in("args: [a, b]"), in("args: [b, a]"), true},
		{in("args: [a, '']"), in("args: [a]"), true},
		{in("name: a, image: b"), in("name: b, image: a"), true},
		{"nodeSelector: {a: ''}", "", true},
		{"securityContext: {runAsUser: 0}", "", true},
		{"automountServiceAccountToken: false", "", true},
		{"terminationGracePeriodSeconds: 0", "", true},
	} {
		assert.Equal(t, Change{Rewrites: c.rewrites}, comparePods(t, "ScaledJob", c.before, c.after), "%+v", c)
		assert.Equal(t, Change{Rewrites: c.rewrites}, comparePods(t, "ScaledJob", c.after, c.before), "%+v", c)
	}
}

// A typed update drops a zero boolean or number exactly if its field is omitempty and no pointer.
func TestOmittedFieldsAreThoseOfTheGoTypes(t *testing.T) {
	var checked int
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || !strings.HasPrefix(typ.PkgPath(), "k8s.io/api/") {
			return
		}
		for field := range typ.Fields() {
			visit(field.Type)
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			zero, err := stdjson.Marshal(reflect.Zero(field.Type).Interface())
			require.NoError(t, err)
			if text := string(zero); options == "omitempty" && (text == "false" || text == "0") {
				checked++
				assert.True(t, isOmitted(name, text), "%s.%s", typ.Name(), name)
			}
		}
	}
	visit(reflect.TypeFor[corev1.PodSpec]())
	assert.Greater(t, checked, 20)
}

func TestADaemonSetIsScaledByItsNodes(t *testing.T) {
	const a, b = "{key: a, operator: Exists}", "{key: b, operator: In, values: [x]}"
	affinity := func(terms ...string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
			"{matchExpressions: [" + strings.Join(terms, "]}, {matchExpressions: [") + "]}]}}}"
	}
	for _, c := range []struct{ wide, narrow string }{
		{"", "nodeSelector: {stopped: 'true'}"},
		{"nodeSelector: {a: b}", "nodeSelector: {a: b, c: ''}"},
		{"", affinity(a)},
		{affinity(a), affinity(b + ", " + a)},
		{affinity(a, b), affinity(b)},
		{affinity(a), affinity(a) + ", nodeSelector: {a: b}"},
	} {
		assert.Equal(t, Change{}, comparePods(t, KindDaemonSet, c.wide, c.narrow), "%+v", c)
		assert.Equal(t, Change{Grows: true}, comparePods(t, KindDaemonSet, c.narrow, c.wide), "%+v", c)
		assert.Equal(t, Change{Rewrites: true}, comparePods(t, KindDeployment, c.wide, c.narrow), "%+v", c)
	}
	assert.Equal(t, Change{Grows: true}, comparePods(t, KindDaemonSet, "nodeSelector: {a: b}", "nodeSelector: {a: c}"))
	assert.Equal(t, Change{Rewrites: true}, comparePods(t, KindDaemonSet, "", "nodeSelector: {a: b}, hostname: c"))
}

func TestCompareUsesMemoryInProportion(t *testing.T) {
	for _, item := range []string{"{},", `{"name":"a"},`, `{"args":["a"]},`} {
		version := func(last string) []byte {
			items := strings.Repeat(item, 1500_000/len(item))
			return []byte(`{"kind":"DaemonSet","spec":{"template":{"spec":{"containers":[` + items + last + `]}}}}`)
		}
		before, after := version(`{"name":"a"}`), version(`{"name":"b"}`)
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		change, err := Compare(before, after)
		runtime.ReadMemStats(&end)
		require.NoError(t, err)
		assert.Equal(t, Change{Rewrites: true}, change)
		assert.Less(t, int(end.TotalAlloc-start.TotalAlloc), 3*(len(before)+len(after)), item)
	}
}
