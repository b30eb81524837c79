// Package certs owns the webhook's serving certificate: it reloads the files,
// exports their expiry, and reads the state of the cert-manager objects behind them.
package certs

import (
	"fmt"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// Watcher serves the newest good key pair in a directory, and is a
// prometheus.Collector for the time at which that certificate expires.
// A pair that does not load, such as one that is half written, leaves the last good one in use.
type Watcher struct {
	prometheus.Collector
	*certwatcher.CertWatcher
}

// NewWatcher loads tls.crt and tls.key from dir, where a TLS Secret is mounted.
func NewWatcher(dir string) (*Watcher, error) {
	files, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("serving certificate in %s: %w", dir, err)
	}
	w := &Watcher{CertWatcher: files}
	w.Collector = prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "runnergate_certificate_expiry_timestamp_seconds",
		Help: "When the certificate that this replica serves expires, in Unix time.",
	}, w.expiry)
	return w, nil
}

func (w *Watcher) expiry() float64 {
	current, _ := w.GetCertificate(nil) // cannot fail once a pair has loaded
	return float64(current.Leaf.NotAfter.Unix())
}
