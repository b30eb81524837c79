package files

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/testbed/tools"
)

const (
	claim = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: state}
spec: {accessModes: [ReadWriteMany]}
`
	pod = `apiVersion: v1
kind: Pod
metadata:
  name: ci
spec:
  containers:
    - name: runner
      image: gitea/act_runner # here
`
	claimJSON = `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "state"}, ` +
		`"spec": {"accessModes": ["ReadWriteMany"]}}` + "\n"
	podJSON = `{
	"apiVersion": "v1", "kind": "Pod",
	"metadata": {"name": "ci", "annotations": {"note": "\ud83d a\/b"}},
	"spec": {"containers": [{
		"name": "runner",
		"image": "gitea/act_runner"
	}]}
}
`
	both  = claim + "---\n" + pod
	image = "spec.containers[0].image"
)

func read(text string) *Set {
	decoded, err := ReadText(strings.NewReader(text))
	if err != nil {
		return &Set{Problems: []error{err}}
	}
	set := Parse(Stdin, decoded)
	set.Place(&Root{}, "ci")
	NewIndex().Add(set)
	return set
}

func lineOf(o *Object, field string) int {
	o.Locate([]string{field})
	_, line := o.Position(field)
	return line
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func item(text string) string { return "-" + indent(text)[1:] }

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(both, "\n", "\r\n")
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"plain":              {both, 13},
		"CRLF":               {crlf, 13},
		"byte-order mark":    {"\uFEFF" + crlf, 13},
		"joined with cat":    {"\uFEFF" + claim + "---\n\uFEFF" + pod, 13},
		"UTF-16":             {utf16(t, unicode.LittleEndian, crlf), 13},
		"UTF-16, big-endian": {utf16(t, unicode.BigEndian, both), 13},
		"accents":            {"# café ☕\n" + both, 14},
		"Latin-1":            {"# caf\xe9\n" + both, 14},
		"empty documents":    {"---\n# Source: a.yaml\n---\nnull\n---\n" + both + "---\n\n", 18},
		"marked ends":        {claim + "...\n%YAML 1.1\n--- # the runner\n" + pod + "...\n", 15},
		"indented":           {claim + "---\n" + indent(pod), 13},
		"repeated key":       {strings.Replace(both, "- name: runner", "- image: other\n      name: runner", 1), 14},
		"placeholder":        {both + "  terminationGracePeriodSeconds: ${GRACE}\n", 13},
		"List":               {"apiVersion: v1\nkind: List\nitems:\n" + item(claim) + item(pod), 15},
		"merged anchor": {claim + "---\napiVersion: v1\nkind: Pod\nx: &base\n  image: gitea/act_runner\n" +
			"metadata: {name: ci}\nspec:\n  containers:\n    - <<: *base\n      name: runner\n", 9},
		"JSON":                {claimJSON + "\n" + podJSON, 8},
		"JSON in UTF-16":      {utf16(t, unicode.LittleEndian, claimJSON+podJSON), 7},
		"JSON between dashes": {claimJSON + "---\n" + strings.Replace(podJSON, `\ud83d a\/b`, "", 1), 8},
		"JSON List":           {`{"apiVersion": "v1", "kind": "List", "items": [` + claimJSON + "," + podJSON + "]}", 7},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, "persistentvolumeclaim/state\npod/ci\n", kubectlReads(t, c.text))
			set := read(c.text)
			require.Empty(t, set.Problems)
			require.Len(t, set.Objects, 2)
			assert.True(t, set.Objects[1].IsRunner())
			assert.Equal(t, c.line, lineOf(set.Objects[1], image))
			modes := set.Objects[1].Claim("state").Spec.AccessModes
			assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, modes)
		})
	}
}

func kubectlReads(t *testing.T, text string) string {
	t.Helper()
	kubectl, err := tools.Path("kubectl")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), kubectl,
		"label", "--local", "--kubeconfig", os.DevNull, "-f", "-", "-o", "name", "a=b")
	cmd.Stdin = strings.NewReader(text)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func TestCarriageReturnsAloneHideNoDocument(t *testing.T) {
	set := read(strings.ReplaceAll(both, "\n", "\r"))
	require.Len(t, set.Objects, 2)
	assert.Equal(t, 13, lineOf(set.Objects[1], image))
}

func TestAMissingFieldIsPlacedAtWhatHoldsIt(t *testing.T) {
	o := read(both).Objects[1]
	assert.Equal(t, 8, lineOf(o, "metadata.annotations[runnergate.io/scope]"))
	assert.Equal(t, 12, lineOf(o, "spec.containers[0].env[2]"))
}

func TestBrokenInputNamesItsLineAndTheRestIsRead(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n\tb: 2\n": "7: broken YAML: found a tab character that violates indentation " +
			"(indent with spaces, not tabs)",
		"a:\u00a01\nb: 2\n": "7: broken YAML: mapping values are not allowed in this context " +
			"(there is a no-break space",
		"a:\n  - b: 1\n   c: 2\n":           "8: broken YAML: did not find expected '-' indicator",
		"a: 1\n- b\n":                       "7: broken YAML: did not find expected key",
		"a: 1\nb: 'open\nc: 3\nd: 4\n":      "7: broken YAML: found unexpected end of stream",
		"a: 1\nb\nc: 3\n":                   "7: broken YAML: could not find expected ':'",
		"a: 1\nb: \x1b\n":                   "7: broken YAML: control characters",
		"a: 1\nb: *nothing\n":               "7: broken YAML: an alias has no anchor",
		"a: 1\nb: {{ .Values.b }}\n":        "7: a key or value has no JSON form",
		"  a: 1\n" + pod:                    "7: broken YAML: did not find expected <document start>",
		"{\"a\": 1,\n\"b\": 2,,\n}":         "7: broken YAML: did not find expected node content",
		claimJSON + podJSON[:60]:            "9: broken JSON",
		"apiVersion: v1\n":                  "6: this is not a Kubernetes object: it has no kind",
		"apiVersion: v1\nkind: pod\n":       "7: no cluster serves this type: write apiVersion: v1 and kind: Pod",
		"apiVersion: v1\nkind: Pod.\n":      "7: a kind is made of",
		pod + "      env: {TOKEN: value}\n": `14: field "spec.containers.0.env" has a value of the wrong type`,
	} {
		set := read(claim + "---\n" + text + "\n---\n" + pod)
		require.ErrorContains(t, errors.Join(set.Problems...), "stdin:"+want, text)
		assert.True(t, set.Objects[len(set.Objects)-1].IsRunner(), text)
	}
}

func TestAMisspeltTypeIsAnError(t *testing.T) {
	for written, want := range map[string]string{
		"v1, kind: configmap":             "v1 and kind: ConfigMap",
		"apps/v1, kind: ConfigMap":        "v1 and kind: ConfigMap",
		"V1, kind: Secret":                "v1 and kind: Secret",
		"v1, kind: secret":                "v1 and kind: Secret",
		"v1, kind: persistentVolumeClaim": "v1 and kind: PersistentVolumeClaim",
		"apps, kind: Deployment":          "apps/v1 and kind: Deployment",

		"autoscaling/v2, kind: horizontalpodautoscaler":     "autoscaling/v2 and kind: HorizontalPodAutoscaler",
		"keda.sh/v1alpha1, kind: Scaledobject":              "keda.sh/v1alpha1 and kind: ScaledObject",
		"external-secrets.io/v1beta1, kind: externalsecret": "external-secrets.io/v1beta1 and kind: ExternalSecret",
		"helm.toolkit.fluxcd.io/v2, kind: Helmrelease":      "helm.toolkit.fluxcd.io/v2 and kind: HelmRelease",
		"source.toolkit.fluxcd.io/v1, kind: OciRepository":  "source.toolkit.fluxcd.io/v1 and kind: OCIRepository",
	} {
		require.EqualError(t, errors.Join(read("{apiVersion: "+written+"}").Problems...),
			"stdin:1: no cluster serves this type: write apiVersion: "+want)
	}
	for _, written := range []string{"example.com/v1, kind: secret", "autoscaling/v1, kind: HorizontalPodAutoscaler"} {
		assert.Empty(t, read("{apiVersion: "+written+"}").Problems, written)
	}
}

func TestAClaimCountsOnlyInItsNamespace(t *testing.T) {
	set := read(strings.Replace(both, "name: ci", "name: ci\n  namespace: other", 1))
	assert.Nil(t, set.Objects[1].Claim("state"))
}

func TestSecretKeysComeFromWhatMakesTheSecret(t *testing.T) {
	const external = "external-secrets.io/v1, kind: ExternalSecret, metadata: {name: a}, spec: {target: {name: join"
	for maker, want := range map[string][]string{
		"v1, kind: Secret, metadata: {name: join}, data: {B: eA==}, stringData: {A: x}": {"A", "B"},
		"v1, kind: Secret, metadata: {name: join}, data: {A: 'ENC[x]'}, sops: {}":       {"A"},

		"bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: join}, spec: {encryptedData: {A: x}}": {"A"},

		external + "}, data: [{secretKey: A}]}":                           {"A"},
		external + ", template: {data: {B: x}}}, data: [{secretKey: A}]}": {"B"},
		external + "}, data: [{secretKey: A}], dataFrom: [{}]}":           nil,
	} {
		assert.Equal(t, want, read(pod + "---\n{apiVersion: " + maker + "}").Objects[0].SecretKeys("join"), maker)
	}
}

func TestWhatLooksLikeARunner(t *testing.T) {
	for text, want := range map[string]bool{
		"image: gitea/act_runner:{{ tag }}":                true,
		`{"repository":"code.forgejo.org/forgejo/runner"}`: true,
		"  - forgejo-runner register --token x":            true,
		`{"a":"b # c","image":"gitea/runner"}`:             true,
		"githubConfigUrl: x":                               true,
		"- name: GITEA_RUNNER_REGISTRATION_TOKEN":          true,
		"kind: RunnerDeployment":                           true,
		"chart: gha-runner-scale-set":                      true,
		"chart: gha-runner-scale-set-controller":           false,
		"# image: gitea/act_runner":                        false,
		"excludedNamespaces: [actions-runner-system]":      false,
		"image: gitlab/gitlab-runner:17":                   false,
	} {
		assert.Equal(t, want, LooksLikeRunner([]byte(text)), text)
	}
	for name, want := range map[string]bool{
		"ci-runner": true, "gitea-actions": true, "act_runner": true,
		"gitlab-runner": false, "actions-runner-controller": false, "roadrunner": false,
	} {
		assert.Equal(t, want, NamedLikeRunner(name), name)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		both, claimJSON + podJSON, "a: &a [*a]", "a: 'b\n", "{a: b}\n}", "\t", "a: b\u2028c\u2028\td: [",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range read(text).Objects {
			require.Positive(t, lineOf(o, image))
		}
	})
}
