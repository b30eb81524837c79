package certs_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/certs"
)

var (
	firstExpiry  = time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	secondExpiry = firstExpiry.AddDate(0, 3, 0)
)

func keyPair(t *testing.T, expiry time.Time) (certificate, key []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: expiry}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

// mount updates dir as the kubelet updates a Secret volume: it swaps one
// symbolic link and removes the old files, and never writes to them.
func mount(t *testing.T, dir string, certificate, key []byte) {
	t.Helper()
	data := filepath.Join(dir, "..data")
	old, noOld := os.Readlink(data)
	version := t.TempDir()
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key} {
		require.NoError(t, os.WriteFile(filepath.Join(version, name), content, 0o600))
		if noOld != nil {
			require.NoError(t, os.Symlink(filepath.Join(data, name), filepath.Join(dir, name)))
		}
	}
	require.NoError(t, os.Symlink(version, data+"_tmp"))
	require.NoError(t, os.Rename(data+"_tmp", data))
	require.NoError(t, os.RemoveAll(old))
}

func started(t *testing.T) (watcher *certs.Watcher, dir string) {
	t.Helper()
	dir = t.TempDir()
	certificate, key := keyPair(t, firstExpiry)
	mount(t, dir, certificate, key)
	watcher, err := certs.NewWatcher(dir)
	require.NoError(t, err)
	done := make(chan error, 1)
	go func() { done <- watcher.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	return watcher, dir
}

// serves reports whether both the certificate and the gauge show that expiry.
func serves(t *testing.T, watcher *certs.Watcher, expiry time.Time) bool {
	t.Helper()
	certificate, err := watcher.GetCertificate(nil)
	require.NoError(t, err)
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(watcher))
	families, err := registry.Gather()
	require.NoError(t, err)
	require.Len(t, families, 1)
	require.Equal(t, "runnergate_certificate_expiry_timestamp_seconds", families[0].GetName())
	gauge := families[0].GetMetric()[0].GetGauge().GetValue()
	return certificate.Leaf.NotAfter.Equal(expiry) && int64(gauge) == expiry.Unix()
}

func TestWatcherFollowsASecretVolumeOnEveryReplica(t *testing.T) {
	t.Parallel()
	watcher, dir := started(t)
	require.False(t, watcher.NeedLeaderElection())
	require.True(t, serves(t, watcher, firstExpiry))

	certificate, key := keyPair(t, secondExpiry)
	mount(t, dir, certificate, key)
	require.Eventually(t, func() bool { return serves(t, watcher, secondExpiry) }, time.Minute, 20*time.Millisecond)
}

func TestWatcherKeepsTheLastGoodPair(t *testing.T) {
	t.Parallel()
	watcher, dir := started(t)
	certificate, key := keyPair(t, secondExpiry)
	_, otherKey := keyPair(t, secondExpiry)

	mount(t, dir, certificate, otherKey)
	require.Never(t, func() bool { return !serves(t, watcher, firstExpiry) }, time.Second, 50*time.Millisecond)

	mount(t, dir, certificate, key)
	require.Eventually(t, func() bool { return serves(t, watcher, secondExpiry) }, time.Minute, 20*time.Millisecond)
}

func TestNewWatcherNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := certs.NewWatcher(dir)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, filepath.Join(dir, "tls.crt"))

	certificate, _ := keyPair(t, firstExpiry)
	_, otherKey := keyPair(t, firstExpiry)
	mount(t, dir, certificate, otherKey)
	_, err = certs.NewWatcher(dir)
	require.ErrorContains(t, err, "private key does not match")
}
