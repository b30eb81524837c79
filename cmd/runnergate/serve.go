package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"runnergate.io/runnergate/certs"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/leader"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/scan"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/logs"
	"runnergate.io/runnergate/internal/source/records"
	"runnergate.io/runnergate/internal/token"
	"runnergate.io/runnergate/internal/watch"
	"runnergate.io/runnergate/webhook"
)

type serveOptions struct {
	kube                                          kubeFlags
	configFile, certDir, clientCA                 string
	webhookAddress, metricsAddress, healthAddress string
	pprofAddress                                  string
	leaderElect                                   bool
}

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve --config FILE --cert-dir DIR",
		Short:   "Run the admission webhook and the watcher",
		Example: `  runnergate serve --config /etc/runnergate/config.yaml --cert-dir /etc/runnergate/tls`,
		Args:    cobra.NoArgs,
	}
	o := serveOptions{kube: addKubeFlags(cmd)}
	cmd.Flags().StringVar(&o.configFile, "config", "", "configuration `file`")
	cmd.Flags().StringVar(&o.certDir, "cert-dir", "", "`directory` with tls.crt and tls.key, reloaded when they change")
	cmd.Flags().StringVar(&o.clientCA, "client-ca", "",
		"PEM `file` of the CAs that must have signed a webhook caller's certificate (default: any caller)")
	cmd.Flags().StringVar(&o.webhookAddress, "webhook-address", ":10250", "`host:port` of the HTTPS webhook")
	cmd.Flags().StringVar(&o.metricsAddress, "metrics-address", ":8080", "`host:port` of /metrics")
	cmd.Flags().StringVar(&o.healthAddress, "health-address", ":8081", "`host:port` of /healthz and /readyz")
	cmd.Flags().StringVar(&o.pprofAddress, "pprof-address", "", "`host:port` of Go's /debug/pprof (default: off)")
	cmd.Flags().BoolVar(&o.leaderElect, "leader-elect", true, "renew tokens and watch only while holding the Lease")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		ctrllog.SetLogger(log)
		klog.SetLogger(log)
		return o.serve(signals.SetupSignalHandler(), log)
	}
	return cmd
}

// serve is all of the server's wiring.
func (o *serveOptions) serve(ctx context.Context, log logr.Logger) error {
	if o.configFile == "" || o.certDir == "" {
		return errors.New("serve needs --config FILE and --cert-dir DIR")
	}
	defer runtime.KeepAlive(newBallast())
	// The collector works harder near the container's limit, unless GOMEMLIMIT sets another.
	if _, err := memlimit.Set(); err != nil {
		log.Error(err, "the container's memory limit could not be read")
	}
	p, forges, err := loadPolicy(o.configFile)
	if err != nil {
		return err
	}
	certificate, err := certs.NewWatcher(o.certDir)
	if err != nil {
		return err
	}
	api, namespace, err := o.kube.connect()
	if err != nil {
		return err
	}
	mgr, err := o.newManager(certificate)
	if err != nil {
		return err
	}
	storage, err := cluster.WatchStorage(ctx, mgr.GetCache(), api)
	if err != nil {
		return err
	}
	live, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	// Every replica reads namespaces from the cache, so readiness must wait for them.
	if _, err := mgr.GetCache().GetInformer(ctx, &corev1.Namespace{}); err != nil {
		return err
	}
	modes := policy.Modes{OwnNamespace: o.kube.ownNamespace(), Configured: p.Config.Mode}
	p.Claims, p.Volumes, p.Owners = storage, storage, api
	events := mgr.GetEventRecorder("runnergate")
	keeper := token.NewKeeper(token.Options{
		Cached: mgr.GetCache(), Pods: cluster.PodsIn(mgr.GetCache()), Live: live,
		Forges: forges, Directory: p.Config.Directory, ModeOf: modes.Of, Log: log.WithName("token"),
	})
	learned := &records.Store{ConfigMaps: api.CoreV1().ConfigMaps(modes.OwnNamespace)}
	p.Tokens, p.Memory = keeper, learned
	webhook.Register(mgr.GetWebhookServer(), webhook.Options{
		Policy: &p, Workloads: api, Leaving: ctx.Done(), Log: log.WithName("webhook"),
		Namespaces: webhook.NewNamespaces(modes, mgr.GetCache(), live),
		Events:     event.NewRecorder(events, "Admit"), Metrics: webhook.NewMetrics(metrics.Registry),
	})
	scanner := scan.Scanner{API: api, Policy: p, Storage: storage, KeyProblem: keeper.Problem, Rotation: &logs.Rotation{}}
	scanner.Records = &records.Source{Forges: forges, Store: learned, Watching: true}
	watcher := watch.New(watch.Options{
		Config: p.Config, Namespaces: mgr.GetCache(), OwnNamespace: modes.OwnNamespace, Delete: api.Delete,
		DeleteRecord: forges.DeleteRecord, Scan: scanner.Take, BeforePass: collectEagerly, Reports: live,
		Events: event.NewRecorder(events, "Watch"), Registry: metrics.Registry, Log: log.WithName("watch"),
	})
	metrics.Registry.MustRegister(certificate, forges,
		newGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	err = errors.Join(mgr.Add(certificate), mgr.Add(learned),
		o.addLeaderWork(mgr, namespace, keeper, watcher), addProbes(mgr))
	if err != nil {
		return err
	}
	log.Info("starting", "version", buildVersion(), "mode", p.Config.Mode, "forges", p.Config.Directory.Names())
	return mgr.Start(webhook.Linger(ctx))
}

func (o *serveOptions) newManager(certificate *certs.Watcher) (manager.Manager, error) {
	server, serverErr := o.newWebhookServer(certificate)
	cfg, kubeErr := o.kube.restConfig()
	cacheOptions, cacheErr := cluster.CacheOptions()
	if err := errors.Join(serverErr, kubeErr, cacheErr); err != nil {
		return nil, err
	}
	return manager.New(cfg, manager.Options{
		Cache:                  cacheOptions,
		Metrics:                metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress: o.healthAddress,
		PprofBindAddress:       o.pprofAddress,
		WebhookServer:          server,
	})
}

func (o *serveOptions) newWebhookServer(certificate *certs.Watcher) (ctrlwebhook.Server, error) {
	host, portText, splitErr := net.SplitHostPort(o.webhookAddress)
	port, err := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || err != nil || port == 0 {
		return nil, fmt.Errorf("--webhook-address %q is not HOST:PORT", o.webhookAddress)
	}
	options := ctrlwebhook.Options{Host: host, Port: int(port), TLSOpts: []func(*tls.Config){func(c *tls.Config) {
		c.GetCertificate = certificate.GetCertificate
		// Over HTTP/2, a large review that waits for memory would block the small ones on its connection.
		c.NextProtos = []string{"http/1.1"}
	}}}
	if o.clientCA != "" {
		clientCAs, err := cert.NewPool(o.clientCA)
		if err != nil {
			return nil, fmt.Errorf("--client-ca: %w", err)
		}
		options.TLSOpts = append(options.TLSOpts, func(c *tls.Config) {
			c.ClientCAs, c.ClientAuth = clientCAs, tls.RequireAndVerifyClientCert
		})
	}
	return ctrlwebhook.NewServer(options), nil
}

// addLeaderWork has one replica at a time do the work or, with no election, this one.
func (o *serveOptions) addLeaderWork(mgr manager.Manager, namespace string, keeper, watcher manager.Runnable) error {
	if !o.leaderElect {
		return errors.Join(mgr.Add(keeper), mgr.Add(watcher))
	}
	election, err := leader.NewElection(mgr.GetConfig(), namespace, keeper, watcher)
	if err != nil {
		return err
	}
	return mgr.Add(election)
}

// addProbes makes readiness wait for TLS and the caches, and never for a forge.
func addProbes(mgr manager.Manager) error {
	return errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("tls", untilPassed(mgr.GetWebhookServer().StartedChecker())),
		mgr.AddReadyzCheck("caches", func(*http.Request) error {
			select {
			case <-mgr.Elected(): // the manager holds no election itself, so this means that its caches are full
				return nil
			default:
				return errors.New("still reading namespaces, claims, volumes and token Secrets")
			}
		}),
	)
}

// untilPassed stops running a check once it has passed. The webhook server's check dials the port with
// no client certificate, which would log a failed handshake at every probe.
func untilPassed(check healthz.Checker) healthz.Checker {
	var passed atomic.Bool
	return func(r *http.Request) error {
		if passed.Load() {
			return nil
		}
		err := check(r)
		passed.Store(err == nil)
		return err
	}
}
