package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// apiServerCount adds up one of the API server's own counters.
func (s stack) apiServerCount(t *testing.T, name string) float64 {
	t.Helper()
	page := s.Kubectl(t.Context(), "", "get", "--raw=/metrics")
	require.NoError(t, page.Err)
	sum, err := sandbox.Sum(page.Stdout, name, nil)
	require.NoError(t, err)
	return sum
}

func TestAUsersOwnIssuerIsTrusted(t *testing.T) {
	t.Parallel()
	manifest, err := chart.Render("tls: {issuerRef: {name: mine}}")
	require.NoError(t, err)
	s := start(t, sandbox.Options{Manifest: manifest + `
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: mine, namespace: runnergate-system}
spec: {selfSigned: {}}
`})
	assertDenied(t, s.namespace(t, "ci", enforce).applyYAML(exampleFile(t, "orphaned-runner.yaml")), "scope-missing")
}

func TestItsAccountReachesOneOpaqueSecretInLabelledNamespaces(t *testing.T) {
	t.Parallel()
	s := shared(t)
	labelled, other := s.namespace(t, "ci", enforce), s.namespace(t, "ci", unlabelled)
	asServer := "--kubeconfig=" + s.ServerKubeconfig
	create := func(ns space, name string, secretType corev1.SecretType) error {
		secret := &corev1.Secret{Type: secretType}
		secret.Name, secret.Annotations = name, map[string]string{corev1.ServiceAccountNameKey: "default"}
		return ns.apply(secret, asServer, "--server-side", "--dry-run=server", "--validate=false").Err
	}
	eventually(t, func(c *assert.CollectT) { // the API server loads policies on a timer
		assert.ErrorContains(c, create(labelled, sandbox.TokenSecret, corev1.SecretTypeServiceAccountToken),
			"must be of type Opaque")
	})
	require.ErrorContains(t, create(other, sandbox.TokenSecret, corev1.SecretTypeOpaque),
		"belongs only in namespaces labelled")
	require.ErrorContains(t, create(labelled, "another", corev1.SecretTypeOpaque), "cannot patch")
	require.ErrorContains(t, labelled.kubectl(asServer, "get", "secrets").Err, "cannot list")
	require.ErrorContains(t, s.Kubectl(t.Context(), "", asServer, "get", "secret", "runnergate-ca").Err, "cannot get")
	require.NoError(t, create(labelled, sandbox.TokenSecret, corev1.SecretTypeOpaque))
	require.NoError(t, other.kubectl("create", "secret", "generic", "anyones", "--type=example.com/any").Err)
}

func TestMatchConditionsNeverFailOnBareObjects(t *testing.T) {
	t.Parallel()
	s := shared(t)
	for _, mode := range []string{enforce, audit} {
		ns := s.namespace(t, "ci", mode)
		bare, unlabelledRunner, owned := plainPod("bare").pod(), giteaRunner("runner",
			"acme/widgets").pod(), plainPod("owned").pod()
		bare.Labels, unlabelledRunner.Labels = nil, nil
		owned.OwnerReferences = controller("v1", "Node")
		owned.OwnerReferences[0].Controller = nil
		for _, object := range []client.Object{bare, unlabelledRunner, owned, plainPod("web").deployment()} {
			require.NoError(t, ns.apply(object, "--server-side").Err)
		}
		require.NoError(t, ns.applyYAML("{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {name: empty}}\n").Err)
		require.NoError(t, ns.kubectl("scale", "deployment/web", "--replicas=0").Err)
		require.NoError(t, ns.kubectl("scale", "deployment/web", "--replicas=1").Err)
	}
	assert.Positive(t, s.apiServerCount(t, "apiserver_admission_match_condition_exclusions_total"))
	assert.Zero(t, s.apiServerCount(t, "apiserver_admission_match_condition_evaluation_errors_total"))
}

func TestABadConfigNamesItsKeyAndNeverServes(t *testing.T) {
	t.Parallel()
	s := shared(t)
	for text, want := range map[string]string{
		"mdoe: audit":                 `unknown key "mdoe"`,
		"rules: {scope-mising: warn}": "did you mean scope-missing",
		"forges: [{name: a, type: gitea, url: '" + s.Gitea.URL + "', tokenFile: /no/such/file, " +
			"grants: [{namespaces: [a], scopes: [a]}]}]": "tokenFile",
	} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(file, []byte("apiVersion: runnergate.io/v1alpha1\nkind: Config\n"+text), 0o600))
		result := s.Run(t.Context(), "", s.Binary, "serve", "--config", file, "--cert-dir", s.CertDir,
			"--webhook-address=127.0.0.1:0", "--metrics-address=127.0.0.1:0", "--health-address=127.0.0.1:0")
		assert.Equal(t, 2, result.ExitCode, text)
		assert.Contains(t, result.Stderr, want)
	}
}

// The clone is of the last commit, and is gone before either binary runs.
func TestInstalledBinariesServeWithoutTheCheckout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	install := exec.CommandContext(t.Context(), "sh", "-ec", `
		git clone --quiet "file://$1" clone
		cd clone
		GOBIN="$2/go-install" go install ./cmd/runnergate
		GOFLAGS= make build
		mv bin "$2/make-build"
		cd ..
		rm -rf clone`, "sh", tools.Root(), dir)
	install.Dir = dir
	output, err := install.CombinedOutput()
	require.NoError(t, err, "%s", output)

	s := start(t, sandbox.Options{Binary: filepath.Join(dir, "make-build", "runnergate")})
	serving := func() {
		ns := s.namespace(t, "ci", enforce)
		assertAdmitted(t, ns.applyYAML(exampleFile(t, "runner.yaml")), "recreate-strategy")
		ns.awaitRegistration(ns.pod("widgets-runner"))
	}
	serving()
	s.Binary = filepath.Join(dir, "go-install", "runnergate")
	require.NoError(t, s.Roll(t.Context()))
	serving()
}
