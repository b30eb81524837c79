package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// server reads files as the server's container sees them, from the ConfigMaps
// and Secrets mounted there. A path from the cluster never opens a local file.
type server struct {
	reader     client.Reader
	deployment *appsv1.Deployment
	container  *corev1.Container
}

// newServer returns nil unless a container of the Deployment runs `serve`.
func newServer(reader client.Reader, deployment *appsv1.Deployment) *server {
	containers := deployment.Spec.Template.Spec.Containers
	for i, c := range containers {
		if slices.Contains(slices.Concat(c.Command, c.Args), "serve") {
			return &server{reader: reader, deployment: deployment, container: &containers[i]}
		}
	}
	return nil
}

// flag returns the value that the server is given for --name.
func (s *server) flag(name string) (value string) {
	args := slices.Concat(s.container.Command, s.container.Args)
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			value = rest
		} else if arg == "--"+name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// source is a key of a Secret or ConfigMap that is mounted as a file.
type source struct {
	kind string
	client.ObjectKey
	key string
}

// absentError means that the server cannot have the file either. Any other
// error from read means only that this user cannot see it.
type absentError string

func (e absentError) Error() string { return string(e) }

// unreadable is the result for an error from read, with the fix that suits it.
func (c check) unreadable(file string, err error, ifAbsent, ifHidden string) Result {
	if _, absent := errors.AsType[absentError](err); absent {
		return c.result(Fault, "the server has no file %s: %v", file, err).fix("%s", ifAbsent)
	}
	return c.cannotRead(file, err).fix("%s", ifHidden)
}

func (s *server) read(ctx context.Context, file string) ([]byte, error) {
	sources, err := s.sources(file)
	for _, from := range sources {
		var content []byte
		content, err = s.fetch(ctx, from)
		if _, absent := errors.AsType[absentError](err); !absent {
			return content, err
		}
	}
	return nil, err
}

// sources lists where a file may come from, in order of precedence.
func (s *server) sources(file string) ([]source, error) {
	volume, name := s.locate(path.Clean(file))
	projections := projectionsOf(volume)
	if len(projections) == 0 {
		return nil, errors.New("it is not mounted from a Secret or a ConfigMap")
	}
	var sources []source
	add := func(kind, object string, items []corev1.KeyToPath) {
		if key := keyFor(name, items); key != "" {
			sources = append(sources, source{kind, client.ObjectKey{Namespace: s.deployment.Namespace, Name: object}, key})
		}
	}
	for _, p := range slices.Backward(projections) {
		if p.Secret != nil {
			add(kindSecret, p.Secret.Name, p.Secret.Items)
		} else if p.ConfigMap != nil {
			add(kindConfigMap, p.ConfigMap.Name, p.ConfigMap.Items)
		}
	}
	if len(sources) == 0 {
		return nil, absentError(fmt.Sprintf("no key of a Secret or ConfigMap in the volume %s has that path", volume.Name))
	}
	return sources, nil
}

// locate returns the volume of the innermost mount that holds a file, and its path in there.
func (s *server) locate(file string) (volume corev1.Volume, name string) {
	var innermost corev1.VolumeMount
	for _, mount := range s.container.VolumeMounts {
		rest, inside := strings.CutPrefix(file+"/", path.Clean(mount.MountPath)+"/")
		if inside && len(mount.MountPath) > len(innermost.MountPath) {
			innermost, name = mount, path.Join(mount.SubPath, rest)
		}
	}
	for _, v := range s.deployment.Spec.Template.Spec.Volumes {
		if v.Name == innermost.Name {
			volume = v
		}
	}
	return volume, name
}

func projectionsOf(volume corev1.Volume) []corev1.VolumeProjection {
	switch {
	case volume.Secret != nil:
		secret := &corev1.SecretProjection{Items: volume.Secret.Items}
		secret.Name = volume.Secret.SecretName
		return []corev1.VolumeProjection{{Secret: secret}}
	case volume.ConfigMap != nil:
		configMap := &corev1.ConfigMapProjection{Items: volume.ConfigMap.Items}
		configMap.Name = volume.ConfigMap.Name
		return []corev1.VolumeProjection{{ConfigMap: configMap}}
	case volume.Projected != nil:
		return volume.Projected.Sources
	}
	return nil
}

// keyFor returns the key that would be mounted under a name, if any.
func keyFor(name string, items []corev1.KeyToPath) string {
	for _, item := range items {
		if path.Clean(item.Path) == name {
			return item.Key
		}
	}
	if len(items) > 0 || strings.Contains(name, "/") {
		return ""
	}
	return name
}

func (s *server) fetch(ctx context.Context, from source) ([]byte, error) {
	data, err := s.data(ctx, from)
	content, present := data[from.key]
	switch {
	case apierrors.IsNotFound(err):
		return nil, absentError(fmt.Sprintf("the %s %s does not exist", from.kind, from.ObjectKey))
	case err == nil && !present:
		return nil, absentError(fmt.Sprintf("the %s %s has no key %q", from.kind, from.ObjectKey, from.key))
	}
	return content, err
}

func (s *server) data(ctx context.Context, from source) (map[string][]byte, error) {
	if from.kind == kindSecret {
		var secret corev1.Secret
		err := s.reader.Get(ctx, from.ObjectKey, &secret)
		return secret.Data, err
	}
	var configMap corev1.ConfigMap
	err := s.reader.Get(ctx, from.ObjectKey, &configMap)
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	return data, err
}
