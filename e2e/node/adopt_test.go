//go:build node

package node_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// unannotated fills in testdata/unannotated.yaml.
type unannotated struct {
	Kind, Variable, URL, Token string
	Claim, Script, EnvFrom     bool

	scope, jobsIn string // jobsIn is a repository that no other of the runners serves
	n             namespace
	first         *corev1.Pod
}

// This test replaces the one install, so it does not run in parallel.
func TestAdoptTakesFiveWorkingRunnersToEnforced(t *testing.T) {
	registry := publish(t)
	forge, err := startGitea()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, forge.Close()) })
	const usual = "GITEA_RUNNER_REGISTRATION_TOKEN"
	runners := []*unannotated{
		{Kind: "Deployment", Variable: usual, Claim: true, scope: "acme/widgets", jobsIn: "acme/widgets"},
		{Kind: "StatefulSet", Variable: usual, Claim: true, scope: "tools", jobsIn: "tools/linter"},
		{Kind: "Deployment", Variable: "JOIN", Script: true, scope: "acme/gadgets", jobsIn: "acme/gadgets"},
		{Kind: "Deployment", Variable: usual, EnvFrom: true, scope: "docs", jobsIn: "docs/site"},
		{Kind: "Deployment", Variable: usual, scope: "@instance", jobsIn: "acme/other"},
	}
	require.NoError(t, forge.CreateOrg("tools"))
	require.NoError(t, forge.CreateOrg("docs"))
	const uninstall = "helm uninstall runnergate -n runnergate-system --wait; kubectl delete namespace runnergate-system"
	require.NoError(t, cluster.Shell(t.Context(), uninstall).Err)
	t.Cleanup(func() {
		cluster.Shell(context.Background(), uninstall) // fails if the test did not get to install
		assert.NoError(t, install(context.Background()))
	})
	for _, r := range runners {
		r.start(t, forge)
	}
	for _, r := range runners {
		r.first = r.n.awaitLog(registered)
	}

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte(forge.Token), 0o600))
	paste := func(commands string) (printed string) {
		result := cluster.Run(t.Context(), "", "env", "--chdir", dir, "REGISTRY="+registry, "BINARY="+binary, "bash", "-ec",
			`helm() { command helm "$@" --plain-http >&2; }; runnergate() { "$BINARY" "$@"; }`+"\n"+commands)
		t.Log("\n" + commands + "\n" + result.Stdout)
		require.NoError(t, result.Err)
		require.NotContains(t, result.Stdout, "scope not found")
		return strings.Join(regexp.MustCompile(`(?m)^  (kubectl|helm|runnergate) .*`).FindAllString(result.Stdout, -1), "\n")
	}
	installSteps := paste("runnergate adopt -A --forge-url " + forge.URL + " --token-file token --out adopt")
	paste(paste(installSteps))

	// The instance's runner would take any job, so it gets the first and is then stopped.
	for _, r := range slices.Backward(runners) {
		r.n.must("rollout", "status", r.Kind, "runner", "--timeout=4m")
		pod := r.n.awaitLog(registered)
		assert.NotEqual(t, r.first.UID, pod.UID)
		assert.Contains(t, pod.String(), "runnergate-tokens")
		assert.Equal(t, r.scope, pod.Annotations["runnergate.io/scope"])
		assert.Equal(t, "2", r.n.must("get", r.Kind, "runner", "-o=jsonpath={.metadata.generation}"), "one rollout")
		assert.Contains(t, r.n.must("get", "namespace", r.n.name, "--show-labels"), "runnergate.io/mode=enforce")
		r.completesAJob(t, forge, pod)
		if r.scope == "@instance" {
			r.n.must("delete", r.Kind, "runner")
			r.n.must("wait", "--for=delete", "pod/"+pod.Name, "--timeout=4m")
		}
	}
}

func (r *unannotated) start(t *testing.T, forge *giteaserver.Server) {
	require.NoError(t, forge.CreateRepo(r.jobsIn))
	token, err := forge.RegistrationToken(r.scope)
	require.NoError(t, err)
	r.n, r.URL, r.Token = newNamespace(t, "adopt"), forge.URL, token
	if r.Claim {
		r.n.provideVolume()
	}
	if r.Kind != "StatefulSet" {
		require.NoError(t, r.n.apply("unannotated.yaml", r).Err)
		return
	}
	manifest, err := render("unannotated.yaml", r)
	require.NoError(t, err)
	require.NoError(t, cluster.Run(t.Context(), manifest, "sh", "-ec", `cd "$1"; mkdir templates; cat >templates/all.yaml
		printf 'apiVersion: v2\nname: runner\nversion: 1.0.0\n' >Chart.yaml
		helm install runner . -n "$2"`, "sh", t.TempDir(), r.n.name).Err)
}

// completesAJob also checks which runner took the job, and that it was given the token of its original scope.
func (r *unannotated) completesAJob(t *testing.T, forge *giteaserver.Server, pod *corev1.Pod) {
	require.NoError(t, forge.PushWorkflow(r.jobsIn, "lab"))
	owner, name, _ := strings.Cut(r.jobsIn, "/")
	var job *sdk.ActionWorkflowJob
	eventually(t, "a job in "+r.jobsIn+" to succeed", func(c *assert.CollectT) {
		list, _, err := forge.API().ListRepoActionJobs(owner, name, sdk.ListRepoActionJobsOptions{})
		require.NoError(c, err)
		require.Len(c, list.Jobs, 1)
		job = list.Jobs[0]
		assert.Equal(c, "success", job.Conclusion, "the job is %s", job.Status)
	})
	if r.Claim {
		assert.Equal(t, r.first.Name, job.RunnerName, "it keeps its identity")
	} else {
		assert.Equal(t, pod.Name, job.RunnerName)
	}
	token, err := forge.RegistrationToken(r.scope)
	require.NoError(t, err)
	given := r.n.must("exec", pod.Name, "-c", "runner", "--", "sh", "-c", "echo $"+r.Variable)
	assert.Equal(t, token, strings.TrimSpace(given))
}
