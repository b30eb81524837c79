package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

// sweepTime is how long the token sweep may take to try a new pod's key.
const sweepTime = 30 * time.Second

// AddKeyProblems implements policy.Cluster.
func (s *Snapshot) AddKeyProblems(ctx context.Context, subject *facts.Subject) (unknown error) {
	for _, pod := range subject.Pods {
		var err error
		switch {
		case pod.Key == "", pod.Unscheduled, pod.Failed, pod.Succeeded:
		case !pod.Ready && !pod.HasToken:
			pod.KeyProblem, err = s.keyProblem(ctx, pod, subject.Now)
		case slices.ContainsFunc(pod.Containers, subject.JustRestarted):
			err = facts.ErrJustRestarted
		}
		unknown = cmp.Or(unknown, err)
	}
	return unknown
}

func (s *Snapshot) keyProblem(ctx context.Context, pod *facts.Pod, now time.Time) (string, error) {
	namespace, key := pod.Reference.Namespace, pod.Key
	filled, err := s.keys.Get(namespace, func() (map[string]bool, error) { return s.filledKeys(ctx, namespace) })
	if filled[key] {
		return "", nil
	}
	if err != nil && !slices.ContainsFunc(pod.Containers, func(c object.ContainerStatus) bool {
		return c.State.Waiting != nil && strings.Contains(c.State.Waiting.Message, scope.SecretName)
	}) {
		return "", err
	}
	if s.KeyProblem != nil {
		if problem := s.KeyProblem(namespace, key); problem != nil {
			return problem.Error(), nil
		}
		if now.Sub(pod.Created) < sweepTime { // a finding is reported once, so wait for its cause
			return "", errors.New("its key has not been tried yet")
		}
	}
	return "its key is missing or blank", nil
}

// filledKeys returns which keys hold a token. The tokens themselves are not kept.
func (s *Snapshot) filledKeys(ctx context.Context, namespace string) (map[string]bool, error) {
	secret, err := s.API.core.Secrets(namespace).Get(ctx, scope.SecretName, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, s.Note("Secret "+scope.SecretName, err)
	}
	filled := map[string]bool{}
	for key, value := range secret.Data {
		filled[key] = len(value) > 0
	}
	return filled, nil
}
