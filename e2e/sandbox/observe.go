package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AwaitPod returns a pod with the label, once a controller has made one.
func (s *Sandbox) AwaitPod(ctx context.Context, namespace, label, value string) (*corev1.Pod, error) {
	var pods corev1.PodList
	err := Await(ctx, "a pod with "+label+"="+value, func() error {
		err := s.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{label: value})
		if err == nil && len(pods.Items) == 0 {
			return errors.New("there is none")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &pods.Items[0], nil
}

// Injection is a variable that refers to runnergate's Secret.
type Injection struct{ Container, Variable, Key string }

// Injections lists them for a whole pod.
func Injections(pod *corev1.PodSpec) []Injection {
	var found []Injection
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, e := range container.Env {
			if from := e.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name == TokenSecret {
				found = append(found, Injection{Container: container.Name, Variable: e.Name, Key: from.SecretKeyRef.Key})
			}
		}
	}
	return found
}

// TokenSecret is the name of the Secret that runnergate keeps in each namespace.
const TokenSecret = "runnergate-tokens"

// TokenOf returns the token that a kubelet would give the pod if it started now.
func (s *Sandbox) TokenOf(ctx context.Context, pod *corev1.Pod) (string, error) {
	injections := Injections(&pod.Spec)
	if len(injections) != 1 {
		return "", fmt.Errorf("pod %s has %d references to %s, not one", pod.Name, len(injections), TokenSecret)
	}
	var secret corev1.Secret
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: TokenSecret}, &secret); err != nil {
		return "", err
	}
	token := secret.Data[injections[0].Key]
	if len(token) == 0 {
		return "", fmt.Errorf("the key %s is absent or empty", injections[0].Key)
	}
	return string(token), nil
}

// Commands returns the kubectl commands that a message lists under the line that starts with heading.
func Commands(message, heading string) []string {
	var commands []string
	under := false
	for line := range strings.Lines(message) {
		switch line = strings.TrimSpace(line); {
		case !strings.HasPrefix(line, "kubectl "):
			under = strings.HasPrefix(line, heading)
		case under:
			commands = append(commands, line)
		}
	}
	return commands
}
