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

// Trusting is Network with the authorities in a file, which it follows as it
// changes. A nil file adds none.
func Trusting(caFile File) (http.RoundTripper, error) {
	if caFile == nil {
		return Network("")
	}
	t := &trusting{file: caFile}
	_, err := t.current()
	return t, err
}

type trusting struct {
	file File

	mu      sync.Mutex
	pem     string
	network *http.Transport
}

func (t *trusting) RoundTrip(request *http.Request) (*http.Response, error) {
	network, err := t.current()
	if err != nil {
		return nil, forge.Errorf(forge.Untrusted, "the forge's caFile cannot be read, or holds no certificate")
	}
	return network.RoundTrip(request)
}

func (t *trusting) current() (*http.Transport, error) {
	pem, err := t.file.Text()
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if pem == t.pem {
		return t.network, nil
	}
	network, err := Network(pem)
	if err != nil {
		return nil, err
	}
	if t.network != nil {
		t.network.CloseIdleConnections()
	}
	t.pem, t.network = pem, network
	return network, nil
}
