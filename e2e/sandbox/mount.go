package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mountCertificate stands in for the kubelet on the Deployment's TLS volume: it
// waits for the Secret, and then keeps CertDir in step with it.
func (s *Sandbox) mountCertificate(ctx context.Context) error {
	var deployment appsv1.Deployment
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: Name}, &deployment); err != nil {
		return err
	}
	volumes := deployment.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == "tls" && v.Secret != nil })
	if i < 0 {
		return errors.New("the Deployment has no Secret volume named tls")
	}
	s.CertDir = filepath.Join(s.Dir, "tls")
	volume := &secretVolume{client: s.Client, name: volumes[i].Secret.SecretName, dir: s.CertDir}
	if err := Await(ctx, "the serving certificate", func() error { return volume.sync(ctx) }); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var syncing wait.Group
	syncing.Start(func() {
		// Like the kubelet, keep the last files while the Secret cannot be read.
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = volume.sync(ctx) }, pollInterval)
	})
	s.onStop(func() error {
		cancel()
		syncing.Wait()
		return nil
	})
	return nil
}

// secretVolume has the kubelet's layout, in which each file is a link through
// "..data" and an update swaps that one link.
type secretVolume struct {
	client  client.Client
	name    string
	dir     string
	version string
}

func (v *secretVolume) sync(ctx context.Context) error {
	var secret corev1.Secret
	err := v.client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: v.name}, &secret)
	if err != nil || ".."+secret.ResourceVersion == v.version {
		return err
	}
	version := ".." + secret.ResourceVersion
	if err := os.MkdirAll(v.path(version), 0o700); err != nil {
		return err
	}
	for key, content := range secret.Data {
		if err := os.WriteFile(v.path(version, key), content, 0o600); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join("..data", key), v.path(key)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	link := v.path("..data_tmp")
	if err := errors.Join(os.Symlink(version, link), os.Rename(link, v.path("..data"))); err != nil {
		return err
	}
	previous := v.version
	v.version = version
	if previous == "" {
		return nil
	}
	return os.RemoveAll(v.path(previous))
}

func (v *secretVolume) path(names ...string) string {
	return filepath.Join(v.dir, filepath.Join(names...))
}
