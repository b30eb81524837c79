package chart_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

// hooks returns the entries of both configurations, which share the fields that matter here.
func hooks(t *testing.T, all manifests) []admissionv1.MutatingWebhook {
	t.Helper()
	return slices.Concat(
		decode[admissionv1.MutatingWebhookConfiguration](t, all, "MutatingWebhookConfiguration/runnergate").Webhooks,
		decode[admissionv1.MutatingWebhookConfiguration](t, all, "ValidatingWebhookConfiguration/runnergate").Webhooks,
	)
}

func TestOnlyTheEnforcingPodMutatorFailsClosed(t *testing.T) {
	for values, want := range map[string][]string{"": {"pods.enforce.runnergate.io"}, "mode: audit": nil} {
		var closed []string
		for _, hook := range hooks(t, render(t, values)) {
			if *hook.FailurePolicy != admissionv1.Ignore {
				closed = append(closed, hook.Name)
			}
		}
		assert.Equal(t, want, closed, values)
	}
}

func TestNoHookReachesItsOwnNamespace(t *testing.T) {
	for _, hook := range hooks(t, render(t, "", "--namespace=123")) {
		assert.Equal(t, "123", hook.ClientConfig.Service.Namespace)
		assert.Equal(t, []string{"kube-system", "123"}, hook.NamespaceSelector.MatchExpressions[1].Values, hook.Name)
		assert.Empty(t, hook.ClientConfig.CABundle, "re-applying would overwrite the injected bundle")
	}
}

func TestOnlyARepairInForceAddsARightToDelete(t *testing.T) {
	const both = "watch: {repairs: [stuck-runner-pods, failed-ephemeral-runners]}"
	for values, want := range map[string][]string{
		"":                                      nil,
		"watch: {repairs: [Stuck-Runner-Pods]}": {"pods"},
		"watch: {repairs: [failed-ephemeral-runners]}": {"ephemeralrunners"},
		both:                   {"pods", "ephemeralrunners"},
		both + "\nmode: audit": nil,
	} {
		var deletable []string
		for _, rule := range decode[rbacv1.ClusterRole](t, render(t, values), "ClusterRole/runnergate").Rules {
			ownReport := slices.Equal(rule.Resources, []string{"reports"}) &&
				slices.Equal(rule.ResourceNames, []string{"runnergate"})
			if slices.Contains(rule.Verbs, "delete") && !ownReport {
				deletable = append(deletable, rule.Resources...)
			}
		}
		assert.Equal(t, want, deletable, values)
	}
}

func TestAnOwnIssuerReplacesTheCA(t *testing.T) {
	all := render(t, "tls: {issuerRef: {name: internal, kind: ClusterIssuer}}")
	issuer := decode[cmapi.Certificate](t, all, "Certificate/runnergate").Spec.IssuerRef
	assert.Equal(t, "ClusterIssuer/internal", issuer.Kind+"/"+issuer.Name)
	assert.NotContains(t, all, "Certificate/runnergate-ca")
	assert.NotContains(t, all, "Issuer/runnergate-selfsigned")
}

func TestAnOwnSecretNeedsNoCertManager(t *testing.T) {
	const pem = "-----BEGIN CERTIFICATE-----"
	all := render(t, "tls: {secretName: mine, caBundle: '"+pem+"'}")
	for name, document := range all {
		assert.NotContains(t, document, "cert-manager.io", name)
	}
	for _, hook := range hooks(t, all) {
		assert.Equal(t, pem, string(hook.ClientConfig.CABundle), hook.Name)
	}
	assert.Equal(t, "mine", volume(t, all, "tls").Secret.SecretName)
}

func TestTheUsualKeysReachThePod(t *testing.T) {
	all := render(t, `
commonLabels: {team: ci, app.kubernetes.io/name: other}
podLabels: {tier: gate}
podAnnotations: {note: text}
hostNetwork: true
ports: {webhook: 10260}
imagePullSecrets: [{name: pull}]
priorityClassName: high
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
resources: {limits: {memory: 1Gi}}
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy:3128"}]
extraVolumes: [{name: vault, emptyDir: {}}]
extraVolumeMounts: [{name: vault, mountPath: /vault}]
podDisruptionBudget: {enabled: false}
`)
	pod := podTemplate(t, all)
	assert.Subset(t, pod.Labels, map[string]string{"team": "ci", "tier": "gate", "app.kubernetes.io/name": "runnergate"})
	assert.Equal(t, "text", pod.Annotations["note"])
	assert.True(t, pod.Spec.HostNetwork)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "pull"}}, pod.Spec.ImagePullSecrets)
	assert.Equal(t, "high", pod.Spec.PriorityClassName)
	assert.Equal(t, "system", pod.Spec.NodeSelector["pool"])
	assert.Len(t, pod.Spec.Tolerations, 1)
	assert.NotNil(t, pod.Spec.Affinity)
	assert.Equal(t, "rack", pod.Spec.TopologySpreadConstraints[0].TopologyKey)
	assert.NotNil(t, volume(t, all, "vault").EmptyDir)
	assert.NotContains(t, all, "PodDisruptionBudget/runnergate")

	container := pod.Spec.Containers[0]
	assert.Contains(t, container.Args, "--webhook-address=:10260")
	assert.Contains(t, container.Ports, corev1.ContainerPort{Name: "webhook", ContainerPort: 10260})
	assert.Contains(t, container.VolumeMounts, corev1.VolumeMount{Name: "vault", MountPath: "/vault"})
	assert.Equal(t, "HTTPS_PROXY", container.Env[0].Name)
	assert.Equal(t, "1Gi", container.Resources.Limits.Memory().String())
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	all := render(t, "prometheusRule: {enabled: true}\nserviceMonitor: {enabled: true}")
	assert.Contains(t, all["ServiceMonitor/runnergate"], "honorLabels: true", "or a finding's namespace label is renamed")

	var rule struct{ Spec json.RawMessage }
	require.NoError(t, yaml.Unmarshal([]byte(all["PrometheusRule/runnergate"]), &rule))
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), rule.Spec, 0o600))
	assert.Contains(t, run(t, "promtool", "test", "rules", filepath.Join(dir, "alerts_test.yaml")), "SUCCESS")
}
