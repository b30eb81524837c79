package token_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/testbed/tools"
	"runnergate.io/runnergate/internal/token"
)

// memory is a cluster of one namespace, for runs in virtual time, which no real API server can follow.
type memory struct {
	client.Client
	pods   []*facts.TokenRefs
	secret atomic.Pointer[corev1.Secret]
}

func newMemory() *memory {
	m := &memory{}
	m.secret.Store(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: scope.SecretName, Annotations: map[string]string{}},
		Data:       map[string][]byte{},
	})
	return m
}

func (m *memory) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	*object.(*corev1.Secret) = *m.secret.Load()
	return nil
}

func (m *memory) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *corev1.NamespaceList:
		list.Items = []corev1.Namespace{
			{ObjectMeta: metav1.ObjectMeta{Name: "ci", Labels: map[string]string{config.ModeLabel: "enforce"}}},
		}
	case *corev1.SecretList:
		list.Items = []corev1.Secret{*m.secret.Load()}
	}
	return nil
}

func (m *memory) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	body, err := patch.Data(object)
	for done := false; err == nil && !done; {
		old := m.secret.Load()
		next := *old
		next.Annotations, next.Data = maps.Clone(old.Annotations), maps.Clone(old.Data)
		err = json.Unmarshal(body, &next)
		done = m.secret.CompareAndSwap(old, &next)
	}
	return err
}

// The leader sweeps, and the watcher looks each scope up once a minute.
func TestTwoHundredScopesStayFreshWithinGitHubsLimits(t *testing.T) {
	day := 24
	if testing.Short() {
		day = 2
	}
	for _, c := range []struct {
		off   time.Duration
		hours int
	}{{0, day}, {-10 * time.Minute, 2}, {10 * time.Minute, 2}} {
		t.Run(fmt.Sprintf("%d hours with the clock %s off", c.hours, c.off), func(t *testing.T) {
			tools.Simulate(t, func(t *testing.T) { simulate(t, c.off, c.hours) })
		})
	}
}

func simulate(t *testing.T, off time.Duration, hours int) {
	f, m := newForges(t), newMemory()
	f.github.Advance(off)
	targets := map[string]scope.Target{}
	for i := range 200 {
		target := repo("github", fmt.Sprint("r", i))
		require.NoError(t, f.github.CreateRepo(target.Scope.String()))
		targets[target.Key()], m.pods = target, append(m.pods, cluster.TokenRefsOf(podFor("ci", target)))
	}
	options := f.options(t, time.Now, "acme/*")
	options.Cached, options.Live = m, m
	options.Pods = func(context.Context, string) ([]*facts.TokenRefs, error) { return m.pods, nil }
	go func() { assert.NoError(t, token.NewKeeper(options).Start(t.Context())) }()

	time.Sleep(2 * time.Minute) // so many first tokens are paced
	least := time.Hour
	for tick := range hours * 240 {
		for key, target := range targets {
			least = min(least, f.github.Life(string(m.secret.Load().Data[key])))
			if tick%4 == 0 {
				_, err := options.Forges.Lookup(t.Context(), target)
				require.NoError(t, err)
			}
		}
		time.Sleep(sweepInterval)
	}
	usage := f.github.Usage()
	t.Logf("least life %s; %d mints an hour; %+v", least, f.github.Mints()/hours, usage)
	assert.Greater(t, least, 30*time.Minute)
	assert.Zero(t, usage.Refused)
	assert.Less(t, usage.PeakHour, 1000, "of 5,000")
	assert.LessOrEqual(t, f.github.Mints(), 200+hours*450)
}

func BenchmarkWarmEnsure(b *testing.B) {
	for _, target := range []scope.Target{widgets, githubWidgets} {
		b.Run(target.Forge, func(b *testing.B) {
			options, m := newForges(b).options(b, time.Now, "acme/*"), newMemory()
			options.Cached, options.Live = m, m
			k := token.NewKeeper(options)
			for b.Loop() {
				if err := k.Ensure(b.Context(), "ci", target); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
