package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/token"
	"runnergate.io/runnergate/webhook"
)

// suite is the handlers in this process, behind a real API server with the shipped hooks.
// Its forge is the Forgejo fake, which counts calls; the black-box tests use a real Gitea.
type suite struct {
	*controlplane.ControlPlane
	forge    *forgetest.Forgejo
	handlers http.Handler
	apiCalls atomic.Int64 // made by the handlers and their caches, watches aside
}

var (
	stops   []func() error
	started = sync.OnceValues(startSuite)
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	m.Run()
	for i := len(stops) - 1; i >= 0; i-- {
		if err := stops[i](); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

func realCluster(t testing.TB) *suite {
	s, err := started()
	require.NoError(t, err)
	return s
}

func startSuite() (s *suite, err error) {
	s = &suite{}
	if s.ControlPlane, err = controlplane.Start(controlplane.Options{LocalWebhooks: true}); err != nil {
		return nil, err
	}
	if s.forge, err = forgetest.NewForgejo(forgetest.Options{}); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	ctx, cancel := context.WithCancel(context.Background())
	stops = append(stops, s.Stop, func() error { cancel(); s.forge.Close(); return nil })
	return s, errors.Join(s.forge.CreateOrg("acme"), s.forge.CreateRepo("acme/widgets"), s.serve(ctx),
		s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ci", Labels: labelled(config.Enforce)}}))
}

func labelled(mode config.Mode) map[string]string {
	return map[string]string{config.ModeLabel: string(mode)}
}

func (s *suite) counting(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if !r.URL.Query().Has("watch") {
			s.apiCalls.Add(1)
		}
		return next.RoundTrip(r)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func settings(forgeURL, tokenFile string) (*config.Config, error) {
	return config.Parse(fmt.Appendf(nil, `{apiVersion: runnergate.io/v1alpha1, kind: Config, preflightImage: runnergate,
		forges: [{name: home, type: forgejo, url: %q, aliases: ["https://forge.example.com"], tokenFile: %q,
		grants: [{namespaces: ["ci*"], scopes: ["acme/*"]}]}]}`, forgeURL, tokenFile))
}

func (s *suite) serve(ctx context.Context) error {
	tokenFile := filepath.Join(s.Dir, "token")
	cfg, err := settings(s.forge.URL, tokenFile)
	if err = errors.Join(err, os.WriteFile(tokenFile, []byte(s.forge.Token), 0o600)); err != nil {
		return err
	}
	counted := rest.CopyConfig(s.Config)
	counted.Wrap(s.counting)
	forges, forgeErr := connect.All(cfg.Forges)
	cacheOptions, cacheErr := cluster.CacheOptions()
	api, apiErr := cluster.NewAPI(counted)
	live, liveErr := client.New(counted, client.Options{})
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{
		Host: s.Webhook.LocalServingHost, Port: s.Webhook.LocalServingPort, CertDir: s.Webhook.LocalServingCertDir,
	})
	mgr, err := manager.New(counted, manager.Options{
		Cache: cacheOptions, WebhookServer: server, Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err = errors.Join(forgeErr, cacheErr, apiErr, liveErr, err); err != nil {
		return err
	}
	storage, err := cluster.WatchStorage(ctx, mgr.GetCache(), api)
	if err != nil {
		return err
	}
	keeper := token.NewKeeper(token.Options{Cached: mgr.GetCache(), Live: live, Forges: forges, Directory: cfg.Directory})
	sources := policy.Sources{Forges: forges, Claims: storage, Volumes: storage, Tokens: keeper}
	webhook.Register(mgr.GetWebhookServer(), webhook.Options{
		Policy:     &policy.Policy{Config: cfg, Sources: sources},
		Workloads:  api,
		Namespaces: webhook.NewNamespaces(policy.Modes{}, mgr.GetCache(), live),
		Events:     event.NewRecorder(mgr.GetEventRecorder("runnergate"), "Admit"),
		Metrics:    webhook.NewMetrics(prometheus.NewRegistry()),
	})
	s.handlers = server.WebhookMux()
	failed := make(chan error, 1)
	go func() { failed <- mgr.Start(ctx) }()
	select {
	case <-mgr.Elected(): // with no election, that is once the caches are full
		return nil
	case err := <-failed:
		return err
	}
}

// namespace makes one, and returns once the API server sends its objects to the webhook.
func (s *suite) namespace(t *testing.T, mode config.Mode) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "ci-", Labels: labelled(mode)}}
	require.NoError(t, s.Client.Create(t.Context(), namespace))
	require.Eventually(t, func() bool {
		probe := s.Kubectl(t.Context(), "", "-n", namespace.Name, "run", webhook.ProbeName, "--image=x",
			"--dry-run=server", "--annotations=runnergate.io/scope=a")
		return len(probe.Warnings()) == 1
	}, time.Minute, 100*time.Millisecond)
	return namespace.Name
}
