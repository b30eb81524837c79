// Package controlplane runs a real Kubernetes control plane on loopback: etcd,
// the API server and the controller manager. There is no scheduler or kubelet,
// so pods stay Pending.
package controlplane

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"runnergate.io/runnergate/internal/testbed/process"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const startTimeout = 3 * time.Minute

var controllers = []string{
	"deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob",
	"persistentvolume-binder", "pvc-protection", "pv-protection", "ephemeral-volume",
	"garbagecollector", "namespace", "serviceaccount",
}

// Options says what to install at the start.
type Options struct {
	// LocalWebhooks installs the webhook configurations of manifests/install.yaml,
	// pointed at the address in ControlPlane.Webhook instead of at their Service.
	LocalWebhooks bool
	// CRDs lists files or directories of CustomResourceDefinitions.
	CRDs []string
}

// ControlPlane is a running cluster, with an administrator's access to it.
type ControlPlane struct {
	Config     *rest.Config
	Client     client.Client // uncached
	Kubeconfig string        // a file
	Dir        string        // for scratch files; Stop removes it

	// Webhook says, with Options.LocalWebhooks, where to serve: see its
	// LocalServingHost, LocalServingPort and LocalServingCertDir.
	Webhook *envtest.WebhookInstallOptions
	// Services carries the API server's calls to Services.
	Services *Proxy

	env     *envtest.Environment
	manager *process.Process
}

// InstallManifest returns the path of the YAML that users apply.
func InstallManifest() string { return filepath.Join(tools.Root(), "manifests", "install.yaml") }

// Start returns a control plane that is ready for requests.
func Start(options Options) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "runnergate-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if c.Services, err = startProxy(dir); err == nil {
		err = c.startAPIServer(options)
	}
	if err == nil {
		err = c.startControllerManager()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the control plane: %w", err), c.Stop())
	}
	return c, nil
}

// Attach gives the same access to a cluster that something else runs, and must stop.
func Attach(kubeconfig, scratchDir string) (*ControlPlane, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	c := &ControlPlane{Config: config, Kubeconfig: kubeconfig, Dir: scratchDir}
	c.Client, err = client.New(config, client.Options{})
	return c, err
}

func (c *ControlPlane) startAPIServer(options Options) error {
	env, err := c.environment(options)
	if err != nil {
		return err
	}
	c.env, c.Webhook = env, &env.WebhookInstallOptions
	if c.Config, err = env.Start(); err != nil {
		return err
	}
	if c.Client, err = client.New(c.Config, client.Options{}); err != nil {
		return err
	}
	return os.WriteFile(c.Kubeconfig, env.KubeConfig, 0o600)
}

func (c *ControlPlane) environment(options Options) (*envtest.Environment, error) {
	apiServer, err := tools.Path("kube-apiserver")
	if err != nil {
		return nil, err
	}
	env := &envtest.Environment{
		UseExistingCluster:       new(false), // whatever $USE_EXISTING_CLUSTER says
		BinaryAssetsDirectory:    filepath.Dir(apiServer),
		CRDDirectoryPaths:        options.CRDs,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: startTimeout},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  time.Minute,
	}
	if options.LocalWebhooks {
		env.WebhookInstallOptions = envtest.WebhookInstallOptions{Paths: []string{InstallManifest()}, MaxTime: startTimeout}
	}
	env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1"). // or it needs a default route
		Set("endpoint-reconciler-type", "none").
		Set("shutdown-send-retry-after", "true"). // or it waits a minute for open watches when it stops
		Set("egress-selector-config-file", c.Services.configFile)
	return env, nil
}

func (c *ControlPlane) startControllerManager() error {
	program, err := tools.Path("kube-controller-manager")
	if err != nil {
		return err
	}
	c.manager, err = process.Start(filepath.Join(c.Dir, "kube-controller-manager.log"), program,
		"--kubeconfig="+c.Kubeconfig,
		"--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=200",
		"--kube-api-burst=400",
		"--pvclaimbinder-sync-period=2s",
		"--flex-volume-plugin-dir="+filepath.Join(c.Dir, "flex"),
	)
	return err
}

// Stop ends every process and removes every file.
func (c *ControlPlane) Stop() error {
	var err error
	if c.manager != nil {
		c.manager.Kill()
	}
	if c.env != nil {
		err = c.env.Stop()
	}
	if c.Services != nil {
		c.Services.close()
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}
