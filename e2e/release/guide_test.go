package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const (
	installedConfig = `kubectl -n runnergate-system get configmap runnergate -o 'jsonpath={.data.config\.yaml}'`
	podImages       = `kubectl -n runnergate-system get pods -o 'jsonpath={.items[*].spec.containers[0].image}'`
)

func (s *site) upgrade() { s.run(section(s.t, "operations.md", "Upgrade").commands...) }

func TestTheHelmGuideWorksFromInstallToUninstall(t *testing.T) {
	s := newSite(t, map[string]string{}).withCertManager()
	require.NoError(t, sandbox.InstallOpenReports(t.Context(), s.ControlPlane))
	install := section(t, "install.md", "With Helm")
	s.write(install.files)
	s.run(install.commands...)
	s.assertServing("first")

	s.run(`echo 'watch: {interval: 1s}' >> values.yaml`)
	s.upgrade()
	assert.Contains(t, s.run(installedConfig), "interval: 1s")
	s.assertServing("second")
	require.NoError(t, sandbox.Await(t.Context(), "the Report", func() error {
		return s.try(section(t, "operations.md", "Reports").commands[0]).Err
	}))

	dependents := section(t, "operations.md", "Before you uninstall").commands[0]
	assert.Contains(t, s.run(dependents), "second")
	s.run("kubectl -n ci delete pods --all")
	assert.Empty(t, s.try(dependents).Stdout)
	s.run(section(t, "operations.md", "Uninstall").commands...)
	s.assertUninstalled()
	assert.Empty(t, s.run("kubectl get reports.openreports.io -A -o name"))
}

func TestTheHelmGuideWorksWithOnesOwnCertificate(t *testing.T) {
	s := newSite(t, map[string]string{})
	s.makeCertificate()
	install := section(t, "install.md", "With Helm")
	s.write(install.files)
	s.run(install.commands[0], section(t, "install.md", "The serving certificate").commands[0], install.commands[1])
	s.upgrade()
	s.assertServing("runner")
	s.run(section(t, "operations.md", "When it is down").commands[0])
	s.run(section(t, "operations.md", "Uninstall").commands[0])
	s.assertUninstalled()
}

func TestTheKustomizeGuideWorks(t *testing.T) {
	s := newSite(t, map[string]string{}).withCertManager()
	require.NoError(t, os.Symlink(tools.Root(), filepath.Join(s.dir, "..", "runnergate")))
	install := section(t, "install.md", "With kustomize")
	assert.Contains(t, install.files["config.yaml"], "preflightImage: "+registry+"/runnergate:"+version(t)+"\n")
	s.write(install.files)
	s.run(install.commands...)
	s.assertServing("runner")

	const instead = "kubectl delete -k . --ignore-not-found"
	assert.Contains(t, checkoutFile(t, "docs/operations.md"), "the second line is `"+instead+"`")
	uninstall := strings.Split(section(t, "operations.md", "Uninstall").commands[0], "\n")
	uninstall[1] = instead
	s.run(uninstall...)
	s.assertUninstalled()
}

// The first release's guide gave the CA of one's own certificate with --set-file, which an upgrade does not repeat.
func TestTheFirstReleaseUpgradesWithItsConfigAndSecretUnchanged(t *testing.T) {
	const commit, oldVersion = "f92347a", "0.1.0"
	old := t.TempDir()
	mustRun(t, old, "git -C '"+tools.Root()+"' archive "+commit+" | tar -x\ngo build -o runnergate ./cmd/runnergate")
	s := newSite(t, map[string]string{registry + "/runnergate:" + oldVersion: filepath.Join(old, "runnergate")})
	s.makeCertificate()
	s.write(map[string]string{"values.yaml": `
image: {repository: "` + registry + `/runnergate"}
tls: {secretName: mine}
rules: {token-literal: off}
watch: {interval: 1s, repairs: [stuck-runner-pods]}
forges:
  - name: home
    type: gitea
    url: ` + gitea.URL + `
    aliases: [http://gitea-http.gitea.svc:3000]
    tokenSecret: {name: forge-credential}
    grants: [{namespaces: [ci], scopes: [acme, "acme/*"]}]
`})
	s.run("kubectl create namespace runnergate-system",
		"kubectl -n runnergate-system create secret generic forge-credential --from-file=token=./token",
		"kubectl -n runnergate-system create secret tls mine --cert=tls.crt --key=tls.key",
		"helm install runnergate "+old+"/manifests/chart -n runnergate-system -f values.yaml --wait "+
			"--set-file tls.caBundle=ca.crt")
	s.assertServing("before")
	const tokens = "kubectl -n ci get secret runnergate-tokens -o 'jsonpath={.metadata.uid} {.data}'"
	config, secret := s.run(installedConfig), s.run(tokens)

	s.upgrade()
	assert.NotContains(t, s.run(podImages), "/runnergate:"+oldVersion)
	assert.Contains(t, s.run(podImages), "/runnergate:"+version(t))
	assert.Equal(t, strings.Replace(config, "runnergate:"+oldVersion, "runnergate:"+version(t), 1), s.run(installedConfig))
	s.run("runnergate doctor")
	s.assertServing("after")
	assert.Equal(t, secret, s.run(tokens))

	s.run("sed -i 's/secretName: mine/secretName: another/' values.yaml")
	assert.ErrorContains(t, s.try(section(t, "operations.md", "Upgrade").commands[0]).Err,
		"secretName and caBundle go together", "the installed CA may not have signed another Secret's certificate")
}
