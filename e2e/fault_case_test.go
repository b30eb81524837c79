package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

// faultCase is one fault's namespace and forge entry, with traffic running until the test ends.
type faultCase struct {
	space
	*traffic
	env   *faultStack
	forge *config.Forge
	proxy *faultproxy.Proxy // nil in the direct case
}

func (r *faultStack) faultCase(t *testing.T) *faultCase {
	t.Helper()
	n := int(r.taken.Add(1))
	require.LessOrEqual(t, n, len(r.proxies), "the stack needs more cases")
	l := &faultCase{env: r, forge: &r.Config.Forges[n], proxy: r.proxies[n-1]}
	return l.open(t, l.forge.Name)
}

// directCase reaches Gitea with no proxy in between.
func (r *faultStack) directCase(t *testing.T) *faultCase {
	t.Helper()
	return (&faultCase{env: r, forge: &r.Config.Forges[0]}).open(t, "ci")
}

func (l *faultCase) open(t *testing.T, prefix string) *faultCase {
	t.Helper()
	l.space = l.env.namespace(t, prefix, enforce)
	l.awaitToken(l.launch(steadyScope), l.env.tokens[steadyScope])
	l.awaitVerdicts()
	t.Cleanup(l.close)
	l.traffic = startTraffic(t, time.Second, l.round)
	return l
}

// close checks that the watcher reported no existing scope as missing either, and leaves it nothing more to do here.
func (l *faultCase) close() {
	ctx := context.WithoutCancel(l.t.Context())
	var events corev1.EventList
	assert.NoError(l.t, l.Client.List(ctx, &events, client.InNamespace(l.name),
		client.MatchingFields{"reason": "ScopeMissing"}))
	for _, event := range events.Items {
		assert.NotContains(l.t, event.Message, steadyScope)
		assert.NotContains(l.t, event.Message, spareScope)
	}
	assert.NoError(l.t, l.Kubectl(ctx, "", "label", "namespace", l.name, config.ModeLabel+"-").Err)
}

// round is what must hold at every moment: a healthy runner is admitted, and its pod has the right token.
func (l *faultCase) round(ctx context.Context) (failureKind, error) {
	if _, err := l.create(ctx, giteaRunner("traffic", steadyScope).deployment(), client.DryRunAll); err != nil {
		return classifyFailure(err), err
	}
	pod := l.runnerPod(steadyScope)
	if _, err := l.create(ctx, pod); err != nil {
		return classifyFailure(err), err
	}
	secret := &corev1.Secret{}
	if err := client.IgnoreNotFound(l.Client.Get(ctx, l.secretKey(), secret)); err != nil {
		return unreachable, err
	}
	if err := l.Client.Delete(ctx, pod); err != nil {
		return unreachable, err
	}
	switch injections := sandbox.Injections(&pod.Spec); {
	case len(injections) != 1:
		return neverTolerated, fmt.Errorf("a pod was admitted with %d references", len(injections))
	case len(secret.Data[injections[0].Key]) == 0:
		return keyAbsent, fmt.Errorf("the token of %s was lost", steadyScope)
	case string(secret.Data[injections[0].Key]) != l.env.tokens[steadyScope]:
		return neverTolerated, fmt.Errorf("a pod of %s was given a wrong token", steadyScope)
	}
	return neverTolerated, nil
}

func classifyFailure(err error) failureKind {
	if strings.Contains(err.Error(), "denied the request") {
		return neverTolerated
	}
	return unreachable
}

func (l *faultCase) runnerPod(scope string) *corev1.Pod {
	pod := giteaRunner("runner", scope).pod()
	pod.Namespace, pod.Name, pod.GenerateName = l.name, "", "runner-"
	return pod
}

// create returns the warnings. It costs far less than kubectl.
func (l *faultCase) create(
	ctx context.Context, object client.Object, options ...client.CreateOption,
) (warnings []string, err error) {
	object.SetNamespace(l.name)
	err = l.env.listener.Create(context.WithValue(ctx, warningKeeper{}, &warnings), object, options...)
	l.env.recordOutput(object, warnings, err)
	return warnings, err
}

// launch creates a pod that stays. It must be admitted, with a warning that holds each of the texts.
func (l *faultCase) launch(scope string, texts ...string) *corev1.Pod {
	l.t.Helper()
	pod := l.runnerPod(scope)
	warnings, err := l.create(l.t.Context(), pod)
	require.NoError(l.t, err)
	for _, text := range texts {
		assert.Contains(l.t, strings.Join(warnings, "\n"), text)
	}
	return pod
}

func (l *faultCase) awaitToken(pod *corev1.Pod, want string) {
	l.t.Helper()
	eventually(l.t, func(c *assert.CollectT) {
		token, err := l.TokenOf(l.t.Context(), pod)
		require.NoError(c, err)
		assert.Equal(c, want, token)
	})
}

func (l *faultCase) assertNoToken(c assert.TestingT, pod *corev1.Pod) {
	_, err := l.TokenOf(l.t.Context(), pod)
	assert.ErrorContains(c, err, "absent or empty")
}

// verdict asks one replica about a scope. It returns "denied", or else the warnings.
func (l *faultCase) verdict(ctx context.Context, replica *sandbox.Replica, scope string) (string, error) {
	response, err := l.env.reviewer.Review(ctx, replica, "/validate/enforce", l.runnerPod(scope))
	if err != nil {
		return "", err
	}
	if !response.Allowed {
		return "denied", nil
	}
	l.env.recordOutput(response.Warnings)
	// The validator also misses the reference, which the mutator would have added.
	warnings := slices.DeleteFunc(response.Warnings, func(w string) bool {
		return strings.HasPrefix(w, "registration-token")
	})
	return strings.Join(warnings, "\n"), nil
}

func (l *faultCase) assertVerdict(c require.TestingT, replica *sandbox.Replica, scope, pattern string) {
	verdict, err := l.verdict(l.t.Context(), replica, scope)
	require.NoError(c, err)
	assert.Regexp(c, pattern, verdict)
}

// awaitVerdicts returns once each replica admits a healthy runner and denies an orphan.
func (l *faultCase) awaitVerdicts() {
	l.t.Helper()
	for _, replica := range l.Replicas() {
		eventually(l.t, func(c *assert.CollectT) {
			l.assertVerdict(c, replica, orphanScope, "^denied$")
			l.assertVerdict(c, replica, steadyScope, "^$")
		})
	}
}

func (l *faultCase) secretKey() client.ObjectKey {
	return client.ObjectKey{Namespace: l.name, Name: sandbox.TokenSecret}
}

func (l *faultCase) secret() *corev1.Secret {
	l.t.Helper()
	secret := &corev1.Secret{}
	require.NoError(l.t, l.Client.Get(l.t.Context(), l.secretKey(), secret))
	return secret
}
