// Package release_test tests what `make dist` and `make publish` produce, and the guides that install it.
// It builds for this machine's architecture only.
package release_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"runnergate.io/runnergate/e2e/sandbox/certmanager"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const platform = "linux/" + runtime.GOARCH

var (
	scratch string
	// gitea is both the forge and the registry.
	gitea *giteaserver.Server
	// front gives the registry TLS, so that the guides' commands need no further flags.
	front    *httptest.Server
	registry string // as HOST:PORT/acme
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	certmanager.Silence()
	if scratch, err = os.MkdirTemp("", "runnergate-release-test-"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if gitea, err = giteaserver.Start(giteaserver.Options{}); err != nil {
		return err
	}
	defer gitea.Close()
	backend, err := url.Parse(gitea.URL)
	if err != nil {
		return err
	}
	front = httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(backend)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	defer front.Close()
	registry = front.Listener.Addr().String() + "/acme"
	if err := errors.Join(gitea.CreateOrg("acme"), gitea.CreateRepo("acme/widgets"), setEnvironment()); err != nil {
		return err
	}
	if err := errors.Join(pushBaseImage(), login(front.Listener.Addr().String())); err != nil {
		return err
	}
	m.Run()
	return nil
}

// setEnvironment keeps every command away from the user's own logins and clusters.
func setEnvironment() error {
	helm, err := tools.Path("helm")
	if err != nil {
		return err
	}
	ca := filepath.Join(scratch, "registry-ca.crt")
	err = os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600)
	for name, value := range map[string]string{
		"PATH":          strings.Join([]string{unpacked(), filepath.Dir(helm), os.Getenv("PATH")}, ":"),
		"SSL_CERT_FILE": ca, "KUBECONFIG": filepath.Join(scratch, "none"), "DOCKER_CONFIG": scratch,
		"HELM_CONFIG_HOME": scratch, "HELM_CACHE_HOME": scratch, "HELM_DATA_HOME": scratch,
		"HELM_REGISTRY_CONFIG": filepath.Join(scratch, "logins.json"),
		"PLATFORMS":            platform, "BASE_IMAGE": registry + "/base:nonroot",
		"GOFLAGS": "", "MAKEFLAGS": "", // a static binary cannot have the race detector
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

func login(host string, flags ...string) error {
	// With an entry in the file, Helm does not put the login in the system's credential store.
	logins := os.Getenv("HELM_REGISTRY_CONFIG")
	if _, err := os.Stat(logins); err != nil {
		if err := os.WriteFile(logins, []byte(`{"auths": {"example.com": {}}}`), 0o600); err != nil {
			return err
		}
	}
	args := append([]string{"registry", "login", host, "--username", giteaserver.Admin, "--password-stdin"}, flags...)
	cmd := exec.Command("helm", args...)
	cmd.Stdin = strings.NewReader(gitea.Token)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("helm registry login: %w\n%s", err, output)
	}
	return nil
}

// shell runs commands in a directory, and stops at the first that fails.
func shell(dir, script string) (string, error) {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return string(output), err
}
