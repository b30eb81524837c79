package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/testbed/controlplane"
)

const (
	// Namespace is where the shipped manifests install runnergate.
	Namespace = "runnergate-system"
	// Name is that of its Deployment, Service, ServiceAccount, Certificate and hooks.
	Name = "runnergate"

	tokenLife = 30 * 24 * time.Hour
)

// install applies the manifests as a user would. Their Deployment's pods stay
// Pending as there is no kubelet; local processes take their place.
func (s *Sandbox) install(ctx context.Context, manifest string) error {
	if manifest == "" {
		shipped, err := os.ReadFile(controlplane.InstallManifest())
		if err != nil {
			return err
		}
		manifest = string(shipped)
	}
	if err := s.Kubectl(ctx, manifest, "apply", "--server-side", "--warnings-as-errors", "-f", "-").Err; err != nil {
		return err
	}
	var service corev1.Service
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: Name}, &service); err != nil {
		return err
	}
	for _, port := range service.Spec.Ports {
		if port.Name == "webhook" {
			s.service = net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(port.Port))
		}
	}
	return s.signInAsServiceAccount(ctx)
}

// signInAsServiceAccount writes a kubeconfig with exactly the shipped rights.
func (s *Sandbox) signInAsServiceAccount(ctx context.Context) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: Name}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))},
	}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	kubeconfig, err := clientcmd.LoadFromFile(s.Kubeconfig)
	if err != nil {
		return err
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	current.Namespace = Namespace
	user := kubeconfig.AuthInfos[current.AuthInfo]
	user.ClientCertificateData, user.ClientKeyData, user.Token = nil, nil, request.Status.Token
	s.ServerKubeconfig = filepath.Join(s.Dir, "server.kubeconfig")
	return clientcmd.WriteToFile(*kubeconfig, s.ServerKubeconfig)
}

// AwaitHooks returns once a request has gone through the API server to the
// webhook and back. Most hooks fail open, so until then a test would prove nothing.
func (s *Sandbox) AwaitHooks(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "probe-",
		Labels:       map[string]string{"runnergate.io/mode": "enforce"},
	}}
	if err := s.Client.Create(ctx, namespace); err != nil {
		return err
	}
	err := Await(ctx, "an answer from the webhook", func() error {
		probe := s.Kubectl(ctx, "", "run", "probe", "--image=probe", "--dry-run=server",
			"--namespace", namespace.Name, "--annotations=runnergate.io/scope=not/a/scope")
		if !strings.Contains(probe.Stderr, "invalid-annotation") {
			return fmt.Errorf("kubectl printed %q", probe.Stdout+probe.Stderr)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Client.Delete(ctx, namespace)
}
