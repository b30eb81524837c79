package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/process"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const opaPath = "/v0/data/runner/main"

// clientFor speaks HTTP/1.1 with keep-alive, as the API server does to a Service.
func clientFor(certDir string) (*http.Client, error) {
	roots, err := cert.NewPool(filepath.Join(certDir, "ca.crt"))
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, ServerName: sandbox.Name + "." + sandbox.Namespace + ".svc"},
		MaxIdleConnsPerHost: inFlight,
		DisableCompression:  true,
	}}, err
}

// startPeers gives both peers runnergate's own certificate, so that TLS costs each the same.
func (b *bench) startPeers(ctx context.Context) error {
	certDir, baseline := b.usual.CertDir, filepath.Join(b.usual.Dir, "baseline")
	if output, err := exec.CommandContext(ctx, "go", "build", "-C", filepath.Join(tools.Root(), "e2e"), "-o", baseline, "./cmd/baseline").CombinedOutput(); err != nil {
		return fmt.Errorf("build the baseline: %w\n%s", err, output)
	}
	opa, err := tools.Path("opa")
	if err != nil {
		return err
	}
	data, err := b.usual.WriteFile("data.json", fmt.Sprintf(`{"forge": {"url": %q, "authorization": %q},
		"tokens": {"acme/widgets": "an-example-token"}, "claims": {"ci": {"widgets-work": ["ReadWriteOnce"]}}}`, b.usual.Gitea.URL, "token "+b.usual.Gitea.Token))
	if err != nil {
		return err
	}
	b.baseline, err = b.startPeer(ctx, baseline, "/pod", func(port string) []string { return []string{"-port", port, "-cert-dir", certDir} })
	if err != nil {
		return err
	}
	b.opa, err = b.startPeer(ctx, opa, opaPath, func(port string) []string {
		return []string{
			"run", "--server", "--skip-version-check", "--log-level=error", "--addr=127.0.0.1:" + port,
			"--tls-cert-file=" + filepath.Join(certDir, "tls.crt"), "--tls-private-key-file=" + filepath.Join(certDir, "tls.key"),
			filepath.Join(tools.Root(), "e2e", "cmd", "bench", "runner.rego"), data,
		}
	})
	return err
}

func (b *bench) startPeer(ctx context.Context, program, podPath string, args func(port string) []string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	peer := &server{address: listener.Addr().String(), client: b.usual.server.client}
	listener.Close()
	_, port, _ := net.SplitHostPort(peer.address)
	running, err := process.Start(filepath.Join(b.usual.Dir, filepath.Base(program)+".log"), program, args(port)...)
	if err != nil {
		return nil, err
	}
	peer.pid, b.stops = running.Pid(), append(b.stops, running.Stop)
	return peer, sandbox.Await(ctx, program, func() error { return peer.send(ctx, podPath, podReview) })
}
