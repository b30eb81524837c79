package controlplane

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport:
        uds: {udsName: %q}
`

// Proxy stands in for the cluster's network. The API server hands it every
// connection to a cluster address, so none goes out on the host's network: the
// proxy dials only the backends that it was given.
type Proxy struct {
	configFile string
	server     *http.Server
	routes     sync.Map // cluster address to its backends
	turn       atomic.Uint64
}

func startProxy(dir string) (*Proxy, error) {
	socket := filepath.Join(dir, "egress.sock")
	p := &Proxy{configFile: filepath.Join(dir, "egress.yaml")}
	if err := os.WriteFile(p.configFile, fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.connect)}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// Route shares new connections to a Service's "clusterIP:port" between local
// backends, passing over those that are not listening. Open connections stay.
func (p *Proxy) Route(service string, backends ...string) { p.routes.Store(service, backends) }

func (p *Proxy) connect(w http.ResponseWriter, r *http.Request) {
	backend := p.dial(r.Host)
	if backend == nil {
		http.Error(w, "no endpoints available", http.StatusServiceUnavailable)
		return
	}
	defer backend.Close()
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	if _, err := io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(backend, caller)
		backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}

func (p *Proxy) dial(service string) net.Conn {
	route, _ := p.routes.Load(service)
	backends, _ := route.([]string)
	first := int(p.turn.Add(1))
	for i := range backends {
		if conn, err := net.Dial("tcp", backends[(first+i)%len(backends)]); err == nil {
			return conn
		}
	}
	return nil
}

func (p *Proxy) close() { p.server.Close() }
