package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"sync"
	"time"

	"runnergate.io/runnergate/internal/forge"
)

const (
	maxIdleConnections = 32
	maxHeaderBytes     = 64 << 10
)

// Network returns connections that trust the system's authorities and those in
// caPEM, which may be empty.
func Network(caPEM string) (*http.Transport, error) {
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.MaxIdleConnsPerHost = maxIdleConnections
	network.MaxResponseHeaderBytes = maxHeaderBytes
	// Without pings, every call would go on using a shared connection that has died.
	network.HTTP2 = &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: forge.Deadline}
	if caPEM == "" {
		return network, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM([]byte(caPEM)) {
		return nil, errors.New("it holds no PEM certificate")
	}
	network.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return network, nil
}

// ReloadingNetwork is Network with the authorities that a file holds at each request. A nil file adds none.
func ReloadingNetwork(caFile File) (http.RoundTripper, error) {
	if caFile == nil {
		return Network("")
	}
	r := &reloading{file: caFile}
	_, err := r.current()
	return r, err
}

type reloading struct {
	file File

	mu      sync.Mutex
	pem     string
	network *http.Transport
}

func (r *reloading) RoundTrip(request *http.Request) (*http.Response, error) {
	network, err := r.current()
	if err != nil {
		return nil, forge.Errorf(forge.Untrusted, "the forge's caFile cannot be read, or holds no certificate")
	}
	return network.RoundTrip(request)
}

func (r *reloading) current() (*http.Transport, error) {
	pem, err := r.file.Text()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if pem == r.pem {
		return r.network, nil
	}
	network, err := Network(pem)
	if err != nil {
		return nil, err
	}
	if r.network != nil {
		r.network.CloseIdleConnections()
	}
	r.pem, r.network = pem, network
	return network, nil
}
