package token_test

import (
	"context"
	"log"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/forge/gitea"
	"runnergate.io/runnergate/internal/forge/github"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/token"
)

var apiServer *controlplane.ControlPlane

// startCluster is lazy, since the simulations and benchmarks need none.
var startCluster = sync.OnceFunc(func() {
	var err error
	if apiServer, err = controlplane.Start(controlplane.Options{}); err != nil {
		log.Fatal(err)
	}
})

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	m.Run()
	if apiServer != nil {
		_ = apiServer.Stop()
	}
}

// forges are a Forgejo named home and a GitHub named github. Each has acme/widgets.
type forges struct {
	forgejo *forgetest.Forgejo
	github  *forgetest.GitHub
}

var (
	widgets       = repo("home", "widgets")
	githubWidgets = repo("github", "widgets")
)

func repo(forgeName, name string) scope.Target {
	return scope.Target{Forge: forgeName, Scope: scope.Scope{Level: scope.Repository, Owner: "acme", Repo: name}}
}

func newForges(t testing.TB) (f forges) {
	var err error
	f.forgejo, err = forgetest.NewForgejo(forgetest.Options{InMemory: true})
	require.NoError(t, err)
	f.github, err = forgetest.NewGitHub(forgetest.Options{InMemory: true})
	require.NoError(t, err)
	for _, err := range []error{
		f.forgejo.CreateOrg("acme"), f.forgejo.CreateRepo("acme/widgets"), f.forgejo.CreateOrg("other"),
		f.github.CreateOrg("acme"), f.github.CreateRepo("acme/widgets"), f.github.CreateOrg("other"),
	} {
		require.NoError(t, err)
	}
	return f
}

// options are for one replica, with a cache of its own, that grants one pattern to every namespace.
func (f forges) options(t testing.TB, now func() time.Time, granted string) token.Options {
	toForgejo, err := transport.New(f.forgejo.URL, f.forgejo)
	require.NoError(t, err)
	toGitHub, err := transport.New(github.APIURL(f.github.URL), f.github)
	require.NoError(t, err)
	holding := func(text string) transport.File { return func() ([]byte, error) { return []byte(text), nil } }
	pattern, err := scope.ParsePattern(granted)
	require.NoError(t, err)
	grants := []scope.Grant{{Namespaces: []string{"*"}, Scopes: []scope.Pattern{pattern}}}
	return token.Options{
		Forges: forge.NewSet(now,
			forge.Member{Name: "home", Driver: gitea.New(scope.Forgejo, toForgejo, holding(f.forgejo.Token))},
			forge.Member{Name: "github", Driver: github.New(toGitHub, holding(f.github.Token))}),
		Directory: scope.Directory{
			{Name: "home", Grants: grants, Addresses: []scope.Address{{Host: "forge.example.com"}}},
			{Name: "github", Type: scope.GitHub, Grants: grants},
		},
		ModeOf: policy.Modes{}.Of,
		Now:    now,
	}
}

// fixture is one namespace on the real API server, with a clock that tests move.
type fixture struct {
	forges
	client.Client // counts writes, and lists nothing from other tests
	t             *testing.T
	namespace     string
	began         time.Time
	passed        atomic.Int64
	writes        atomic.Int64

	mu  sync.Mutex
	log []string
}

func newFixture(t *testing.T, mode config.Mode) *fixture {
	startCluster()
	namespace := &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "ci-", Labels: map[string]string{config.ModeLabel: string(mode)}},
	}
	require.NoError(t, apiServer.Client.Create(t.Context(), namespace))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}
	require.NoError(t, client.IgnoreAlreadyExists(apiServer.Client.Create(t.Context(), account)))
	return &fixture{forges: newForges(t), Client: apiServer.Client, t: t, namespace: namespace.Name, began: time.Now()}
}

func (r *fixture) now() time.Time { return r.began.Add(time.Duration(r.passed.Load())) }

func (r *fixture) pass(d time.Duration) {
	r.passed.Add(int64(d))
	r.github.Advance(d)
}

func (r *fixture) keeper(granted string, changes ...func(*token.Options)) *token.Keeper {
	options := r.options(r.t, r.now, granted)
	options.Cached, options.Live, options.Pods = r, r, r.pods
	options.Log = funcr.New(func(_, line string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.log = append(r.log, line)
	}, funcr.Options{Verbosity: 9})
	for _, change := range changes {
		change(&options)
	}
	return token.NewKeeper(options)
}

func (r *fixture) Patch(
	ctx context.Context,
	object client.Object,
	patch client.Patch,
	options ...client.PatchOption,
) error {
	err := r.Client.Patch(ctx, object, patch, options...)
	if err == nil {
		r.writes.Add(1)
	}
	return err
}

func (r *fixture) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := r.Client.List(ctx, list, append(options, client.InNamespace(r.namespace))...)
	if list, ok := list.(*corev1.NamespaceList); ok {
		list.Items = slices.DeleteFunc(list.Items, func(n corev1.Namespace) bool { return n.Name != r.namespace })
	}
	return err
}

func (r *fixture) pods(ctx context.Context, _ string) (pods []*facts.TokenRefs, err error) {
	var list corev1.PodList
	err = r.List(ctx, &list)
	for i := range list.Items {
		if pod := cluster.TokenRefsOf(&list.Items[i]); pod != nil {
			pods = append(pods, pod)
		}
	}
	return pods, err
}

func (r *fixture) secret() *corev1.Secret {
	secret := &corev1.Secret{}
	require.NoError(
		r.t,
		client.IgnoreNotFound(r.Get(r.t.Context(), client.ObjectKey{Namespace: r.namespace, Name: scope.SecretName}, secret)),
	)
	return secret
}

func (r *fixture) value(target scope.Target) string { return string(r.secret().Data[target.Key()]) }

func (r *fixture) ensure(k *token.Keeper, target scope.Target) {
	r.t.Helper()
	require.NoError(r.t, k.Ensure(r.t.Context(), r.namespace, target))
}

func (r *fixture) sweep(k *token.Keeper) {
	r.t.Helper()
	require.NoError(r.t, k.Sweep(r.t.Context()))
}

// podFor returns a pod as the webhook admits it.
func podFor(namespace string, target scope.Target) *corev1.Pod {
	reference := &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: scope.SecretName},
		Key:                  target.Key(),
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    namespace,
			GenerateName: "runner-",
			Annotations:  map[string]string{object.ScopeAnnotation: target.Scope.String()},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{
				Name:  "runner",
				Image: "runner",
				Env:   []corev1.EnvVar{{Name: "TOKEN", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: reference}}},
			},
		}},
	}
}

func (r *fixture) pod(target scope.Target, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := podFor(r.namespace, target)
	for _, change := range changes {
		change(pod)
	}
	require.NoError(r.t, r.Create(r.t.Context(), pod))
	return pod
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusBadGateway)
}
