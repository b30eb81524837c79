package policy

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
)

// Modes works out the mode of a namespace. The empty mode means that runnergate leaves the namespace alone.
type Modes struct {
	// OwnNamespace is where runnergate runs.
	OwnNamespace string
	// Configured is the mode of the whole install. Audit there turns every enforce label into audit.
	Configured config.Mode
}

// Of returns the mode of a namespace.
func (m Modes) Of(namespace *corev1.Namespace) config.Mode {
	return m.WithLabel(namespace.Name, config.Mode(namespace.Labels[config.ModeLabel]))
}

// WithLabel returns the mode that a namespace has if its mode label has this value.
// It matches the hooks' namespace selectors, which compare the label exactly.
func (m Modes) WithLabel(namespace string, label config.Mode) config.Mode {
	switch {
	case namespace == metav1.NamespaceSystem, namespace == m.OwnNamespace:
		return ""
	case label != config.Enforce && label != config.Audit:
		return ""
	case m.Configured == config.Audit:
		return config.Audit
	}
	return label
}

// List returns the mode of every namespace that has one.
func (m Modes) List(ctx context.Context, namespaces client.Reader) (map[string]config.Mode, error) {
	var labelled corev1.NamespaceList
	if err := namespaces.List(ctx, &labelled, client.HasLabels{config.ModeLabel}); err != nil {
		return nil, fmt.Errorf("list namespaces: %w", err)
	}
	modes := map[string]config.Mode{}
	for i := range labelled.Items {
		if mode := m.Of(&labelled.Items[i]); mode != "" {
			modes[labelled.Items[i].Name] = mode
		}
	}
	return modes, nil
}
