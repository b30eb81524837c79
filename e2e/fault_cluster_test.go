package e2e_test

import (
	"bytes"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

func secretIsDeleted(l *faultCase) {
	waiting := l.launchWithToken(spareScope)
	l.tolerating(keyAbsent, func() {
		require.NoError(l.t, l.Client.Delete(l.t.Context(), l.secret()))
		l.awaitToken(waiting, l.env.tokens[spareScope]) // no new pod asks for this one
		l.awaitToken(l.launch(steadyScope), l.env.tokens[steadyScope])
	})
}

// secretIsRestored puts back a copy that has one dead token and lacks another.
func secretIsRestored(l *faultCase) {
	repository := l.repository(l.t)
	outdated := l.launchWithToken(repository)
	backup, dead := l.secret(), l.token(outdated)
	require.NoError(l.t, l.Gitea.DeleteRepo(repository))
	require.NoError(l.t, l.Gitea.CreateRepo(repository))
	current := l.env.registrationToken(l.t, repository)
	require.NotEqual(l.t, dead, current)
	l.awaitToken(outdated, current)
	absent := l.launchWithToken(spareScope)

	l.editSecret(func(secret *corev1.Secret) { secret.Annotations, secret.Data = backup.Annotations, backup.Data })
	l.awaitToken(outdated, current)
	l.awaitToken(absent, l.env.tokens[spareScope])
}

func secretIsFull(l *faultCase) {
	unused := l.launchWithToken(l.repository(l.t))
	require.NoError(l.t, l.Client.Delete(l.t.Context(), unused))
	var padding []byte
	l.editSecret(func(secret *corev1.Secret) {
		room := corev1.MaxSecretSize
		for _, value := range secret.Data {
			room -= len(value)
		}
		padding = bytes.Repeat([]byte("x"), room)
		secret.Data["someone-elses"] = padding
	})

	// The key that no pod uses makes room for one more. After that, no key may be removed.
	used := l.launchWithToken(spareScope)
	l.assertNoToken(l.t, unused)
	assertAdmitted(l.t, l.apply(giteaRunner("waiting", "acme").replicaSet()))
	l.awaitEvent("waiting", "is full")
	waiting := l.pod("waiting")
	l.assertNoToken(l.t, waiting)
	l.awaitRound()
	assert.Equal(l.t, l.env.tokens[spareScope], l.token(used))
	assert.True(l.t, bytes.Equal(padding, l.secret().Data["someone-elses"]), "another writer's key was changed")

	l.editSecret(func(secret *corev1.Secret) { delete(secret.Data, "someone-elses") })
	l.awaitToken(waiting, l.env.registrationToken(l.t, "acme"))
}

func grantIsWithdrawn(l *faultCase) {
	withdrawn := l.launchWithToken(spareScope)
	l.forge.Grants = []config.Grant{grant(l.name, steadyScope, orphanScope)}
	l.tolerating(unreachable, func() { require.NoError(l.t, l.Roll(l.t.Context())) })

	eventually(l.t, func(c *assert.CollectT) { l.assertNoToken(c, withdrawn) })
	calls := l.proxy.Calls(spareScope)
	_, err := l.create(l.t.Context(), l.runnerPod(spareScope))
	require.ErrorContains(l.t, err, "scope-not-granted")
	l.awaitRound()
	l.assertNoToken(l.t, withdrawn)
	assert.Equal(l.t, calls, l.proxy.Calls(spareScope), "the forge is still asked about it")
}

func leaderIsKilled(l *faultCase) {
	waiting := l.launchWithToken(spareScope)
	l.tolerating(unreachable, func() { l.CrashReplica(l.env.awaitLeader(l.t)) })
	l.assertALeaderRestores(waiting)
	assert.Same(l.t, l.Replicas()[0], l.env.awaitLeader(l.t))
	_, err := l.AddReplica(l.t.Context()) // for the next test
	require.NoError(l.t, err)
}

func apiServerRestarts(l *faultCase) {
	waiting := l.launchWithToken(spareScope)
	l.env.awaitLeader(l.t)
	l.tolerating(unreachable, func() {
		require.NoError(l.t, l.RestartAPIServer(func() {
			// It stays down until the Lease is lost, which must not end a replica.
			assert.EventuallyWithT(l.t, func(c *assert.CollectT) {
				assert.Empty(c, l.env.leaders(c))
			}, 2*time.Minute, time.Second)
		}))
		require.NoError(l.t, l.AwaitHooks(l.t.Context()))
	})
	l.awaitVerdicts()
	l.assertALeaderRestores(waiting)
	l.env.awaitLeader(l.t)
}

// assertALeaderRestores takes a pod's key away. No new pod asks for it, so only a leader can bring it back.
func (l *faultCase) assertALeaderRestores(pod *corev1.Pod) {
	token := l.token(pod)
	l.editSecret(withoutKeyOf(pod))
	l.awaitToken(pod, token)
}

func withoutKeyOf(pod *corev1.Pod) func(*corev1.Secret) {
	return func(secret *corev1.Secret) { delete(secret.Data, sandbox.Injections(&pod.Spec)[0].Key) }
}

func (l *faultCase) launchWithToken(scope string) *corev1.Pod {
	l.t.Helper()
	token := l.env.registrationToken(l.t, scope)
	pod := l.launch(scope)
	l.awaitToken(pod, token)
	return pod
}

func (l *faultCase) editSecret(edit func(*corev1.Secret)) {
	l.t.Helper()
	require.NoError(l.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret := l.secret()
		edit(secret)
		return l.Client.Update(l.t.Context(), secret)
	}))
}
