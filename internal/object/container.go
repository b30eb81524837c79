package object

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Container is the part of a container that the rules read.
type Container struct {
	Name          string          `json:"name"`
	Image         string          `json:"image"`
	Command       []string        `json:"command"`
	Args          []string        `json:"args"`
	WorkingDir    string          `json:"workingDir"`
	Env           []EnvVar        `json:"env"`
	EnvFrom       []EnvSource     `json:"envFrom"`
	Mounts        []Mount         `json:"volumeMounts"`
	Devices       []Named         `json:"volumeDevices"`
	RestartPolicy string          `json:"restartPolicy"`
	Security      SecurityContext `json:"securityContext"`
	Resources     jsontext.Value  `json:"resources"` // only ever copied
	Lifecycle     struct {
		PreStop   *Unread `json:"preStop"`
		PostStart *Unread `json:"postStart"`
	} `json:"lifecycle"`
}

// EnvVar is one entry of a container's env.
type EnvVar struct {
	Name      string       `json:"name"`
	Value     string       `json:"value"`
	ValueFrom *ValueSource `json:"valueFrom"`
}

// ValueSource is where a variable's value comes from.
type ValueSource struct {
	SecretKeyRef *SecretKey                  `json:"secretKeyRef"`
	FieldRef     *corev1.ObjectFieldSelector `json:"fieldRef"`
}

// SecretKey refers to one key of a Secret.
type SecretKey struct {
	Name     string `json:"name"`
	Key      string `json:"key"`
	Optional bool   `json:"optional"`
}

// EnvSource is one entry of envFrom.
type EnvSource struct {
	Prefix       string `json:"prefix"`
	SecretRef    *Named `json:"secretRef"`
	ConfigMapRef *Named `json:"configMapRef"`
}

// Mount is a volume mount.
type Mount struct {
	Name        string `json:"name"`
	MountPath   string `json:"mountPath"`
	SubPath     string `json:"subPath"`
	SubPathExpr string `json:"subPathExpr"`
	ReadOnly    bool   `json:"readOnly"`
}

// SecurityContext is who a pod or container runs as.
type SecurityContext struct {
	RunAsUser    *int64 `json:"runAsUser"`
	RunAsGroup   *int64 `json:"runAsGroup"`
	RunAsNonRoot *bool  `json:"runAsNonRoot"`
}

// Volume is a pod's volume, of the sources that matter here.
type Volume struct {
	Name  string `json:"name"`
	Claim *struct {
		ClaimName string `json:"claimName"`
		ReadOnly  bool   `json:"readOnly"`
	} `json:"persistentVolumeClaim"`
	Secret *struct {
		SecretName string `json:"secretName"`
	} `json:"secret"`
	Projected *struct {
		Sources []struct {
			Secret    *Named           `json:"secret"`
			ConfigMap *ConfigMapSource `json:"configMap"`
		} `json:"sources"`
	} `json:"projected"`
	ConfigMap   *ConfigMapSource `json:"configMap"`
	Ephemeral   *struct{}        `json:"ephemeral"`
	EmptyDir    *struct{}        `json:"emptyDir"`
	NFS         *Unread          `json:"nfs"`
	DownwardAPI *Unread          `json:"downwardAPI"`
}

// ConfigMapSource is a ConfigMap that fills a volume.
type ConfigMapSource struct {
	Name  string `json:"name"`
	Items []struct {
		Key  string `json:"key"`
		Path string `json:"path"`
	} `json:"items"`
}

// KeyOf returns the key that a file of the volume comes from, or "".
func (s *ConfigMapSource) KeyOf(file string) string {
	for _, item := range s.Items {
		if path.Clean(item.Path) == file {
			return item.Key
		}
	}
	if len(s.Items) > 0 {
		return ""
	}
	return file
}

// Placed is a container together with its place in the pod.
type Placed struct {
	*Container
	Init  bool
	Index int
}

// LongRunning reports whether the container is a main container or a native sidecar.
func (p Placed) LongRunning() bool { return !p.Init || p.RestartPolicy == "Always" }

// List returns the name of the list that holds the container.
func (p Placed) List() string {
	if p.Init {
		return "initContainers"
	}
	return "containers"
}

// Field returns the container's path below the pod's spec.
func (p Placed) Field() string { return p.List() + "[" + strconv.Itoa(p.Index) + "]" }

// AllContainers returns a pod's containers in the order in which they start.
func (s *Spec) AllContainers() []Placed {
	all := make([]Placed, 0, len(s.InitContainers)+len(s.Containers))
	for i := range s.InitContainers {
		all = append(all, Placed{Container: &s.InitContainers[i], Init: true, Index: i})
	}
	for i := range s.Containers {
		all = append(all, Placed{Container: &s.Containers[i], Index: i})
	}
	return all
}

// EnvIndex returns the entry that decides a variable, which is the last, or -1.
func (c *Container) EnvIndex(name string) int {
	for i := len(c.Env) - 1; i >= 0; i-- {
		if c.Env[i].Name == name {
			return i
		}
	}
	return -1
}

// Variable returns the entry that decides a variable, or the zero EnvVar.
func (c *Container) Variable(name string) EnvVar {
	if i := c.EnvIndex(name); i >= 0 {
		return c.Env[i]
	}
	return EnvVar{}
}

// FirstSet returns the first of the variables that env gives a value, or "".
func (c *Container) FirstSet(names ...string) string {
	for _, name := range names {
		if entry := c.Variable(name); entry.Value != "" || entry.ValueFrom != nil {
			return name
		}
	}
	return ""
}

// Sets reports whether env gives any of the variables a value.
func (c *Container) Sets(names ...string) bool { return c.FirstSet(names...) != "" }

// Uses reports whether the container mounts a volume, or has it as a device.
func (c *Container) Uses(volume string) bool {
	return slices.ContainsFunc(c.Mounts, func(m Mount) bool { return m.Name == volume }) ||
		slices.Contains(c.Devices, Named{Name: volume})
}

// MountOf returns the innermost mount at or above a file, or nil.
func (c *Container) MountOf(file string) *Mount {
	var found *Mount
	for i := range c.Mounts {
		dir := strings.TrimSuffix(path.Clean(c.Mounts[i].MountPath), "/")
		if strings.HasPrefix(file+"/", dir+"/") && (found == nil || len(dir) >= len(path.Clean(found.MountPath))) {
			found = &c.Mounts[i]
		}
	}
	return found
}

// SecretNames returns the Secrets that the volume is filled from.
func (v *Volume) SecretNames() []string {
	if v.Secret != nil {
		return []string{v.Secret.SecretName}
	}
	var names []string
	if v.Projected != nil {
		for _, source := range v.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	return names
}

// ConfigMaps returns the ConfigMaps that the volume is filled from.
func (v *Volume) ConfigMaps() []*ConfigMapSource {
	found := []*ConfigMapSource{v.ConfigMap}
	if v.Projected != nil {
		for _, source := range v.Projected.Sources {
			found = append(found, source.ConfigMap)
		}
	}
	return slices.DeleteFunc(found, func(s *ConfigMapSource) bool { return s == nil })
}

// SecretKey returns the key that the variable reads, or the zero SecretKey.
func (e EnvVar) SecretKey() SecretKey {
	return ptr.Deref(ptr.Deref(e.ValueFrom, ValueSource{}).SecretKeyRef, SecretKey{})
}

// SplitImage returns an image reference's repository and tag.
func SplitImage(ref string) (repository, tag string) {
	ref, _, _ = strings.Cut(strings.TrimSpace(ref), "@")
	if colon := strings.LastIndexByte(ref, ':'); colon > strings.LastIndexByte(ref, '/') {
		return ref[:colon], ref[colon+1:]
	}
	return ref, ""
}

// Tag returns the tag of the container's image, if it has one.
func (c *Container) Tag() string {
	_, tag := SplitImage(c.Image)
	return tag
}
