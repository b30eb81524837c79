package release_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	discoveryapply "k8s.io/client-go/applyconfigurations/discovery/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

// kubelet stands in for a node. It runs each of runnergate's pods as a process: the binary comes from
// the pod's image in the registry, the files from its volumes, and the rights from its ServiceAccount.
type kubelet struct {
	*controlplane.ControlPlane
	binaries map[string]string // by image
	running  map[types.UID]*sandbox.Replica
}

func (k *kubelet) sync(ctx context.Context) error {
	var pods corev1.PodList
	if err := k.Client.List(ctx, &pods, client.InNamespace(sandbox.Namespace)); err != nil {
		return err
	}
	var failures []error
	for _, pod := range pods.Items {
		failures = append(failures, k.run(ctx, &pod))
	}
	for uid, replica := range k.running {
		if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.UID == uid }) {
			delete(k.running, uid)
			failures = append(failures, k.route(ctx), replica.Stop())
		}
	}
	return errors.Join(failures...)
}

func (k *kubelet) run(ctx context.Context, pod *corev1.Pod) (err error) {
	if pod.Status.Phase == corev1.PodRunning {
		return nil
	}
	if k.running[pod.UID] == nil {
		replica, err := k.start(ctx, pod)
		if err != nil {
			return err
		}
		k.running[pod.UID] = replica
	}
	if err := k.route(ctx); err != nil {
		return err
	}
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return k.Client.Status().Patch(ctx, pod, patch)
}

func (k *kubelet) route(ctx context.Context) error {
	var service corev1.Service
	if err := k.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: sandbox.Name}, &service); err != nil {
		return client.IgnoreNotFound(err)
	}
	var backends []string
	// The EndpointSlice is for doctor to read. Nothing dials its addresses, as the Service is routed here.
	slice := discoveryapply.EndpointSlice(sandbox.Name, sandbox.Namespace).WithAddressType(discoveryv1.AddressTypeIPv4).
		WithLabels(map[string]string{discoveryv1.LabelServiceName: sandbox.Name})
	for _, replica := range k.running {
		backends = append(backends, replica.WebhookAddress)
		slice.WithEndpoints(discoveryapply.Endpoint().WithAddresses(fmt.Sprint("192.0.2.", len(backends))).
			WithConditions(discoveryapply.EndpointConditions().WithReady(true)))
	}
	k.Services.Route(net.JoinHostPort(service.Spec.ClusterIP, "443"), backends...)
	return k.Client.Apply(ctx, slice, client.FieldOwner("kubelet"))
}

func (k *kubelet) start(ctx context.Context, pod *corev1.Pod) (*sandbox.Replica, error) {
	root, container := filepath.Join(k.Dir, string(pod.UID)), pod.Spec.Containers[0]
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		files, err := k.filesOf(ctx, pod.Spec.Volumes[i].VolumeSource)
		if err != nil {
			return nil, err
		}
		for name, content := range files {
			content = strings.ReplaceAll(content, "/etc/runnergate/", root+"/etc/runnergate/")
			if err := writeFile(filepath.Join(root, mount.MountPath, name), content); err != nil {
				return nil, err
			}
		}
	}
	binary, err := k.binaryOf(container.Image)
	if err != nil {
		return nil, err
	}
	process := sandbox.Sandbox{ControlPlane: k.ControlPlane, ServerKubeconfig: filepath.Join(root, "kubeconfig")}
	for _, arg := range container.Args {
		switch flag, path, _ := strings.Cut(arg, "="); flag {
		case "--config":
			process.ConfigFile = root + path
		case "--cert-dir":
			process.CertDir = root + path
		}
	}
	if err := k.writeKubeconfig(process.ServerKubeconfig, pod); err != nil {
		return nil, err
	}
	return process.StartReplica(ctx, binary, container.Args...)
}

func (k *kubelet) binaryOf(image string) (string, error) {
	if k.binaries[image] == "" {
		config, files, err := pull(image)
		if err != nil {
			return "", err
		}
		program := files[strings.TrimPrefix(config.Config.Entrypoint[0], "/")]
		path := filepath.Join(k.Dir, strings.NewReplacer("/", "_", ":", "_").Replace(image))
		if err := os.WriteFile(path, program.content, os.FileMode(program.mode)); err != nil {
			return "", err
		}
		k.binaries[image] = path
	}
	return k.binaries[image], nil
}

func (k *kubelet) filesOf(ctx context.Context, volume corev1.VolumeSource) (map[string]string, error) {
	switch {
	case volume.ConfigMap != nil:
		var configMap corev1.ConfigMap
		err := k.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: volume.ConfigMap.Name}, &configMap)
		return configMap.Data, err
	case volume.Secret != nil:
		return k.secretFiles(ctx, volume.Secret.SecretName, volume.Secret.Items)
	}
	all := map[string]string{}
	for _, source := range volume.Projected.Sources {
		if secret := source.Secret; secret != nil {
			files, err := k.secretFiles(ctx, secret.Name, secret.Items)
			if err != nil && (secret.Optional == nil || !*secret.Optional) {
				return nil, err
			}
			maps.Copy(all, files)
		}
	}
	return all, nil
}

func (k *kubelet) secretFiles(ctx context.Context, name string, items []corev1.KeyToPath) (map[string]string, error) {
	var secret corev1.Secret
	err := k.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: name}, &secret)
	files := map[string]string{}
	for key, content := range secret.Data {
		if i := slices.IndexFunc(items, func(item corev1.KeyToPath) bool { return item.Key == key }); i >= 0 {
			files[items[i].Path] = string(content)
		} else if len(items) == 0 {
			files[key] = string(content)
		}
	}
	return files, err
}

func (k *kubelet) writeKubeconfig(path string, pod *corev1.Pod) error {
	kubeconfig, err := clientcmd.LoadFromFile(k.Kubeconfig)
	if err != nil {
		return err
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	current.Namespace = pod.Namespace
	account := "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName
	kubeconfig.AuthInfos[current.AuthInfo].Impersonate = account
	return clientcmd.WriteToFile(*kubeconfig, path)
}

func writeFile(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}
