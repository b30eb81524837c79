package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

func TestAnAuditNamespaceOnlyGetsWarnings(t *testing.T) {
	t.Parallel()
	assertOnlyWarns(shared(t).namespace(t, "ci", audit))
}

// This install also brings its own certificate, so that cert-manager has no part in it.
func TestAnAuditInstallOnlyWarnsEvenWhereLabelsSayEnforce(t *testing.T) {
	t.Parallel()
	chain, key, err := cert.GenerateSelfSignedCertKey("runnergate.runnergate-system.svc", nil, nil)
	require.NoError(t, err)
	secret, err := yaml.Marshal(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "mine"},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	})
	require.NoError(t, err)
	manifest, err := chart.Render("{mode: audit, tls: {secretName: mine}}", "--set-literal=tls.caBundle="+string(chain))
	require.NoError(t, err)

	s := start(t, sandbox.Options{Manifest: manifest + "\n---\n" + string(secret)})
	require.Equal(t, config.Audit, s.Config.Mode)
	ns := s.namespace(t, "ci", enforce)
	assertOnlyWarns(ns)

	s.CrashReplica(s.Replicas()[0])
	assertAdmitted(t, ns.apply(giteaRunner("unserved", "acme/widgets").pod()))
}

// assertOnlyWarns triggers each core rule, and expects no denial or change but a warning, an Event and a count.
func assertOnlyWarns(ns space) {
	t := ns.t
	count := func(rule string) float64 {
		return ns.metric(t, "runnergate_findings_total", sandbox.Labels{"rule": rule, "mode": audit})
	}
	before := map[string]float64{}
	objectOf := map[string]string{
		"recreate-strategy": "widgets-runner", "registration-token": "bare", "scope-missing": "orphan", "claim-reuse": "data",
	}
	for rule := range objectOf {
		before[rule] = count(rule)
	}

	assertAdmitted(t, ns.applyYAML(exampleFile(t, "runner.yaml")), "recreate-strategy")
	assert.Equal(t, "RollingUpdate", ns.get("deployment/widgets-runner", ".spec.strategy.type"))
	assert.Empty(t, sandbox.Injections(&ns.pod("widgets-runner").Spec))

	assertAdmitted(t, ns.apply(giteaRunner("bare", "acme/widgets").pod()), "registration-token")
	assert.Empty(t, ns.pod("bare").Spec.Containers[0].Env)
	ns.assertNoTokenSecret()

	assertAdmitted(t, ns.apply(giteaRunner("orphan", "acme/nothing").deployment()), "scope-missing")

	ns.strand("data", corev1.PersistentVolumeReclaimRetain)
	assertAdmitted(t, ns.apply(claim("data")), "claim-reuse")

	for rule, object := range objectOf {
		ns.awaitEvent(object, rule+":")
		assert.Greater(t, count(rule), before[rule], rule)
	}
	assert.GreaterOrEqual(t, ns.metric(t, "runnergate_admissions_total",
		sandbox.Labels{"mode": audit, "result": "would-deny"}), 2.0)
	assert.Zero(t, ns.metric(t, "runnergate_admissions_total", sandbox.Labels{"mode": audit, "result": "denied"}))
}
