package e2e_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

const forgeValues = `
forges:
  - name: gitea
    type: %s
    url: %s
    tokenSecret: {name: forge}
    grants: [{namespaces: [ci], scopes: ["acme/*"]}]
`

// endpoints stands in for the EndpointSlice controller. The sandbox routes the Service itself, so nothing dials these.
const endpoints = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: runnergate, labels: {kubernetes.io/service-name: runnergate}}
addressType: IPv4
endpoints:
  - {addresses: [192.0.2.1], conditions: {ready: %t}}
  - {addresses: [192.0.2.2], conditions: {ready: %t}}
`

// doctorInstall is an install that each subtest breaks in one way, and then restores.
type doctorInstall struct{ space }

func (s stack) doctorInstall(t *testing.T) doctorInstall {
	return doctorInstall{space{s, t, sandbox.Namespace}}
}

func (p doctorInstall) shell(script string, args ...any) {
	p.t.Helper()
	require.NoError(p.t, p.Shell(p.t.Context(), fmt.Sprintf(script, args...)).Err)
}

// install applies the chart. Only doctor reads its configuration, since the sandbox's server has a file of its own.
func (p doctorInstall) install(values string) {
	p.t.Helper()
	manifests, err := chart.Render(values)
	require.NoError(p.t, err)
	require.NoError(p.t, p.applyYAML(manifests, "--server-side", "--force-conflicts").Err)
}

func (p doctorInstall) setCredential(token string) {
	p.t.Helper()
	p.shell("kubectl -n %s create secret generic forge --from-literal=token=%s --dry-run=client -o yaml | "+
		"kubectl apply -f -", p.name, token)
}

func (p doctorInstall) setEndpoints(first, second bool) {
	p.t.Helper()
	require.NoError(p.t, p.applyYAML(fmt.Sprintf(endpoints, first, second)).Err)
}

func (p doctorInstall) restore() {
	p.t.Helper()
	p.install(fmt.Sprintf(forgeValues, "gitea", p.Gitea.URL))
	p.setCredential(p.Gitea.Token)
	p.setEndpoints(true, true)
	p.expect(0, nil, `\d+ ok, 0 failed, 0 with advice, 0 unchecked`)
}

// expect runs doctor until it exits with the code and prints a line that starts with each pattern.
func (p doctorInstall) expect(code int, flags []string, lines ...string) (result controlplane.Result) {
	p.t.Helper()
	eventually(p.t, func(c *assert.CollectT) {
		result = p.Run(p.t.Context(), "", p.Binary, append([]string{"doctor"}, flags...)...)
		assert.Equal(c, code, result.ExitCode, result.Stdout+result.Stderr)
		for _, line := range lines {
			assert.Regexp(c, "(?m)^"+strings.ReplaceAll(line, " ", " +"), result.Stdout)
		}
	})
	assert.NotContains(p.t, result.Stdout+result.Stderr, p.Gitea.Token)
	return result
}

// followFixes pastes every fix that is a command.
func (p doctorInstall) followFixes(result controlplane.Result) {
	p.t.Helper()
	for _, fix := range regexp.MustCompile(`fix: (kubectl .*)`).FindAllStringSubmatch(result.Stdout, -1) {
		p.shell("%s", fix[1])
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	s.doctorInstall(t).shell(`
		kubectl create namespace ci
		kubectl create namespace trial
		kubectl label namespace ci runnergate.io/mode=enforce pod-security.kubernetes.io/enforce=restricted
		kubectl label namespace trial runnergate.io/mode=audit`)
	s.doctorInstall(t).restore()

	for _, c := range []struct {
		name string
		run  func(doctorInstall)
	}{
		{"a healthy install passes", doctorPasses},
		{"--config replaces the installed forges", doctorUsesALocalConfig},
		{"a user with few rights is told what was not checked", doctorWithFewRights},
		{"hooks that fail open", doctorReportsSilentHooks},
		{"a wrong CA bundle", doctorReportsAWrongBundle},
		{"a certificate that cannot be issued", doctorReportsAMissingIssuer},
		{"a missing webhook configuration", doctorReportsMissingHooks},
		{"no ready endpoints", doctorReportsUnreadyEndpoints},
		{"a bad configuration", doctorReportsABadConfig},
		{"a bad credential", doctorReportsABadCredential},
		{"a wrong or unreachable forge", doctorReportsAWrongForge},
		{"misspelt labels", doctorReportsMisspeltLabels},
		{"runners in unlabelled namespaces", doctorReportsUnlabelledRunners},
	} {
		if !t.Run(c.name, func(t *testing.T) { c.run(s.doctorInstall(t)); s.doctorInstall(t).restore() }) {
			return // the install may still be broken
		}
	}
}

func doctorPasses(p doctorInstall) {
	const everything = "kubectl get pods,secrets,configmaps,events -n ci -o name; " +
		"kubectl get pods,secrets,configmaps,events -n trial -o name"
	before := p.Shell(p.t.Context(), everything)
	require.NoError(p.t, before.Err)
	result := p.expect(0, nil,
		"ok webhooks", "ok server", "ok endpoints 2 of 2", "ok certificate", "ok ca-bundle",
		"ok cert-manager Certificate runnergate is Ready", "ok cert-manager Issuer runnergate-ca is Ready",
		"ok forge gitea type: gitea 1", "ok forge gitea credential", `ok forge gitea grant acme/\*: got a token`,
		"ok round-trip /mutate/enforce and /validate/enforce", "ok round-trip /mutate/audit and /validate/audit",
		"ok labels", "ok runners")
	p.t.Log("\n" + result.Stdout)
	assert.Equal(p.t, before, p.Shell(p.t.Context(), everything), "doctor writes nothing")
}

func doctorUsesALocalConfig(p doctorInstall) {
	p.setCredential("revoked")
	p.expect(0, []string{"--config", p.ConfigFile}, "ok forge gitea grant @instance", "ok round-trip")
	alone := p.expect(0, []string{"--config", p.ConfigFile, "--forges-only", "--kubeconfig", "absent"},
		"ok forge gitea credential")
	assert.NotContains(p.t, alone.Stdout, "round-trip")
	assert.Contains(p.t, p.expect(2, []string{"--forges-only"}).Stderr, "needs --config")
}

func doctorWithFewRights(p doctorInstall) {
	asServer := []string{"--kubeconfig", p.ServerKubeconfig}
	p.expect(2, asServer, "unchecked webhooks .*forbidden", "unchecked forge", "unchecked round-trip .*forbidden",
		"ok labels", "ok runners")

	p.shell(`
		kubectl create clusterrole onlooker --verb=get,list --resource=mutatingwebhookconfigurations \
			--resource=validatingwebhookconfigurations,services,configmaps,endpointslices
		kubectl create clusterrolebinding onlooker --clusterrole=onlooker --serviceaccount=%s:runnergate`, p.name)
	p.expect(2, asServer, "ok endpoints", "ok config", "unchecked certificate .*forbidden", "unchecked ca-bundle",
		"unchecked cert-manager",
		"unchecked forge gitea .*forbidden.*\n fix: .* exec deployment/runnergate", `\d+ ok, 0 failed`)
}

// Everything else looks healthy, as it does when a firewall is in the way.
func doctorReportsSilentHooks(p doctorInstall) {
	require.NoError(p.t, p.RemoveReplica(p.Replicas()[0]))
	p.expect(1, nil, "ok endpoints", "ok ca-bundle",
		"FAIL round-trip /mutate/audit and /validate/audit did not answer .*\n fix: ",
		`FAIL round-trip .* was refused.*pods\.enforce\.runnergate\.io`)
	_, err := p.AddReplica(p.t.Context())
	require.NoError(p.t, err)
}

func doctorReportsAWrongBundle(p doctorInstall) {
	otherCA, _, err := certutil.GenerateSelfSignedCertKey("other", nil, nil)
	require.NoError(p.t, err)
	p.shell(`
		kubectl annotate validatingwebhookconfiguration runnergate cert-manager.io/inject-ca-from-
		kubectl patch validatingwebhookconfiguration runnergate --type=json \
			-p '[{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": "%s"}]'`,
		base64.StdEncoding.EncodeToString(otherCA))
	p.expect(1, nil, "ok certificate",
		`FAIL ca-bundle .*workloads\.enforce\.runnergate\.io does not verify.*\n fix: .*cainjector`,
		"FAIL round-trip /validate/enforce did not answer", "ok round-trip /mutate/audit")

	p.shell(`kubectl patch validatingwebhookconfiguration runnergate --type=json \
			-p '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'`)
	p.expect(1, nil, `FAIL ca-bundle there is no caBundle in workloads\.enforce`)
}

func doctorReportsAMissingIssuer(p doctorInstall) {
	p.shell("kubectl -n %s delete issuer runnergate-ca", p.name)
	p.expect(1, nil, "ok certificate", "FAIL cert-manager Issuer runnergate-ca: it does not exist")

	p.shell("kubectl -n %s delete secret runnergate-tls", p.name)
	p.expect(1, nil, "FAIL certificate .*runnergate-tls does not exist",
		"FAIL cert-manager Certificate runnergate: not Ready")
}

func doctorReportsMissingHooks(p doctorInstall) {
	p.shell("kubectl delete validatingwebhookconfiguration runnergate")
	p.expect(1, nil, "FAIL webhooks the ValidatingWebhookConfiguration is missing")
	p.shell("kubectl delete mutatingwebhookconfiguration runnergate")
	p.expect(1, nil, "FAIL webhooks runnergate is not installed")
}

func doctorReportsUnreadyEndpoints(p doctorInstall) {
	p.setEndpoints(true, false)
	p.expect(0, nil, "warn endpoints 1 of 2")
	p.setEndpoints(false, false)
	p.expect(1, nil, "FAIL endpoints 0 of 2 .*\n fix: .*kubectl")
}

func doctorReportsABadConfig(p doctorInstall) {
	p.shell(`kubectl -n %s patch configmap runnergate \
		-p '{"data": {"config.yaml": "{apiVersion: runnergate.io/v1alpha1, kind: Config, forgse: []}"}}'`, p.name)
	p.expect(1, nil, `FAIL config .*unknown key "forgse"`)
}

func doctorReportsABadCredential(p doctorInstall) {
	p.setCredential("revoked")
	p.expect(1, nil, "ok forge gitea reachable", "FAIL forge gitea credential")

	readOnly, err := p.Gitea.CreateToken(giteaserver.Admin, "read:repository", "read:user")
	require.NoError(p.t, err)
	p.setCredential(readOnly)
	p.expect(1, nil, "ok forge gitea credential", "FAIL forge gitea grant acme.*\n fix: .*write:repository")

	p.shell("kubectl -n %s delete secret forge", p.name)
	p.expect(1, nil, "FAIL forge gitea .*the Secret runnergate-system/forge does not exist")
}

func doctorReportsAWrongForge(p doctorInstall) {
	p.install(fmt.Sprintf(forgeValues, "forgejo", p.Gitea.URL))
	p.expect(1, nil, "FAIL forge gitea type: .*the server is gitea")

	p.install(fmt.Sprintf(forgeValues, "gitea", "http://gitea.ci.svc:3000"))
	p.expect(2, nil, "unchecked forge gitea .*only from inside the cluster\n fix: .* exec deployment/runnergate")

	p.install(fmt.Sprintf(forgeValues, "gitea", p.Gitea.URL))
	p.Gitea.Stop()
	p.expect(2, nil, "unchecked forge gitea reachable.*\n fix: the server may still reach it")
	require.NoError(p.t, p.Gitea.Restart())
}

func doctorReportsMisspeltLabels(p doctorInstall) {
	p.shell(`
		for name in value key annotation; do kubectl create namespace $name; done
		kubectl label namespace value runnergate.io/mode=Enforced
		kubectl label namespace key runnergate/mode=audit
		kubectl annotate namespace annotation runnergate.io/mode=enforce`)
	current := strings.TrimSpace(p.Kubectl(p.t.Context(), "", "config", "current-context").Stdout)
	p.followFixes(p.expect(1, []string{"--context", current}, " fix: kubectl --context=\\S+ label namespace value",
		`FAIL labels namespace value .*"Enforced"`, "FAIL labels namespace key .*runnergate/mode",
		"FAIL labels namespace annotation .*not a label"))
	p.expect(0, nil, "ok labels .*in enforce: 3, in audit: 2")
}

func doctorReportsUnlabelledRunners(p doctorInstall) {
	own, needy := p.namespace(p.t, "own", unlabelled), p.namespace(p.t, "needy", unlabelled)
	runner := giteaRunner("builder", "acme/widgets")
	require.NoError(p.t, own.apply(runner.withEnv(corev1.EnvVar{
		Name: "GITEA_RUNNER_REGISTRATION_TOKEN", Value: "own",
	}).deployment()).Err)
	require.NoError(p.t, own.apply(plainPod("web").deployment()).Err)
	p.expect(0, nil, "warn runners namespace "+own.name+" .*holds Deployment builder$")

	require.NoError(p.t, needy.apply(runner.deployment()).Err)
	p.followFixes(p.expect(1, nil, "FAIL runners namespace "+needy.name+" .*no token reaches Deployment builder$"))
	p.expect(0, nil, "ok runners 2 in labelled namespaces")
}
