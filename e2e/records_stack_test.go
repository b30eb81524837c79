package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// recordsStack scans every second with the repairs on, and reaches real Gitea through a proxy that counts its calls.
type recordsStack struct {
	stack
	proxy   *faultproxy.Proxy
	oldJobs *sync.Map // the API paths whose jobs are shown as an hour old
}

func startRecordsStack(t *testing.T) recordsStack {
	manifest, err := chart.Render("watch: {interval: 1s, repairs: [stuck-runner-pods, stale-runner-records]}")
	require.NoError(t, err)
	r := recordsStack{oldJobs: &sync.Map{}}
	r.stack = start(t, sandbox.Options{Manifest: manifest, Configure: func(s *sandbox.Sandbox) (err error) {
		if r.proxy, err = faultproxy.Start(s.Gitea.URL); err != nil {
			return err
		}
		t.Cleanup(r.proxy.Close)
		r.proxy.Set(r.backdateJobs)
		s.Config.Forges[0].URL = r.proxy.URL
		return s.AddKubelet()
	}})
	return r
}

var createdAt = regexp.MustCompile(`"created_at":"[^"]+"`)

func (r recordsStack) backdateJobs(w http.ResponseWriter, request *http.Request, forge http.Handler) {
	if _, old := r.oldJobs.Load(request.URL.Path); !old {
		forge.ServeHTTP(w, request)
		return
	}
	answer := httptest.NewRecorder()
	forge.ServeHTTP(answer, request)
	maps.Copy(w.Header(), answer.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(answer.Code)
	anHourAgo := fmt.Appendf(nil, `"created_at":%q`, time.Now().Add(-61*time.Minute).Format(time.RFC3339))
	_, _ = w.Write(createdAt.ReplaceAll(answer.Body.Bytes(), anHourAgo))
}

// undeclaredRunner has a token of its own, and names no scope.
func undeclaredRunner(name string) template {
	token := secretVariable(name)
	token.Name = "GITEA_RUNNER_REGISTRATION_TOKEN"
	address := corev1.EnvVar{Name: "GITEA_INSTANCE_URL", Value: "https://forge.example.com"}
	p := giteaRunner(name, "").withEnv(token, address)
	p.Annotations = nil
	return p
}

// registerOffline adds a record with the label linux. Gitea lists it as offline until it asks for a job.
func (ns space) registerOffline(scope, name string) giteaserver.Runner {
	ns.t.Helper()
	token, err := ns.Gitea.RegistrationToken(scope)
	require.NoError(ns.t, err)
	runner, err := giteaserver.Registration{Token: token, Name: name, Labels: []string{"linux"}}.Send(ns.Gitea.URL)
	require.NoError(ns.t, err)
	return runner
}

// register adds a record that stays online for the rest of the test.
func (ns space) register(scope, name string) giteaserver.Runner {
	ns.t.Helper()
	return ns.keepOnline(ns.registerOffline(scope, name))
}

func (ns space) keepOnline(runner giteaserver.Runner) giteaserver.Runner {
	ns.t.Helper()
	_, err := runner.FetchTask()
	require.NoError(ns.t, err)
	// Some tests delete the record, so later calls may fail.
	go wait.UntilWithContext(ns.t.Context(), func(context.Context) { _, _ = runner.FetchTask() }, 15*time.Second)
	return runner
}

// run starts a pod's runner, which logs the name that it is registered with.
func (ns space) run(pod *corev1.Pod, name string) {
	ns.t.Helper()
	ns.setLog(pod, runningFor(0), startLine(name))
}

func startLine(name string) string {
	return "runner: " + name + ", with version: v0.2.13, with labels: [linux], declare successfully\n"
}

// deploy creates a Deployment whose one pod runs, and is online in a scope under its own name.
func (ns space) deploy(p template, scope string) (*corev1.Pod, giteaserver.Runner) {
	ns.t.Helper()
	ns.createAll(p.deployment())
	pod := ns.pod(p.meta().Name)
	runner := ns.register(scope, pod.Name)
	ns.run(pod, pod.Name)
	return pod, runner
}

// nextPod waits for a pod of a workload that has not been started yet.
func (ns space) nextPod(app string) (pod *corev1.Pod) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, ns.Client.List(ns.t.Context(), &pods, client.InNamespace(ns.name),
			client.MatchingLabels{"app": app}))
		i := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.Spec.NodeName == "" })
		require.NotEqual(c, -1, i, "no new pod")
		pod = &pods.Items[i]
	})
	return pod
}

func (ns space) setReadyFor(pod *corev1.Pod, age time.Duration) {
	ns.t.Helper()
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-age)),
	}}
	require.NoError(ns.t, ns.Client.Status().Patch(ns.t.Context(), pod, patch))
}

// recordIDs asks Gitea which runners a repository has.
func (ns space) recordIDs(c require.TestingT, repository string) (ids []int64) {
	owner, name, _ := strings.Cut(repository, "/")
	list, _, err := ns.Gitea.API().ListRepoActionRunners(owner, name,
		sdk.ListActionRunnersOptions{ListOptions: sdk.ListOptions{PageSize: 50}})
	require.NoError(c, err)
	for _, runner := range list.Runners {
		ids = append(ids, runner.ID)
	}
	return ids
}

func (ns space) deleteRecord(repository string, id int64) {
	ns.t.Helper()
	owner, name, _ := strings.Cut(repository, "/")
	_, err := ns.Gitea.API().DeleteRepoActionRunner(owner, name, id)
	require.NoError(ns.t, err)
}

func (ns space) scanWithForge() scanReport {
	ns.t.Helper()
	return ns.scanJSON("--config", ns.ConfigFile)
}

// placement is what scan says of where a runner is registered.
type placement struct{ Scope, ScopeSource, ForgeStatus string }

func (r scanReport) placements(t *testing.T) map[string]placement {
	var report struct {
		Runners []struct {
			Name string
			placement
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.Stdout), &report))
	byName := map[string]placement{}
	for _, runner := range report.Runners {
		byName[runner.Name] = runner.placement
	}
	return byName
}

// ownForgeConfig returns scan's flag for a configuration with other rights, and a proxy that only this scan uses.
func (ns space) ownForgeConfig(token string, scopes ...string) (flag string, proxy *faultproxy.Proxy) {
	proxy, err := faultproxy.Start(ns.Gitea.URL)
	require.NoError(ns.t, err)
	ns.t.Cleanup(proxy.Close)
	tokenFile, err := ns.WriteFile(ns.name+".token", token)
	require.NoError(ns.t, err)
	file, err := ns.WriteFile(ns.name+".yaml", fmt.Sprintf(`{apiVersion: runnergate.io/v1alpha1, kind: Config, forges: [
		{name: gitea, type: gitea, url: %q, aliases: ["https://forge.example.com"], tokenFile: %q,
		grants: [{namespaces: [%s], scopes: ["%s"]}]}]}`, proxy.URL, tokenFile, ns.name, strings.Join(scopes, `", "`)))
	require.NoError(ns.t, err)
	return "--config=" + file, proxy
}

// awaitLearned waits until the watcher has stored a workload's scope.
func (ns space) awaitLearned(name, scope string) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		var learned corev1.ConfigMap
		key := client.ObjectKey{Namespace: sandbox.Namespace, Name: "runnergate-learned"}
		require.NoError(c, ns.Client.Get(ns.t.Context(), key, &learned))
		assert.Contains(c, learned.Data[ns.name+"_Deployment_"+name], fmt.Sprintf(`"scope":%q`, scope))
	})
}
