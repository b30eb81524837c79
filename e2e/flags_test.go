package e2e_test

import (
	"crypto/tls"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
)

// startBeside runs a serve command that gets no reviews from the API server.
func (s stack) startBeside(t *testing.T, program string, args ...string) *sandbox.Replica {
	t.Helper()
	replica, err := s.StartReplica(t.Context(), program, args...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, replica.Stop()) })
	return replica
}

func TestWithAClientCAOnlyItsCertificatesReachTheWebhook(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	trusted, err := tls.X509KeyPair(ns.ControlPlane.Config.CertData, ns.ControlPlane.Config.KeyData)
	require.NoError(t, err)
	other, err := tls.LoadX509KeyPair(filepath.Join(ns.CertDir, "tls.crt"), filepath.Join(ns.CertDir, "tls.key"))
	require.NoError(t, err)
	// The kubeconfig's CA signs the API server's own certificate, so the client's is trusted directly.
	authority, err := ns.WriteFile("client-ca.crt", string(ns.ControlPlane.Config.CertData))
	require.NoError(t, err)
	replica := ns.startBeside(t, ns.Binary, "serve", "--client-ca="+authority)
	_, err = replica.Metrics(t.Context())
	require.NoError(t, err, "the other ports need no certificate")

	pod := giteaRunner("runner", ns.repository(t)).pod()
	pod.Namespace = ns.name
	review := func(certificate *tls.Certificate) error {
		reviewer, err := ns.NewReviewer()
		require.NoError(t, err)
		defer reviewer.CloseIdleConnections()
		reviewer.Transport.(*http.Transport).TLSClientConfig.GetClientCertificate =
			func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
		_, err = reviewer.Review(t.Context(), replica, "/mutate/enforce", pod)
		return err
	}
	require.Error(t, review(&tls.Certificate{}))
	require.Error(t, review(&other))
	ns.assertNoTokenSecret()
	require.NoError(t, review(&trusted))
	assert.NotEmpty(t, ns.get("secret/"+sandbox.TokenSecret, ".data"))
}

func TestAClientCAThatCannotBeReadStopsTheServer(t *testing.T) {
	t.Parallel()
	s := shared(t)
	result := s.Run(t.Context(), "", s.Binary, "serve", "--config", s.ConfigFile, "--cert-dir", s.CertDir,
		"--client-ca", s.ConfigFile, "--webhook-address=127.0.0.1:1", "--metrics-address=0", "--health-address=0")
	assert.Equal(t, 2, result.ExitCode)
	assert.Contains(t, result.Stderr, "error: --client-ca: ")
}

func TestScanCanImpersonateAnotherUser(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	scan := []string{"scan", "-n", ns.name, "--as=nobody"}
	refused := ns.Run(t.Context(), "", ns.Binary, scan...)
	assert.Equal(t, 2, refused.ExitCode)
	assert.Contains(t, refused.Stderr, "you may not list")
	assert.NoError(t, ns.Run(t.Context(), "", ns.Binary, append(scan, "--as-group=system:masters")...).Err)
}
