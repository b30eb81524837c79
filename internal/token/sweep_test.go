package token_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/token"
)

const sweepInterval = 15 * time.Second

func TestAKeyNeedsItsAnnotationGrantAndReferenceTogether(t *testing.T) {
	declaring := func(text string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Annotations[object.ScopeAnnotation] = text }
	}
	for name, c := range map[string]struct {
		change  func(*corev1.Pod)
		granted string
		earned  bool
	}{
		"all three":      {func(*corev1.Pod) {}, "acme/*", true},
		"a URL as typed": {declaring(" https://forge.example.com/Acme/Widgets.git "), "acme/*", true},
		"an init container": {func(p *corev1.Pod) {
			p.Spec.InitContainers, p.Spec.Containers = p.Spec.Containers, []corev1.Container{{Name: "main", Image: "main"}}
		}, "acme/*", true},
		"no grant":      {func(*corev1.Pod) {}, "acme", false},
		"no annotation": {func(p *corev1.Pod) { p.Annotations = nil }, "acme/*", false},
		"another scope": {declaring("acme/gadgets"), "acme/*", false},
		"no reference":  {func(p *corev1.Pod) { p.Spec.Containers[0].Env = nil }, "acme/*", false},
		"another Secret": {func(p *corev1.Pod) {
			p.Spec.Containers[0].Env[0].ValueFrom.SecretKeyRef.Name = "mine"
		}, "acme/*", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, config.Enforce)
			r.pod(widgets, c.change)
			r.sweep(r.keeper(c.granted))
			assert.Equal(t, c.earned, r.forgejo.ScopeOf(r.value(widgets)) == "acme/widgets")
			assert.Equal(t, c.earned, r.forgejo.Calls("") > 0)
			assert.Zero(t, r.github.Calls(""))
		})
	}
}

func TestTheSweepRepairsTheSecret(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	r.pod(widgets)
	r.pod(githubWidgets)
	repaired := func(after string) {
		r.pass(sweepInterval)
		r.sweep(k)
		assert.Equal(t, "acme/widgets", r.forgejo.ScopeOf(r.value(widgets)), after)
		assert.Greater(t, r.github.Life(r.value(githubWidgets)), 30*time.Minute, after)
	}
	repaired("the start")
	old := r.secret()

	require.NoError(t, r.forgejo.ResetToken("acme/widgets"))
	r.pass(50 * time.Minute)
	repaired("a reset, and most of an hour")

	require.NoError(t, r.Delete(t.Context(), r.secret()))
	repaired("deletion")

	edited := r.secret()
	edited.Data = old.Data
	require.NoError(t, r.Update(t.Context(), edited))
	repaired("old data under new annotations")

	require.NoError(t, r.Delete(t.Context(), r.secret()))
	old.ObjectMeta = metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Annotations: old.Annotations}
	require.NoError(t, r.Create(t.Context(), old))
	repaired("a restore")
}

func TestUnknownNeverChangesAKey(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	r.pod(widgets)
	r.sweep(k)
	before := r.secret()

	r.forgejo.Intercept(unavailable)
	for range 3 {
		r.pass(24 * time.Hour)
		r.sweep(k)
	}
	assert.Equal(t, before, r.secret())
	require.EqualError(t, k.Problem(r.namespace, widgets.Key()), "the forge answered HTTP 502")

	r.forgejo.Intercept(nil)
	r.pass(sweepInterval)
	r.sweep(k)
	assert.NoError(t, k.Problem(r.namespace, widgets.Key()))
}

func TestAKeyIsBlankedWhenItsGrantGoes(t *testing.T) {
	for name, withdraw := range map[string]func(*fixture) *token.Keeper{
		"from the configuration": func(r *fixture) *token.Keeper { return r.keeper("acme/gadgets") },
		"with its forge": func(r *fixture) *token.Keeper {
			return r.keeper("acme/*", func(o *token.Options) { o.Directory = nil })
		},
		"by a transfer": func(r *fixture) *token.Keeper {
			require.NoError(r.t, r.forgejo.RenameRepo("acme/widgets", "other/plans"))
			return r.keeper("acme/*")
		},
		"with the namespace's label": func(r *fixture) *token.Keeper {
			require.NoError(r.t, r.Update(r.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}))
			return r.keeper("acme/gadgets")
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, used := range []bool{true, false} {
				r := newFixture(t, config.Enforce)
				r.ensure(r.keeper("acme/*"), widgets)
				if used {
					r.pod(widgets)
				}
				k := withdraw(r)
				r.sweep(k)
				assert.Contains(t, r.secret().Data, widgets.Key(), "a pod whose key is absent cannot start")
				assert.Empty(t, r.value(widgets))

				r.sweep(k)
				writes := r.writes.Load()
				r.pass(sweepInterval)
				r.sweep(k)
				assert.Equal(t, writes, r.writes.Load())
			}
		})
	}
}

func TestAKeyIsRemovedAfterADayUnused(t *testing.T) {
	r := newFixture(t, config.Enforce)
	pod := r.pod(widgets)
	after := func(d time.Duration) map[string][]byte {
		r.pass(d)
		r.sweep(r.keeper("acme/*")) // a new leader each time: only the Secret remembers
		return r.secret().Data
	}
	require.Contains(t, after(0), widgets.Key())
	secret := r.secret()
	secret.Data["theirs"] = []byte("kept")
	require.NoError(t, r.Update(t.Context(), secret))
	require.Contains(t, after(48*time.Hour), widgets.Key())

	pod.Status.Phase = corev1.PodSucceeded
	require.NoError(t, r.Status().Update(t.Context(), pod))
	after(0)
	require.Contains(t, after(23*time.Hour), widgets.Key())
	r.ensure(r.keeper("acme/*"), widgets) // for a pod that comes and goes between two sweeps
	require.Contains(t, after(2*time.Hour), widgets.Key())
	require.Contains(t, after(23*time.Hour), widgets.Key())
	assert.Equal(t, map[string][]byte{"theirs": []byte("kept")}, after(time.Hour))
	assert.Empty(t, r.secret().Annotations)
}

func TestAuditModeRenewsKeysButCreatesNone(t *testing.T) {
	for _, c := range []struct{ namespace, install config.Mode }{
		{config.Audit, config.Enforce}, {config.Enforce, config.Audit},
	} {
		r := newFixture(t, c.namespace)
		k := r.keeper("acme/*", func(o *token.Options) { o.ModeOf = policy.Modes{Configured: c.install}.Of })
		r.pod(widgets)
		r.pod(githubWidgets)
		r.sweep(k)
		assert.Empty(t, r.secret().Name)
		assert.Zero(t, r.github.Mints())
		require.ErrorContains(t, k.Problem(r.namespace, widgets.Key()), "audit mode")

		r.ensure(r.keeper("acme/*"), githubWidgets)
		r.pass(time.Hour)
		r.sweep(k)
		assert.True(t, r.github.Accepts(r.value(githubWidgets)))
		assert.Len(t, r.secret().Data, 1)
	}
}

func TestASlowScopeDoesNotHoldUpTheSweep(t *testing.T) {
	r := newFixture(t, config.Enforce)
	for _, name := range []string{"slow1", "slow2"} {
		require.NoError(t, r.forgejo.CreateRepo("acme/"+name))
		r.pod(repo("home", name))
	}
	r.pod(widgets)
	// The slow scopes answer only once the other has its key.
	r.forgejo.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		for strings.Contains(request.URL.Path, "slow") && r.writes.Load() == 0 && request.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		next.ServeHTTP(w, request)
	})
	r.sweep(r.keeper("acme/*"))
	assert.Len(t, r.secret().Data, 3)
}

func TestAMissingScopeIsAProblemUntilItExists(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k, late := r.keeper("acme/*"), repo("home", "late")
	r.pod(late)
	r.sweep(k)
	require.ErrorIs(t, k.Problem(r.namespace, late.Key()), scope.ErrMissing)
	require.NoError(t, r.forgejo.CreateRepo("acme/late"))
	r.sweep(k)
	require.NoError(t, k.Problem(r.namespace, late.Key()))
	assert.Equal(t, "acme/late", r.forgejo.ScopeOf(r.value(late)))
}

func TestAnOldLeaderSparesAKeyThatARolloutHasGranted(t *testing.T) {
	r := newFixture(t, config.Enforce)
	old := r.keeper("acme/gadgets")
	r.pass(time.Hour)
	r.ensure(r.keeper("acme/*"), widgets)
	r.pod(widgets)
	r.sweep(old)
	assert.NotEmpty(t, r.value(widgets))

	r.pass(11 * time.Minute) // the rollout was undone
	r.sweep(old)
	assert.Empty(t, r.value(widgets))
}

func TestAKeyIsRemovedFromANamespaceThatHasLostItsLabel(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k := r.keeper("acme/*")
	r.ensure(k, widgets)
	require.NoError(t, r.Update(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}))
	r.sweep(k)
	assert.NotEmpty(t, r.value(widgets))
	r.pass(25 * time.Hour)
	r.sweep(k)
	assert.Empty(t, r.secret().Data)
}

func TestGitHubIsAskedAboutAMissingScopeOnceAMinute(t *testing.T) {
	r := newFixture(t, config.Enforce)
	k, gone := r.keeper("acme/*"), repo("github", "gone")
	r.pod(gone)
	for range 8 {
		r.sweep(k)
		require.ErrorIs(t, k.Problem(r.namespace, gone.Key()), scope.ErrMissing)
		r.pass(sweepInterval)
	}
	assert.Equal(t, 2, r.github.Calls("/repos/acme/gone"))
}
