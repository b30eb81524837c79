// Package certmanager runs cert-manager's own controllers and CA injector inside
// this process, against any cluster. Its admission webhook is left out, so
// Certificates and Issuers are checked only against their schemas.
package certmanager

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/cainjector"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"runnergate.io/runnergate/internal/testbed/tools"

	// Each of these registers a controller or an issuer.
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/revisionmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

const workers = 2

// Silence turns off the logs of this process's Kubernetes libraries: look for a
// failure in the status and Events of the Certificate. Call it before using them.
var Silence = sync.OnceFunc(func() {
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
})

// Start installs cert-manager's CRDs and runs it, silently, until stop is called.
func Start(kubeconfig string) (stop func() error, err error) {
	Silence()
	cfg, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	cfg.UserAgent = "cainjector" // its field manager; injection fails without one
	cfg.QPS = -1
	if err := installCRDs(cfg); err != nil {
		return nil, fmt.Errorf("install cert-manager's CRDs: %w", err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := newInjector(ctx, cfg)
	if err == nil {
		err = addControllers(ctx, mgr, kubeconfig)
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start cert-manager: %w", err)
	}
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	return func() error {
		cancel()
		return <-done
	}, nil
}

// installCRDs takes them from the module that the controllers were built from.
func installCRDs(cfg *rest.Config) error {
	list := exec.Command("go", "list", "-m", "-f={{.Dir}}", "github.com/cert-manager/cert-manager")
	list.Dir = filepath.Join(tools.Root(), "e2e")
	module, err := list.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", list, err)
	}
	_, err = envtest.InstallCRDs(cfg, envtest.CRDInstallOptions{
		Paths:              []string{filepath.Join(strings.TrimSpace(string(module)), "deploy", "crds")},
		ErrorIfPathMissing: true,
		MaxTime:            2 * time.Minute,
	})
	return err
}

func newInjector(ctx context.Context, cfg *rest.Config) (manager.Manager, error) {
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), cmapi.AddToScheme(types)); err != nil {
		return nil, err
	}
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:     types,
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)}, // one process may serve several clusters
	})
	if err != nil {
		return nil, err
	}
	return mgr, cainjector.RegisterAllInjectors(ctx, mgr, cainjector.SetupOptions{
		EnableCertificatesDataSource: true,
		EnabledReconcilersFor: map[string]bool{
			cainjector.MutatingWebhookConfigurationName:   true,
			cainjector.ValidatingWebhookConfigurationName: true,
		},
	})
}

func addControllers(ctx context.Context, mgr manager.Manager, kubeconfig string) error {
	factory, err := controller.NewContextFactory(ctx,
		controller.ContextOptions{Kubeconfig: kubeconfig, KubernetesAPIQPS: -1})
	if err != nil {
		return err
	}
	root, err := factory.Build()
	if err != nil {
		return err
	}
	for name, construct := range controller.Known() {
		c, err := construct(factory)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return c.Run(workers, ctx) })); err != nil {
			return err
		}
	}
	// Only now has every controller asked for its informers.
	root.SharedInformerFactory.Start(ctx.Done())
	root.KubeSharedInformerFactory.Start(ctx.Done())
	return nil
}
