package installed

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

// Server reads files as the server's container sees them, from the ConfigMaps
// and Secrets mounted there. A path from the cluster never opens a local file.
type Server struct {
	reader     client.Reader
	Deployment *appsv1.Deployment
	Container  *corev1.Container
}

// NewServer returns nil unless a container of the Deployment runs `serve`.
func NewServer(reader client.Reader, deployment *appsv1.Deployment) *Server {
	containers := deployment.Spec.Template.Spec.Containers
	for i, c := range containers {
		if slices.Contains(slices.Concat(c.Command, c.Args), "serve") {
			return &Server{reader: reader, Deployment: deployment, Container: &containers[i]}
		}
	}
	return nil
}

// Flag returns the value that the server is given for --name.
func (s *Server) Flag(name string) (value string) {
	args := slices.Concat(s.Container.Command, s.Container.Args)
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

// Source is a key of a Secret or ConfigMap that is mounted as a file.
type Source struct {
	kind string
	client.ObjectKey
	key string
}

// AbsentError means that the server cannot have the file either. Any other
// error from Read means only that this user cannot see it.
type AbsentError string

func (e AbsentError) Error() string { return string(e) }

// Read returns the content of a file.
func (s *Server) Read(ctx context.Context, file string) ([]byte, error) {
	sources, err := s.Sources(file)
	for _, from := range sources {
		var data map[string][]byte
		data, err = s.data(ctx, from)
		switch content, present := data[from.key]; {
		case apierrors.IsNotFound(err):
			err = AbsentError(fmt.Sprintf("the %s %s does not exist", from.kind, from.ObjectKey))
		case err == nil && !present:
			err = AbsentError(fmt.Sprintf("the %s %s has no key %q", from.kind, from.ObjectKey, from.key))
		default:
			return content, err
		}
	}
	return nil, err
}

// Sources lists where a file may come from, in order of precedence.
func (s *Server) Sources(file string) ([]Source, error) {
	volume, name := s.locate(path.Clean(file))
	var sources []Source
	add := func(kind, object string, items []corev1.KeyToPath) {
		if key := keyFor(name, items); key != "" {
			sources = append(sources, Source{kind, client.ObjectKey{Namespace: s.Deployment.Namespace, Name: object}, key})
		}
	}
	switch {
	case volume.Secret != nil:
		add(kindSecret, volume.Secret.SecretName, volume.Secret.Items)
	case volume.ConfigMap != nil:
		add(kindConfigMap, volume.ConfigMap.Name, volume.ConfigMap.Items)
	case volume.Projected != nil:
		for _, p := range slices.Backward(volume.Projected.Sources) {
			if p.Secret != nil {
				add(kindSecret, p.Secret.Name, p.Secret.Items)
			} else if p.ConfigMap != nil {
				add(kindConfigMap, p.ConfigMap.Name, p.ConfigMap.Items)
			}
		}
	default:
		return nil, errors.New("it is not mounted from a Secret or a ConfigMap")
	}
	if len(sources) == 0 {
		return nil, AbsentError(fmt.Sprintf("no key of a Secret or ConfigMap in the volume %s has that path", volume.Name))
	}
	return sources, nil
}

// locate returns the volume of the innermost mount that holds a file, and its path in there.
func (s *Server) locate(file string) (volume corev1.Volume, name string) {
	var innermost corev1.VolumeMount
	for _, mount := range s.Container.VolumeMounts {
		rest, inside := strings.CutPrefix(file+"/", path.Clean(mount.MountPath)+"/")
		if inside && len(mount.MountPath) > len(innermost.MountPath) {
			innermost, name = mount, path.Join(mount.SubPath, rest)
		}
	}
	for _, v := range s.Deployment.Spec.Template.Spec.Volumes {
		if v.Name == innermost.Name {
			volume = v
		}
	}
	return volume, name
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

func (s *Server) data(ctx context.Context, from Source) (map[string][]byte, error) {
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
