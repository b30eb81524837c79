package e2e_test

import (
	"testing"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

// awaitRegistration does what a crash-looping container would: it reads the key at each try.
func (ns space) awaitRegistration(pod *corev1.Pod) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		token, err := ns.TokenOf(ns.t.Context(), pod)
		require.NoError(c, err)
		_, err = ns.Gitea.Register(token, pod.Name)
		require.NoError(c, err)
	})
}

func TestAnInjectedTokenRegistersAtItsOwnLevel(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	user := ns.name
	require.NoError(t, ns.Gitea.CreateUser(user))
	asUser := ns.Gitea.API()
	asUser.SetSudo(user)

	// Gitea finds a runner by its ID only in the scope that it belongs to.
	api := ns.Gitea.API()
	for scope, find := range map[string]func(id int64) (*gitea.ActionRunner, *gitea.Response, error){
		"acme/widgets": func(id int64) (*gitea.ActionRunner, *gitea.Response, error) {
			return api.GetRepoActionRunner("acme", "widgets", id)
		},
		"ACME/": func(id int64) (*gitea.ActionRunner, *gitea.Response, error) {
			return api.GetOrgActionRunner("acme", id)
		},
		user:        asUser.GetUserActionRunner,
		"@instance": api.GetAdminActionRunner,
	} {
		assertAdmitted(t, ns.apply(giteaRunner("runner", scope).pod()))
		registered, err := ns.Gitea.Register(ns.token(ns.pod("runner")), "runner")
		require.NoError(t, err, scope)
		_, _, err = find(registered.ID)
		require.NoError(t, err, scope)
		require.NoError(t, ns.kubectl("delete", "pod/runner").Err)
	}
}

func TestATokenWorksAfterItsRepositoryIsRecreated(t *testing.T) {
	t.Parallel()
	s := shared(t)
	fresh, waiting := s.namespace(t, "ci", enforce), s.namespace(t, "ci", enforce)
	repository := s.repository(t)
	assertAdmitted(t, fresh.apply(giteaRunner("before", repository).pod()))
	assertAdmitted(t, waiting.apply(giteaRunner("before", repository).pod()))
	old := fresh.token(fresh.pod("before"))

	fresh.deleteRepository(repository)
	require.NoError(t, s.Gitea.CreateRepo(repository))
	_, err := s.Gitea.Register(old, "stale")
	require.Error(t, err)

	// A new pod's token works at once. The leader renews that of a pod that was there already.
	assertAdmitted(t, fresh.apply(giteaRunner("after", repository).pod()))
	_, err = s.Gitea.Register(fresh.token(fresh.pod("after")), "after")
	require.NoError(t, err)
	waiting.awaitRegistration(waiting.pod("before"))
}

func TestARepositoryCreatedAMomentAgoIsAdmitted(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	repository := "acme/" + ns.name
	runner := giteaRunner("runner", repository)
	for _, object := range []client.Object{
		runner.deployment(), runner.statefulSet(), runner.daemonSet(), runner.replicaSet(), runner.job(), runner.cronJob(),
		runner.pod(),
	} {
		assertDenied(t, ns.apply(object), "scope-missing")
	}
	require.NoError(t, ns.Gitea.CreateRepo(repository))
	assertAdmitted(t, ns.apply(runner.deployment()))
	assert.NotEmpty(t, ns.token(ns.pod("runner")))
}

func TestARemovedGrantBlanksItsKeyEvenIfTheRuleIsRelaxed(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	ns := s.namespace(t, "ci", enforce)
	assertAdmitted(t, ns.apply(giteaRunner("before", "acme/widgets").pod()))
	before := ns.pod("before")
	require.NotEmpty(t, ns.token(before))

	s.Config.Forges[0].Grants = []config.Grant{grant("ci-*", "others/*")}
	s.Config.Rules = map[string]config.Override{"scope-not-granted": config.Warn}
	require.NoError(t, s.Roll(t.Context()))

	assertAdmitted(t, ns.apply(giteaRunner("after", "acme/widgets").pod()), "scope-not-granted")
	assert.Empty(t, sandbox.Injections(&ns.pod("after").Spec))
	eventually(t, func(c *assert.CollectT) {
		_, err := s.TokenOf(t.Context(), before)
		assert.ErrorContains(c, err, "absent or empty")
	})
}
