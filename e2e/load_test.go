package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
)

func TestTheCertificateIsReissuedUnderLoadWithNoFailedCall(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{Replicas: 2})
	load := startLoad(s.namespace(t, "ci", enforce))

	for range 2 {
		old := s.issuedCertificate(t)
		require.NoError(t, s.Kubectl(t.Context(), "", "-n", sandbox.Namespace, "delete", "secret", "runnergate-tls").Err)
		issued := s.issuedCertificate(t)
		require.NotEqual(t, old, issued)
		for _, replica := range s.Replicas() {
			eventually(t, func(c *assert.CollectT) { assert.NoError(c, serves(replica, issued)) })
		}
		load.awaitMore()
	}
	load.assertNoFailure()

	// On new connections too, the API server accepts the new certificate.
	require.NoError(t, s.Roll(t.Context()))
	startLoad(s.namespace(t, "ci", enforce)).assertNoFailure()
}

// The API server keeps its connections to a replica that has left the Service,
// and does not retry a review on one that is closed under it.
func TestReplicasAreReplacedUnderLoadWithNoFailedCall(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	load := startLoad(s.namespace(t, "ci", enforce))
	for range 5 {
		require.NoError(t, s.Roll(t.Context()))
		load.awaitMore()
	}
	load.assertNoFailure()
}

func (s stack) issuedCertificate(t *testing.T) []byte {
	t.Helper()
	var secret corev1.Secret
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, s.Client.Get(t.Context(), client.ObjectKey{Namespace: sandbox.Namespace, Name: "runnergate-tls"},
			&secret))
	})
	return secret.Data[corev1.TLSCertKey]
}

// serves completes a TLS handshake, trusting that one certificate alone.
func serves(replica *sandbox.Replica, certificate []byte) error {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	conn, err := tls.Dial("tcp", replica.WebhookAddress,
		&tls.Config{RootCAs: trusted, ServerName: "runnergate.runnergate-system.svc"})
	if err != nil {
		return err
	}
	return conn.Close()
}

// load is a steady stream of pods, each of which passes both stages and must get its reference.
type load struct {
	t     *testing.T
	calls atomic.Int64
	// assertNoFailure ends the stream. It also counts the failures that a hook let through.
	assertNoFailure func()
}

func startLoad(ns space) *load {
	ctx, cancel := context.WithCancel(ns.t.Context())
	var callers errgroup.Group
	const failedOpen = "apiserver_admission_webhook_fail_open_count"
	before := ns.apiServerCount(ns.t, failedOpen)
	l := &load{t: ns.t, assertNoFailure: func() {
		cancel()
		require.NoError(ns.t, callers.Wait())
		assert.Zero(ns.t, ns.apiServerCount(ns.t, failedOpen)-before, "calls that failed open")
	}}
	for range 4 {
		callers.Go(func() (failed error) {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				pod := giteaRunner("load", "acme/widgets").pod()
				pod.Namespace = ns.name
				err := ns.Client.Create(ns.t.Context(), pod, client.DryRunAll)
				if err == nil && len(sandbox.Injections(&pod.Spec)) == 0 {
					err = errors.New("a pod was admitted without a token")
				}
				failed = errors.Join(failed, err)
				l.calls.Add(1)
			}
			return failed
		})
	}
	l.awaitMore()
	return l
}

func (l *load) awaitMore() {
	want := l.calls.Load() + 100
	eventually(l.t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, l.calls.Load(), want) })
}
