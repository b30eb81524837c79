package e2e_test

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

func TestDoctorOnANewInstall(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	s.doctorInstall(t).shell("kubectl create namespace ci; kubectl label namespace ci runnergate.io/mode=enforce")
	s.doctorInstall(t).restore()

	t.Run("it waits for the CA bundle and the endpoints", func(t *testing.T) {
		p := s.doctorInstall(t)
		p.distrust()
		p.setEndpoints(false, false)
		done := make(chan controlplane.Result, 1)
		go func() { done <- p.Run(t.Context(), "", p.Binary, "doctor") }()
		time.Sleep(3 * time.Second)
		p.install(fmt.Sprintf(forgeValues, "gitea", p.Gitea.URL))
		p.setEndpoints(true, true)
		result := <-done
		assert.Zero(t, result.ExitCode, result.Stdout)
	})

	t.Run("a wrong CA bundle is not blamed on firewalls", func(t *testing.T) {
		p := s.doctorInstall(t)
		p.distrust()
		assert.NotContains(t, p.expect(1, nil, "FAIL round-trip .*x509.*\n fix: .*ca-bundle").Stdout, "firewall")
		p.restore()
	})

	t.Run("a full Secret quota", func(t *testing.T) {
		p := s.doctorInstall(t)
		for i, resource := range []string{"secrets", "count/secrets"} {
			p.shell(`kubectl create namespace full%[1]d
				kubectl -n full%[1]d create quota q --hard %[2]s=1
				kubectl -n full%[1]d patch quota q --subresource status --type merge \
					-p '{"status": {"hard": {"%[2]s": "1"}, "used": {"%[2]s": "1"}}}'`, i, resource)
		}
		p.expect(0, nil, "ok quota")
		p.shell("kubectl label namespace full0 full1 runnergate.io/mode=enforce")
		p.expect(1, nil, "FAIL quota namespace full0 .*\n fix: raise secrets",
			"FAIL quota namespace full1 .*\n fix: raise count/secrets")
		p.shell(`kubectl label namespace full0 full1 runnergate.io/mode=audit --overwrite
			kubectl -n ci create secret generic runnergate-tokens
			kubectl -n ci create quota q --hard secrets=1
			kubectl -n ci patch quota q --subresource status --type merge \
				-p '{"status": {"hard": {"secrets": "1"}, "used": {"secrets": "1"}}}'`)
		p.expect(0, nil, "ok quota")
	})
}

// distrust gives the hook that fails closed a CA bundle that does not match the certificate.
func (p doctorInstall) distrust() {
	otherCA, _, err := certutil.GenerateSelfSignedCertKey("other", nil, nil)
	require.NoError(p.t, err)
	p.shell(`kubectl annotate mutatingwebhookconfiguration runnergate cert-manager.io/inject-ca-from-
		kubectl patch mutatingwebhookconfiguration runnergate -p \
			'{"webhooks": [{"name": "pods.enforce.runnergate.io", "clientConfig": {"caBundle": "%s"}}]}'`,
		base64.StdEncoding.EncodeToString(otherCA))
}
