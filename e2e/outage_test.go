package e2e_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

func TestOnlyTheForgesOwnAnswerCausesADenial(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	var credentialsElsewhere atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credentialsElsewhere.Add(int32(len(r.Header.Values("Authorization"))))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte(`{"message":"not found"}`))
	}))
	defer elsewhere.Close()
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/api/v1/repos/acme/nothing",
		http.StatusTemporaryRedirect))
	defer redirect.Close()

	// Each fault gets a forge entry of its own, so that none is masked by the cached result of another.
	var revocable string
	s := start(t, sandbox.Options{Configure: func(s *sandbox.Sandbox) (err error) {
		revocable, err = s.Gitea.CreateToken(giteaserver.Admin, "all")
		tokenFile, writeErr := s.WriteFile("revocable", revocable)
		admin := s.Config.Forges[0].TokenFile
		s.Config.Forges = append(s.Config.Forges,
			giteaEntry("revoked", s.Gitea.URL, tokenFile),
			giteaEntry("hung", s.Gitea.URL, admin),
			giteaEntry("dead", s.Gitea.URL, admin),
			giteaEntry("proxied", proxy.URL, admin),
			giteaEntry("redirected", redirect.URL, admin),
		)
		return errors.Join(err, writeErr)
	}})
	orphan := giteaRunner("runner", "acme/nothing").deployment()
	denies := func(forge string) {
		assertDenied(t, s.namespace(t, forge, enforce).apply(orphan), "scope-missing")
	}
	admits := func(forge string) {
		t.Run(forge, func(t *testing.T) {
			for _, mode := range []string{enforce, audit} {
				assertAdmitted(t, s.namespace(t, forge, mode).apply(orphan, "--dry-run=server"), "scope-unverified")
			}
		})
	}

	admits("proxied")
	admits("redirected")
	assert.Zero(t, credentialsElsewhere.Load())

	denies("revoked")
	require.NoError(t, s.Gitea.RevokeToken(giteaserver.Admin, revocable))
	admits("revoked")

	denies("hung")
	require.NoError(t, s.Gitea.Pause())
	admits("hung")
	require.NoError(t, s.Gitea.Resume())

	denies("dead")
	s.Gitea.Stop()
	admits("dead")

	t.Run("a pod made during the outage gets its token afterwards", func(t *testing.T) {
		ns := s.namespace(t, "ci", enforce)
		assertAdmitted(t, ns.apply(giteaRunner("runner", "acme/widgets").statefulSet()), "scope-unverified")
		waiting := ns.pod("runner")
		ns.awaitEvent("runner", "token-unavailable")
		require.NoError(t, s.Gitea.Restart())
		ns.awaitRegistration(waiting)
	})
}

// giteaEntry is granted to the namespaces that start with its name.
func giteaEntry(name, url, tokenFile string) config.Forge {
	return config.Forge{
		Name: name, Type: scope.Gitea, URL: url, TokenFile: tokenFile, Grants: []config.Grant{grant(name+"-*", "acme/*")},
	}
}

func TestWhenItIsDownOnlyPodsThatNeedATokenWait(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	ns := s.namespace(t, "ci", enforce)
	s.CrashReplica(s.Replicas()[0])

	runner := giteaRunner("runner", "acme/widgets")
	require.ErrorContains(t, ns.apply(runner.pod()).Err, `failed calling webhook "pods.enforce.runnergate.io"`)
	for name, pod := range map[string]template{
		"no runner":        plainPod("web"),
		"its own token":    runner.annotated("runnergate.io/token-env", " None "),
		"ARC's scale sets": runner.labelled("actions-ephemeral-runner", "True"),
		"legacy ARC":       runner.labelled("actions-runner-controller/inject-registration-token", "true"),
	} {
		require.NoError(t, ns.apply(pod.pod(), "--dry-run=server").Err, name)
	}
	assertAdmitted(t, s.namespace(t, "ci", audit).apply(runner.pod()))

	// A forge in the same namespace can start, claim and all.
	assertAdmitted(t, ns.applyYAML(corpusFile(t, "18-gitea-server.yaml")))
	assert.Equal(t, corev1.PodPending, ns.pod("gitea").Status.Phase)
	assertAdmitted(t, ns.kubectl("scale", "deployment/gitea", "--replicas=2"))

	// A runner can be applied, and its pod follows once the server is back.
	assertAdmitted(t, ns.apply(runner.statefulSet()))
	ns.awaitEvent("runner", "failed calling webhook")
	assert.Contains(t, ns.scanJSON().about("runner-down")["runner"].Message, "failed calling webhook")
	_, err := s.AddReplica(t.Context())
	require.NoError(t, err)
	assert.NotEmpty(t, ns.token(ns.pod("runner")))
}
