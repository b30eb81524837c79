package files

import (
	"path/filepath"
	"strings"
)

// kustomization is the part of one that bears on how the files around it are read.
type kustomization struct {
	Namespace string `json:"namespace"`
	Patches   []struct {
		Path string `json:"path"`
	} `json:"patches"`
	StrategicMerge []string `json:"patchesStrategicMerge"`
}

func isKustomization(file string, h header) bool {
	name := strings.ToLower(filepath.Base(file))
	return strings.HasPrefix(h.APIVersion, "kustomize.config.k8s.io/") ||
		strings.TrimSuffix(name, filepath.Ext(name)) == "kustomization" && h.Kind == ""
}

// layout is what all the kustomizations say.
type layout struct {
	patches    map[string]bool   // by file
	namespaces map[string]string // by directory
}

func layoutOf(documents []*document) layout {
	l := layout{patches: map[string]bool{}, namespaces: map[string]string{}}
	for _, d := range documents {
		k := d.kustomization
		for _, file := range k.StrategicMerge {
			l.patches[filepath.Join(filepath.Dir(d.file), file)] = true
		}
		for _, patch := range k.Patches {
			l.patches[filepath.Join(filepath.Dir(d.file), patch.Path)] = true
		}
		if k.Namespace != "" && d.file != Stdin && !HoldsPlaceholder(k.Namespace) {
			l.namespaces[filepath.Dir(d.file)] = k.Namespace
		}
	}
	return l
}

// namespaceOf returns the namespace that the nearest kustomization sets for a file found in a directory, or "".
func (l layout) namespaceOf(d *document) string {
	if !d.inDirectory {
		return ""
	}
	for directory := filepath.Dir(d.file); ; directory = filepath.Dir(directory) {
		isTop := directory == filepath.Dir(directory) || filepath.Base(directory) == ".."
		if namespace := l.namespaces[directory]; namespace != "" || isTop {
			return namespace
		}
	}
}
