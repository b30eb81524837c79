package token_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/token"
)

func TestEnsureWritesOnlyTheTokenAndOnlyOnce(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	for range 3 {
		r.ensure(k, widgets)
		r.pass(forge.Fresh)
	}
	secret, value := r.secret(), r.value(widgets)
	assert.Equal(t, "acme/widgets", r.forgejo.ScopeOf(value))
	assert.Len(t, secret.Data, 1)
	assert.Equal(t, corev1.SecretTypeOpaque, secret.Type)
	assert.Regexp(
		t,
		`^home/acme/widgets id=\d+ sum=[0-9a-f]{8} by=\d+$`,
		secret.Annotations["token.runnergate.io/"+widgets.Key()],
	)
	assert.EqualValues(t, 1, r.writes.Load())
	require.NotEmpty(t, r.log)
	assert.NotContains(t, fmt.Sprint(r.log, secret.ObjectMeta), value)
}

func TestTheLongestNameFitsTheSecret(t *testing.T) {
	r := newFixture(t, config.Enforce)
	long := repo("home", "_"+strings.Repeat(".x", 49)+"-")
	require.NoError(t, r.forgejo.CreateRepo(long.Scope.String()))
	r.ensure(r.keeper("acme/*"), long)
	assert.Equal(t, long.Scope.String(), r.forgejo.ScopeOf(r.value(long)))
}

func TestNoTokenGetsPastTheGrants(t *testing.T) {
	r := newFixture(t, config.Enforce)
	require.ErrorIs(t, r.keeper("acme/gadgets").Ensure(t.Context(), r.namespace, widgets), token.ErrNotGranted)
	assert.Zero(t, r.forgejo.Calls(""))

	k := r.keeper("acme/*")
	require.NoError(t, r.forgejo.RenameRepo("acme/widgets", "acme/gadgets"))
	r.ensure(k, widgets)
	assert.Equal(t, "acme/gadgets", r.forgejo.ScopeOf(r.value(widgets)))

	require.NoError(t, r.forgejo.RenameRepo("acme/gadgets", "other/plans"))
	r.pass(forge.Fresh)
	err := k.Ensure(t.Context(), r.namespace, widgets)
	require.ErrorIs(t, err, token.ErrMoved)
	assert.NotContains(t, err.Error(), "other")
	assert.Empty(t, r.value(widgets))
	assert.Equal(t, 1, r.forgejo.Calls("registration-token"))
}

// staleCache is a cache that has not yet seen the Secret.
type staleCache struct{ client.Reader }

func (staleCache) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestFiveHundredPodsCostEachReplicaOneMintAndOneWriteAtMost(t *testing.T) {
	r := newFixture(t, config.Enforce)
	behind := func(o *token.Options) { o.Cached = staleCache{} }
	replicas := []*token.Keeper{r.keeper("acme/*", behind), r.keeper("acme/*", behind)}
	var pods sync.WaitGroup
	for worker := range 20 {
		pods.Go(func() {
			for range 25 {
				assert.NoError(t, replicas[worker%2].Ensure(t.Context(), r.namespace, githubWidgets))
			}
		})
	}
	pods.Wait()
	assert.True(t, r.github.Accepts(r.value(githubWidgets)))
	assert.LessOrEqual(t, r.github.Mints(), 2)
	assert.LessOrEqual(t, r.writes.Load(), int64(3), "the later of two tokens may replace the earlier")
}

func TestTwoReplicasRacingOnManyScopesLoseNoKey(t *testing.T) {
	r := newFixture(t, config.Enforce)
	const scopes = 200
	for i := range scopes {
		require.NoError(t, r.forgejo.CreateRepo(fmt.Sprint("acme/r", i)))
	}
	var workers sync.WaitGroup
	for range 2 {
		k := r.keeper("acme/*")
		for worker := range 20 {
			workers.Go(func() {
				for i := worker; i < scopes; i += 20 {
					assert.NoError(t, k.Ensure(t.Context(), r.namespace, repo("home", fmt.Sprint("r", i))))
				}
			})
		}
	}
	workers.Wait()
	assert.Less(t, r.writes.Load(), int64(scopes), "keys are written together")
	data := r.secret().Data
	for i := range scopes {
		target := repo("home", fmt.Sprint("r", i))
		assert.Equal(t, target.Scope.String(), r.forgejo.ScopeOf(string(data[target.Key()])))
	}
}

func TestAReplicaNeverWritesBackATokenThatHasBeenReset(t *testing.T) {
	r := newFixture(t, config.Enforce)
	early, late := r.keeper("acme/*"), r.keeper("acme/*")
	r.ensure(early, widgets)
	require.NoError(t, r.forgejo.ResetToken("acme/widgets"))
	r.ensure(late, widgets)
	r.ensure(early, widgets)
	assert.Equal(t, "acme/widgets", r.forgejo.ScopeOf(r.value(widgets)))
	assert.EqualValues(t, 2, r.writes.Load())
}

// delayedWriter is a client for which something else happens just before the first write.
type delayedWriter struct {
	client.Client
	first func()
}

func (o delayedWriter) Patch(
	ctx context.Context,
	object client.Object,
	patch client.Patch,
	options ...client.PatchOption,
) error {
	o.first()
	return o.Client.Patch(ctx, object, patch, options...)
}

// Asked twice at once for a scope's first token, Gitea may make two. The later one cancels the earlier.
func TestASlowWriteNeverReplacesALaterToken(t *testing.T) {
	for _, secretExists := range []bool{false, true} {
		r := newFixture(t, config.Enforce)
		quick := r.keeper("acme/*")
		if secretExists {
			r.ensure(quick, githubWidgets)
		}
		slow := r.keeper("acme/*", func(o *token.Options) {
			o.Live = delayedWriter{r, sync.OnceFunc(func() {
				assert.NoError(t, r.forgejo.ResetToken("acme/widgets"))
				assert.NoError(t, quick.Ensure(t.Context(), r.namespace, widgets))
			})}
		})
		r.ensure(slow, widgets)
		assert.Equal(t, "acme/widgets", r.forgejo.ScopeOf(r.value(widgets)))
	}
}

func TestAdmissionFindsThirtyMinutesLeftByTheForgesClock(t *testing.T) {
	for _, off := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		r := newFixture(t, config.Enforce)
		r.github.Advance(off)
		r.ensure(r.keeper("acme/*"), githubWidgets)
		r.pass(29 * time.Minute)
		r.ensure(r.keeper("acme/*"), githubWidgets) // a replica that has yet to learn the forge's time
		assert.Equal(t, 1, r.github.Mints())
		r.pass(2 * time.Minute)
		r.ensure(r.keeper("acme/*"), githubWidgets)
		assert.Greater(t, r.github.Life(r.value(githubWidgets)), 30*time.Minute)
	}
}

func TestARecreatedRepositoryGetsANewTokenBeforeTheOldOneExpires(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	r.ensure(k, githubWidgets)
	require.NoError(t, r.github.DeleteRepo("acme/widgets"))
	require.NoError(t, r.github.CreateRepo("acme/widgets"))
	r.pass(forge.Fresh)
	r.ensure(k, githubWidgets)
	assert.True(t, r.github.Accepts(r.value(githubWidgets)))
}

func TestOnlyATokenWithTimeLeftIsFreshWithoutTheForge(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	r.ensure(k, widgets)
	r.ensure(k, githubWidgets)
	r.forgejo.Intercept(unavailable)
	r.github.Intercept(unavailable)
	r.pass(forge.Fresh)
	r.ensure(k, githubWidgets)
	require.EqualError(t, k.Ensure(t.Context(), r.namespace, widgets), "the forge answered HTTP 502")
	assert.EqualValues(t, 2, r.writes.Load())
}

func TestAFullSecretLosesOnlyUnusedKeys(t *testing.T) {
	for name, fill := range map[string]func(*corev1.Secret){
		"data":        func(s *corev1.Secret) { s.Data["theirs"] = bytes.Repeat([]byte("x"), 1<<20-40) },
		"annotations": func(s *corev1.Secret) { s.Annotations["theirs"] = strings.Repeat("x", 256<<10-180) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, config.Enforce)
			k := r.keeper("acme/*")
			r.ensure(k, widgets)
			pod := r.pod(widgets)
			secret := r.secret()
			fill(secret)
			require.NoError(t, r.Update(t.Context(), secret))
			r.sweep(k)
			require.EqualError(t, k.Ensure(t.Context(), r.namespace, githubWidgets), "the Secret "+scope.SecretName+" is full")
			assert.NotEmpty(t, r.value(widgets))

			require.NoError(t, r.Delete(t.Context(), pod))
			r.sweep(k)
			r.ensure(k, githubWidgets)
			assert.NotContains(t, r.secret().Data, widgets.Key())
			assert.Equal(t, secret.Data["theirs"], r.secret().Data["theirs"])
		})
	}
}

func TestARefusedWriteIsReportedWithoutTheServersText(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	r.ensure(k, widgets)
	secret := r.secret()
	secret.Immutable = new(true)
	require.NoError(t, r.Update(t.Context(), secret))
	assert.EqualError(
		t,
		k.Ensure(t.Context(), r.namespace, githubWidgets),
		"the Secret runnergate-tokens could not be written (Invalid)",
	)
}
