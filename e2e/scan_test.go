package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

type scanFinding struct{ Rule, Action, Kind, Namespace, Name, Message, Remedy string }

type scanReport struct {
	controlplane.Result `json:"-"`
	Runners             []struct {
		Kind, Name, Flavor, Scope string
		Ready                     *bool
	}
	Findings []scanFinding
}

// about returns the findings of one rule, by the name of their object.
func (r scanReport) about(rule string) map[string]scanFinding {
	found := map[string]scanFinding{}
	for _, f := range r.Findings {
		if f.Rule == rule {
			found[f.Name] = f
		}
	}
	return found
}

func (ns space) scanText(args ...string) controlplane.Result {
	return ns.Run(ns.t.Context(), "", ns.Binary, append([]string{"scan", "-n", ns.name}, args...)...)
}

// asTenant returns the flag for a user with every right in the namespace and no other. For that user, scan has no
// configuration. For an administrator it would have the sandbox's installed one, which has no forges.
func (ns space) asTenant() string {
	binding := ns.kubectl("create", "rolebinding", "tenant", "--clusterrole=cluster-admin", "--user=tenant")
	require.NoError(ns.t, binding.Err)
	eventually(ns.t, func(c *assert.CollectT) {
		assert.NoError(c, ns.kubectl("auth", "can-i", "list", "pods", "--as=tenant").Err)
	})
	return "--as=tenant"
}

func (ns space) scanJSON(args ...string) scanReport {
	ns.t.Helper()
	report := scanReport{Result: ns.scanText(append(args, "-o", "json")...)}
	require.NoError(ns.t, json.Unmarshal([]byte(report.Stdout), &report), report.Stderr)
	return report
}

// scanAs returns the flag that makes scan go through a proxy, which signs in as a user and logs each request.
func (ns space) scanAs(user string) (flag string, requests func() []*http.Request) {
	cfg := rest.CopyConfig(ns.ControlPlane.Config)
	cfg.Impersonate.UserName = user
	transport, err := rest.TransportFor(cfg)
	require.NoError(ns.t, err)
	apiServer, err := url.Parse(cfg.Host)
	require.NoError(ns.t, err)
	var mu sync.Mutex
	var seen []*http.Request
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(apiServer)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, r.In)
	}})
	ns.t.Cleanup(proxy.Close)
	file, err := ns.WriteFile(ns.name+".kubeconfig",
		fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], "+
			"clusters: [{name: c, cluster: {server: %q}}]}", proxy.URL))
	require.NoError(ns.t, err)
	return "--kubeconfig=" + file, func() []*http.Request {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

// scanForge starts a forge that has acme/widgets, and returns the flag that configures it.
func (ns space) scanForge() (forge *forgetest.Forgejo, flag string) {
	forge, err := forgetest.NewForgejo(forgetest.Options{})
	require.NoError(ns.t, err)
	ns.t.Cleanup(forge.Close)
	require.NoError(ns.t, forge.CreateOrg("acme"))
	require.NoError(ns.t, forge.CreateRepo("acme/widgets"))
	token, err := ns.WriteFile(ns.name+".token", forge.Token)
	require.NoError(ns.t, err)
	file, err := ns.WriteFile(ns.name+".yaml", fmt.Sprintf(`{apiVersion: runnergate.io/v1alpha1, kind: Config, forges: [
		{name: home, type: forgejo, url: %q, tokenFile: %q, grants: [{namespaces: [%s], scopes: ["acme/*"]}]}]}`,
		forge.URL, token, ns.name))
	require.NoError(ns.t, err)
	return forge, "--config=" + file
}

func scanRunner(name, scope string) template {
	pod := giteaRunner(name, scope)
	pod.Spec.Containers[0].Image = "registry.example.com/runner"
	return pod.withEnv(corev1.EnvVar{Name: "REGISTRATION_TOKEN"})
}

func TestScanNeedsNoInstall(t *testing.T) {
	t.Parallel()
	program, err := binary()
	require.NoError(t, err)
	cluster, err := controlplane.Start(controlplane.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	s := stack{&sandbox.Sandbox{ControlPlane: cluster, Binary: program}}

	for _, c := range []struct {
		name string
		test func(space)
	}{
		{"table and JSON", scanListsRunners},
		{"exit codes", scanDistinguishesBrokenFromUnchecked},
		{"fewer rights", scanSaysWhatItCouldNotSee},
		{"a large namespace", scanPagesAndAsksOnce},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(s.namespace(t, "ci", unlabelled)) })
	}
}

func scanListsRunners(ns space) {
	t := ns.t
	empty := ns.scanJSON()
	require.NoError(t, empty.Err)
	assert.JSONEq(t, `{"runners": [], "findings": []}`, empty.Stdout)
	assert.Contains(t, empty.Stderr, "Use -A")

	ns.createAll(giteaRunner("up", "acme/widgets").deployment(), giteaRunner("down", "acme/gadgets").deployment(),
		plainPod("web").deployment())
	ns.setStatus(ns.pod("up"), runningFor(0))
	ns.setStatus(ns.pod("down"), crashedWith(logUnregistered))
	require.NoError(t, ns.kubectl("rollout", "status", "deployment/up").Err)

	text := ns.scanText("-A")
	assert.Equal(t, 1, text.ExitCode)
	var rows []string
	for line := range strings.Lines(strings.ReplaceAll(text.Stdout, ns.name, "ci")) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	assert.Equal(t, []string{
		"NAMESPACE KIND NAME SCOPE READY FINDINGS",
		"ci Deployment down acme/gadgets no (0/1) identity-dead",
		"ci Deployment up acme/widgets yes (1/1) <none>",
		"",
		"report [identity-dead] Deployment ci/down",
	}, rows[:5], text.Stdout)
	assert.Contains(t, text.Stdout, "2 runners, 1 finding (1 report).")
	assert.Contains(t, text.Stderr, "Rules skipped without --config")
	assert.NotContains(t, text.Stdout+text.Stderr, "\x1b", "there is no terminal")

	report := ns.scanJSON()
	assert.Equal(t, 1, report.ExitCode)
	require.Len(t, report.Runners, 2)
	assert.Equal(t, "gitea", report.Runners[1].Flavor)
	assert.Equal(t, new(true), report.Runners[1].Ready)
	assert.Contains(t, report.about("identity-dead")["down"].Remedy, "kubectl -n "+ns.name+" delete pod down-")

	require.NoError(t, ns.kubectl("rollout", "restart", "deployment/up").Err)
	assert.Equal(t, new(false), ns.scanJSON().Runners[1].Ready,
		"the old pod is Ready, but it is not the one that is wanted")
}

func scanDistinguishesBrokenFromUnchecked(ns space) {
	t := ns.t
	forge, configured := ns.scanForge()
	literal := scanRunner("runner", "acme/widgets")
	literal.Spec.Containers[0].Env[0].Value = logSecret
	ns.createAll(literal.deployment())
	advice := ns.scanJSON(configured)
	assert.Zero(t, advice.ExitCode)
	assert.Contains(t, advice.about("token-literal"), "runner")
	assert.NotContains(t, advice.Stdout, logSecret)

	require.NoError(t, forge.DeleteRepo("acme/widgets"))
	assert.Equal(t, 1, ns.scanText(configured).ExitCode)

	forge.Intercept(serviceUnavailable)
	unchecked := ns.scanJSON(configured)
	assert.Equal(t, 2, unchecked.ExitCode)
	assert.Contains(t, unchecked.about("scope-unverified"), "runner")
	assert.Empty(t, unchecked.about("scope-missing"))

	for flag, says := range map[string]string{
		"-o=yaml": "text, json", "--config=absent.yaml": "absent.yaml", "--context=absent": "absent",
	} {
		refused := ns.scanText(flag)
		assert.Equal(t, 2, refused.ExitCode, flag)
		assert.Contains(t, refused.Stderr, says)
		assert.Empty(t, refused.Stdout)
	}
}

func scanSaysWhatItCouldNotSee(ns space) {
	t := ns.t
	_, configured := ns.scanForge()
	ns.createAll(scanRunner("runner", "acme/gone").withEnv(secretVariable("own")).deployment())
	ns.setStatus(ns.pod("runner"), crashedWith(""))
	asDeveloper, _ := ns.scanAs("developer")

	nothing := ns.scanText(asDeveloper)
	assert.Equal(t, 2, nothing.ExitCode)
	assert.Contains(t, nothing.Stderr, "you may not list any kind of workload")

	require.NoError(t, ns.kubectl("create", "role", "few", "--verb=list", "--resource=deployments,replicasets,pods").Err)
	require.NoError(t, ns.kubectl("create", "rolebinding", "few", "--role=few", "--user=developer").Err)
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, ns.scanText(asDeveloper, configured).ExitCode) })
	report := ns.scanJSON(asDeveloper, configured)
	for _, unseen := range []string{"persistentvolumes", "statefulsets.apps", "the logs of runners"} {
		assert.Contains(t, report.Stderr, unseen+" (not permitted)")
	}
	assert.Len(t, report.Runners, 1)
	remedy := report.about("scope-missing")["runner"].Remedy
	assert.Contains(t, remedy, "are not listed")
	assert.NotContains(t, remedy, "delete secret", "a StatefulSet that cannot be listed might use it")
}

func scanPagesAndAsksOnce(ns space) {
	const objects, scopes = 510, 6
	t := ns.t
	forge, configured := ns.scanForge()
	repository := func(i int) string { return "acme/repository-" + strconv.Itoa(i%scopes) }
	for i := range scopes / 2 {
		require.NoError(t, forge.CreateRepo(repository(i)))
	}
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range objects {
		pod := scanRunner("runner-"+strconv.Itoa(i), repository(i)).pod()
		pod.Namespace = ns.name
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim("").Spec.AccessModes, Capacity: claim("").Spec.Resources.Requests,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
		}}
		creating.Go(func() error { return ns.Client.Create(t.Context(), pod) })
		creating.Go(func() error { return ns.Client.Create(t.Context(), volume) })
	}
	require.NoError(t, creating.Wait())

	asAdministrator, requests := ns.scanAs("")
	report := ns.scanJSON(asAdministrator, configured)
	assert.Len(t, report.Runners, objects)
	assert.Len(t, report.about("scope-missing"), objects/2)
	for i := range scopes {
		assert.Equal(t, 1, forge.Calls(repository(i)), repository(i))
	}
	calls := map[string]int{}
	for _, r := range requests() {
		assert.Equal(t, http.MethodGet, r.Method)
		if r.URL.Path != "/apis" {
			assert.Equal(t, "500", r.URL.Query().Get("limit"), r.URL)
			calls[path.Base(r.URL.Path)]++
		}
	}
	assert.Equal(t, map[string]int{
		"pods": 2, "persistentvolumes": 2, "persistentvolumeclaims": 1,
		"deployments": 1, "statefulsets": 1, "daemonsets": 1, "replicasets": 1, "cronjobs": 1, "jobs": 1,
	}, calls)
}
